"""The library's messages name Python's arguments. On the command line they name its flags."""

import re

_OPTIONS = (
    "by|label|normal|time|columns|exclude|categories|missing|date_order|timezone|tag|value|"
    "separator|decimal|encoding|header_line|names|eagerness|lasting|page_on|raw|warmup|shared|"
    "idle|max_sources|false_alarm_rate|disturbance|leave_out|inherit|source|carry|"
    "holidays|schema_registry"
)
_ARGUMENT = re.compile(rf"`({_OPTIONS})(?:=([^`]*))?`")


def as_flags(text: str) -> str:
    """
    >>> as_flags("Give `by`, or `date_order=dmy`.")
    'Give --by, or --date-order dmy.'
    """

    def flag(match: re.Match[str]) -> str:
        return " ".join(filter(None, [f"--{match[1].replace('_', '-')}", match[2]]))

    return _ARGUMENT.sub(flag, text)
