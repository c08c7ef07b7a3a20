"""Rewriting the LLVM 24 text that MLIR prints into the LLVM 22 text that llvmlite reads.

The two differ in how they spell float literals and two loop hints.
"""

import re
import struct

_FIELD_BITS = {"half": (5, 10), "bfloat": (8, 7), "float": (8, 23), "double": (11, 52)}
_LITERAL = r"f0x[0-9A-F]+|[+-](?:inf|qnan|s?nan\(0x[0-9A-Fa-f]+\))|-?\d+\.\d+(?:e[+-]\d+)?"
_MAY_HOLD_LITERAL = re.compile(r"f0x|[+-](?:inf|[qs]?nan)|\.\d")
_TOKEN = re.compile(
    rf'"[^"]*"|(?<![\w.%@!$-])(?:(?P<type>half|bfloat|float|double)\b(?![.:])|(?P<literal>{_LITERAL}))'
)
_NO_UNSIGNED_WRAP = re.compile(r"(\n  %\d+ = (?:add|mul|getelementptr inbounds)) nuw")
_LOOP_HINT = re.compile(
    r'^(!\d+ = !\{!"llvm\.loop\.(?:vectorize|distribute))\.(en|dis)able"\}', re.M
)


def _special_bits(literal: str, exponent_bits: int, mantissa_bits: int) -> int:
    sign, name = literal[0], literal[1:]
    payload = int(name[name.index("(") + 1 : -1], 16) if "(" in name else 0
    is_quiet = name.startswith(("qnan", "nan"))
    top = (sign == "-") << exponent_bits | (1 << exponent_bits) - 1
    return top << mantissa_bits | is_quiet << mantissa_bits - 1 | payload


def _bits(type_name: str, literal: str) -> int:
    if literal.startswith("f0x"):
        return int(literal[3:], 16)
    if literal[1].isalpha():
        return _special_bits(literal, *_FIELD_BITS[type_name])
    code = {"half": "<e", "double": "<d"}.get(type_name, "<f")
    bits = int.from_bytes(struct.pack(code, float(literal)), "little")
    return bits + 0x8000 >> 16 if type_name == "bfloat" else bits


def _float_as_double(bits: int) -> int:
    if bits & 0x7F800000 == 0x7F800000:
        # By hand, since a conversion would make a signalling NaN quiet.
        return bits >> 31 << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    (value,) = struct.unpack("<f", bits.to_bytes(4, "little"))
    return int.from_bytes(struct.pack("<d", value), "little")


def _old_literal(type_name: str, literal: str) -> str:
    bits = _bits(type_name, literal)
    if type_name in ("half", "bfloat"):
        return f"0x{'H' if type_name == 'half' else 'R'}{bits:04X}"
    return f"0x{_float_as_double(bits) if type_name == 'float' else bits:016X}"


def _downgrade_line(line: str) -> str:
    type_name = ""

    def replace(token: re.Match[str]) -> str:
        # A literal has the last float type named before it.
        nonlocal type_name
        type_name = token["type"] or type_name
        return (
            _old_literal(type_name, token["literal"])
            if token["literal"] and type_name
            else token[0]
        )

    return _TOKEN.sub(replace, line) if _MAY_HOLD_LITERAL.search(line) else line


def downgrade(text: str) -> str:
    text = _LOOP_HINT.sub(
        lambda hint: f'{hint[1]}.enable", i1 {str(hint[2] == "en").lower()}}}', text
    )
    return "\n".join(map(_downgrade_line, text.split("\n")))


def allow_negative_indices(text: str) -> str:
    """Take back the promise, made by MLIR's lowering of memrefs, that no index is negative.

    TVM's code reads `view[-1]` and `rows[i, -1]` from the addresses that the arithmetic gives.
    """
    return _NO_UNSIGNED_WRAP.sub(r"\1", text)
