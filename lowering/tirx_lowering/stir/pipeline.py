"""The order of the passes that lower blocks."""


def lower_blocks() -> list[str]:
    return []
