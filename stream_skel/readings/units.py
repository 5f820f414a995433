"""Units, as they stand after a number (`21.0 °C`), in a name (`flow (L/s)`) or alone."""

import re

_NUMBER = r"[-+−]?\d(?:[\d.,' \u00a0\u202f]*\d)?(?:[eE][-+]?\d+)?"
_UNIT = r"(?:[^\W\d_]|[°%‰$€£])(?:[^\W\d_]|[°/·%]|(?<=m)[23]){0,7}"
_UNIT_AFTER = re.compile(rf"({_NUMBER})\s*({_UNIT})")
_CURRENCY_BEFORE = re.compile(rf"([$€£])\s*({_NUMBER})")

KNOWN_UNIT = re.compile(
    r"[°%][^\s)]*|\w{1,4}/\w{1,4}|deg ?\w*|rpm|psi|pp[mb]|sec|min|db|lux|[cfh]|volts?|amps?"
    r"|[kmµhc]?(?:g|m[23²³]?|s|v|a|va|w|wh|pa|bar|hz|n|l|k)",
    re.IGNORECASE,
)
"""The words that are taken for units where nothing else shows them to be."""
_IN_NAME = re.compile(
    rf"\[([^\d\]][^\]]{{0,11}})\]|(?:\(|, | (?=[°%]))({KNOWN_UNIT.pattern})(?:\)| \(|$)",
    re.IGNORECASE,
)

_PREFIXES = {"": 1.0, "n": 1e-9, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "h": 1e2, "k": 1e3}
_PREFIXES |= {"M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_BASES = ["W", "Wh", "VA", "var", "V", "A", "Ω", "Hz", "Pa", "bar", "N", "J", "g", "m", "s", "L"]
_BASES += ["B", "b", "B/s", "b/s"]
_SCALED = {prefix + base: (base, size) for base in _BASES for prefix, size in _PREFIXES.items()}


def split_unit(text: str) -> tuple[str, str] | None:
    """The number and the unit, if `text` is made of those two.

    >>> split_unit("21.0 °C"), split_unit("$1,200"), split_unit("21.0")
    (('21.0', '°C'), ('1,200', '$'), None)
    """
    text = text.strip()
    if match := _UNIT_AFTER.fullmatch(text):
        return match[1], match[2]
    match = _CURRENCY_BEFORE.fullmatch(text)
    return (match[2], match[1]) if match else None


def unit_in_name(name: str) -> str | None:
    """The unit that a column's name gives.

    >>> [*map(unit_in_name, ["flow (L/s)", "head [ft]", "Temp, °C (probe 7)", "flow (inlet)"])]
    ['L/s', 'ft', '°C', None]
    """
    match = _IN_NAME.search(name)
    return match[1] or match[2] if match else None


def in_unit(written: str, wanted: str) -> float | None:
    """What one of a unit is in another. Dashboards change the prefix with the size of the value.

    >>> in_unit("kW", "W"), in_unit("°F", "°C")
    (1000.0, None)
    """
    (base, size), (wanted_base, wanted_size) = (_SCALED.get(u, (u, 1.0)) for u in (written, wanted))
    return size / wanted_size if base == wanted_base else None
