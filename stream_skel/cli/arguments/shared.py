"""The options that several commands have."""

import csv
from argparse import ArgumentTypeError, BooleanOptionalAction
from pathlib import Path

from stream_skel.cli.arguments.declaring import Group, Parts, at_least, option, repeated, switch

PASSWORD_VARIABLE = "STREAM_SKEL_CONSOLE_PASSWORD"
POSITIVE = at_least(0, float, above=True)


def source_name(word: str) -> str:
    """An argument as a pipeline spells the source."""
    from stream_skel.readings import spelling

    try:
        return spelling.source(word)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _separator(text: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentTypeError("give one character other than a quote, 'tab' or 'space'")
    return separator


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for row in csv.reader(text.splitlines()) for name in row)


def _limits(text: str) -> tuple[str, tuple[float | None, ...]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = (float(end) if end.strip() else None for end in ends.split(":"))
    except ValueError:
        raise ArgumentTypeError("write it as flow=10:60, or bearing=:95 for one end") from None
    return name, (low, high)


def _direction(text: str) -> tuple[str, str | None]:
    name, _, way = text.rpartition("=")
    if way not in ("up", "down", "both"):
        raise ArgumentTypeError("write it as errors=up, or with down or both")
    return name, None if way == "both" else way


# Reading a file

_FORMATS = "CSV, TSV, JSON Lines or Parquet; text may be gzipped; - is standard input"
LAYOUT = [
    option("--separator", "CHAR", "a character, 'tab' or 'space'", type=_separator),
    option("--decimal", "MARK", "the decimal mark, '.' or ','", choices=[".", ","]),
    option("--encoding", "NAME", "such as cp1252 (default: utf-8)"),
    option("--header-line", "N", "the line of column names; 0 for none", type=at_least(0)),
    option("--names", "A,B,...", "a name for every column", type=_names),
]
_READING = Group(
    "reading the file",
    [repeated("--missing", "VALUE", "also read this as a missing value, such as -9999"), *LAYOUT],
)
FILE = Group(None, [option("file", "FILE", _FORMATS), _READING])
OPTIONAL_FILE = Group(None, [option("file", "FILE", _FORMATS, nargs="?"), _READING])
COLUMNS = Group(
    "saying what the columns are",
    [
        repeated("--columns", "A,B,...", "use just these as features"),
        repeated("--exclude", "A,B,...", "leave these out"),
        repeated("--categories", "A,B,...", "take these as text, even if they are numbers"),
        repeated("--tag", "A,B,...", "in long form, the columns that name each row's sensor"),
        option("--value", "COLUMN", "in long form, the column of values"),
        option("--time", "COLUMN", "the column of times (default: found)"),
        option("--date-order", None, "how to read 01/02/26", choices=["dmy", "mdy", "ymd"]),
        option("--timezone", "ZONE", "of times that name none (default: UTC)"),
    ],
)

# Bootstrapping. `Settings` has the defaults, so an option that is not given is None or empty.

LEAVE_OUT = repeated("--leave-out", "START/STOP", "do not learn from this period, in ISO 8601")
KNOWLEDGE = Group(
    "what you know of the sensors",
    [
        repeated("--inputs", "SENSOR", "it explains the others, and is never blamed"),
        repeated("--limits", "SENSOR=LOW:HIGH", "past either it is critical", type=_limits),
        repeated("--direction", "SENSOR=up|down|both", "the way that pages", type=_direction),
    ],
)
_PAGING = [
    repeated("--normal", "LABEL", "a healthy class; the others alert"),
    option("--eagerness", "N", "above 1 smaller departures page (default: 1)", type=float),
    option("--lasting", "N|DURATION", "how long trouble must last, such as 20 or 5m"),
    repeated("--holidays", "DATE", "a day that runs like a Sunday"),
    repeated("--page-on", "CLASS", "page for a lone reading of it"),
]
_SOURCES = [
    option("--warmup", "N", "readings from which a new source learns (default: 500)", type=int),
    switch(
        "--shared", "keep all sources on one model for good, with alerts for each", default=None
    ),
    switch(
        "--behaviour",
        "judge what each source does over time; implies --shared (default: if rows are events)",
        action=BooleanOptionalAction,
    ),
    repeated("--trust", "SOURCE", "learn its events even if unlike the rest; '*' is all"),
    option("--idle", "DURATION", "forget any source that is silent for so long"),
    option("--max-sources", "N", "the most with a model of their own (default: 2000)", type=int),
]
_MODEL = [
    switch("--raw", "the rows are in no order: no sensor is a meter or wanders", default=None),
    option(
        "--false-alarm-rate",
        "N",
        "the share of normal readings to call unknown (default: 0.01)",
        type=float,
    ),
    option("--seed", "N", "for the random subsets (default: 0)", type=int),
    option(
        "--disturbance",
        None,
        "the whole change of a skeleton, or the turn of its axes (default: full)",
        choices=("full", "rotation"),
    ),
]
SETTINGS = [Group("paging", _PAGING), KNOWLEDGE, Group("sources", _SOURCES), Group("model", _MODEL)]
LEARNING: Parts = [
    option("--label", "COLUMN", "the classes; without it they are found"),
    repeated("--by", "COLUMN", "give each source its own model and alerts"),
    LEAVE_OUT,
    COLUMNS,
    *SETTINGS,
]

# Deciding

DECIDING = [
    option("--label", "FIELD", "learn from the labels in this field, after deciding"),
    repeated("--carry", "FIELD", "copy a field into each decision and event"),
    option(
        "--decisions", None, "which to write", choices=["all", "alerting", "none"], default="all"
    ),
    switch("--explain", "give each sensor's expected value and band in each decision"),
]
METRICS = Group(
    "metrics",
    [
        option("--metrics-port", "N", "serve /metrics, /healthz and /readyz here", type=int),
        option("--metrics-host", "ADDRESS", "the address to listen on", default="127.0.0.1"),
    ],
)
CONSOLE = Group(
    "the console",
    [
        option("--port", "N", "0 for any", type=int, default=8765),
        option("--host", "ADDRESS", "any but loopback needs a login", default="127.0.0.1"),
        option(
            "--password-file",
            "FILE",
            f"ask for the password in this file, or else in {PASSWORD_VARIABLE}",
            type=Path,
        ),
    ],
)

# Kafka

BROKERS = option("--brokers", "HOSTS", "HOST:PORT, with commas between")
TOPIC = option("--topic", None, "the topic of readings")
SECURITY = option("--kafka-config", "FILE", "TLS and SASL, as name=value lines", type=Path)
REGISTRY = [
    option("--schema-registry", "URL", "for Avro; USER:PASSWORD@ may come first in it"),
    option("--schema-registry-cafile", "FILE", "the registry's own authority, in PEM"),
]
PARTITIONS = option(
    "--partitions", "N", "for the topic, if it has to be created", type=at_least(1), default=1
)
SERVICE = Group(
    "Kafka",
    [
        BROKERS,
        TOPIC,
        SECURITY,
        option("--group", None, "the service's consumer group (default: stream-skel.TOPIC)"),
        option("--shadow", "NAME", "a second service on the topic, which pages nobody"),
        *REGISTRY,
    ],
    variables=True,
)

# Operating on a model file or a service

TARGET: Parts = [option("--model", None, "a model file; or give --brokers and --topic"), SERVICE]
TIMEOUT = option("--timeout", "SECONDS", "to wait for a service", type=POSITIVE, default=30.0)
WHO = option("--who", "NAME", "record this name, not your login")
JSON = switch("--json", "answer in JSON")
QUERY = Group(
    None,
    [
        *TARGET,
        option("--source", "NAME", "the source, for a model made with --by", type=source_name),
        JSON,
        TIMEOUT,
    ],
)
CHANGE = Group(None, [QUERY, option("-o --output", "MODEL", "save here, not over --model"), WHO])
