"""MLIR text as HTML, for notebooks."""

import html
import re

from tirx_dialect.context import in_context

# Mid tones, which read on a light page and on a dark one.
_TOKENS = {
    "op": (
        r'"[a-z]\w*\.[\w.]+"(?=\()|\b[a-z]\w*\.[\w.]+\b(?! =)|\b(?:module|return|call)\b',
        "#a347ba",
    ),
    "string": (r'"(?:[^"\\]|\\.)*"', "#3a9a4a"),
    "value": (r"[%^][\w.#-]+", "#2f81d6"),
    "symbol": (r"@[\w.$]+", "#c9751a"),
    "type": (r"\b(?:memref|vector|index|bf16|[if]\d+\w*)\b|![\w.]+", "#1a9c9c"),
    "number": (r"(?<![\w.])-?\d[\d.]*(?:e[+-]\d+)?", "#d0504a"),
}


def as_html(program: object) -> str:
    """A `_repr_html_` for anything whose `str` is MLIR."""
    with in_context():
        text = str(program)
    tokens = "|".join(f"(?P<{name}>{pattern})" for name, (pattern, _) in _TOKENS.items())

    def coloured(token: re.Match[str]) -> str:
        escaped = html.escape(token[0])
        if token.lastgroup is None:
            return escaped
        return f'<span style="color: {_TOKENS[token.lastgroup][1]}">{escaped}</span>'

    return f"<pre>{re.sub(f'{tokens}|[<>&]', coloured, text)}</pre>"
