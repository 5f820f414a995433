"""Each command, with its options."""

from stream_skel.cli.arguments import operating, shared
from stream_skel.cli.arguments.declaring import (
    Command,
    Group,
    Parts,
    at_least,
    option,
    repeated,
    switch,
)
from stream_skel.kafka.overrides import OVERRIDES

WATCHABLE_SECONDS = 15
_NEW_MODEL = option("-o --output", "MODEL", "the file to write", required=True)
_NEW_PAGE = option("-o --output", "FILE.html", "the page to write", required=True)
_SHOWN_SOURCES = repeated(
    "--source", "NAME", "show this one, in place of the worst", type=shared.source_name
)
_CLUSTER = [shared.BROKERS, shared.TOPIC, shared.SECURITY]

_DEMO: Parts = [
    switch("--console", "serve the console for a fleet with a fault in progress, until Ctrl-C"),
    option(
        "--seconds",
        "S",
        f"spread the stream over this long (default: {WATCHABLE_SECONDS} on a terminal or with "
        "--metrics-port, else no waiting); with --console, stop after this long",
        type=at_least(0, float),
    ),
    option("-o --output", "MODEL", "save the model, for console, report or alerts"),
    shared.CONSOLE,
    shared.METRICS,
]
_BOOTSTRAP: Parts = [
    shared.OPTIONAL_FILE,
    _NEW_MODEL,
    option("--inherit", "MODEL", "keep this model's faults and answers"),
    *shared.LEARNING,
    Group(
        "with no FILE: a topic's history",
        [
            option("--since", "TIME", "the earliest message's timestamp, in ISO 8601"),
            option("--until", "TIME", "the time before which the messages end"),
        ],
    ),
    Group("Kafka", [*_CLUSTER, *shared.REGISTRY], variables=True),
]
_BACKTEST: Parts = [
    shared.FILE,
    _NEW_PAGE,
    option("--model", None, "a model file; without it, one is learnt from the start of FILE"),
    option("--seed-rows", "N", "that start, of each source (default: a quarter)", type=at_least(1)),
    _SHOWN_SOURCES,
    repeated("--sensor", "NAME", "show this one, in place of the most blamed"),
    *shared.LEARNING,
]
_RUN: Parts = [
    shared.FILE,
    option("--model", None, "a model file; it is only read", required=True),
    *shared.DECIDING,
    option("--time", "COLUMN", "the times, if the seed had none"),
    option("-o --output", "MODEL", "save the model at the end"),
    option("--events", "FILE", "write the events here, as JSON Lines"),
    option("--dead", "FILE", "list the refused rows here, as JSON Lines"),
    switch("-q --quiet", "do not announce the events"),
    shared.METRICS,
]
_ON_ONE_MACHINE = [
    option("--input", None, "take the readings from standard input", choices=["-"]),
    option("--mqtt", "URL", "or from mqtt[s]://USER:PASSWORD@HOST, by the filter --topic"),
    option("--mqtt-cafile", "FILE", "the broker's own authority, in PEM"),
    option("--mqtt-certfile", "FILE", "a client certificate, in PEM"),
    option("--mqtt-keyfile", "FILE", "its key, if that is in a file of its own"),
    option("--events", "FILE", "add the events to this file, as JSON Lines"),
    option("--dead", "FILE", "add the refused messages to this file, as JSON Lines"),
]
_ON_KAFKA = [
    option(
        "--start",
        None,
        "where a new service starts",
        choices=["earliest", "latest"],
        default="earliest",
    ),
    shared.PARTITIONS,
    option(
        "--lateness",
        "SECONDS",
        "how long a moved reading waits for earlier ones",
        type=at_least(0, float),
        default=3.0,
    ),
    repeated(
        "--override",
        "CAUSE",
        "start despite a refusal, whose message names its cause",
        choices=list(OVERRIDES),
    ),
]
_PAGING = [
    option("--webhook", "URL", "post each incident's opening, escalation and end here"),
    option("--webhook-format", None, "(default: by the host)", choices=["json", "slack", "ntfy"]),
    option("--console-url", "URL", "where a page's link leads", default="http://127.0.0.1:8765"),
]
_SERVE: Parts = [
    option(
        "--model", None, "the model; without Kafka, it keeps the service's state", required=True
    ),
    *shared.DECIDING,
    option(
        "--snapshot-seconds",
        "SECONDS",
        "the longest that learning waits to be saved (default: 5, or on Kafka 60)",
        type=shared.POSITIVE,
    ),
    option(
        "--log-level",
        None,
        "debug adds the Kafka client's log",
        choices=["debug", "info", "warning"],
        default="info",
    ),
    Group("on one machine", _ON_ONE_MACHINE),
    Group("reading standard input", shared.LAYOUT),
    Group("Kafka", [*shared.SERVICE.parts, *_ON_KAFKA]),
    Group("paging", _PAGING),
    shared.METRICS,
]
_FEED: Parts = [
    shared.FILE,
    option("--key", "COLUMN", "key each message by this column, usually the source"),
    option("--rate", "N", "readings a second (default: no limit)", type=shared.POSITIVE),
    option("--array", "N", "send arrays of up to N readings", type=at_least(1)),
    shared.PARTITIONS,
    Group("Kafka", _CLUSTER, variables=True),
]
_DEPLOY: Parts = [
    option("file", "MODEL", "a new bootstrap, or a backup from `export`"),
    switch("--forget-faults", "take the file as it is, without named faults and past alerts"),
    *shared.TARGET,
    shared.WHO,
    shared.TIMEOUT,
]
_EVALUATE: Parts = [
    shared.FILE,
    option("--label", "COLUMN", "the true classes", required=True),
    repeated("--hide", "LABEL", "keep this class out of the seed, in place of those drawn"),
    repeated("--normal", "LABEL", "a healthy class, all others being faults; implies --in-order"),
    switch("--in-order", "the rows are in time order: score alerts too"),
    option("--by", "COLUMN", "give each source its own model; implies --in-order"),
    switch("--raw", "as for bootstrap"),
    option("--draws", "N", "samples to hide classes in", type=int, default=5),
    option("--rows", "N", "readings in a sample", type=int, default=8_000),
    option("--delay", "N", "readings by which a delayed label is late", type=int, default=200),
    option("--seed", "N", "for the samples and the model", type=int, default=0),
    option("--seed-rows", "N", "each source's seed (default: up to a quarter)", type=int),
    option(
        "--settling", "N", "readings after a fault in which no page is false", type=int, default=90
    ),
    option("--false-alarm-rate", "N", "as for bootstrap", type=float),
    option("--eagerness", "N", "as for bootstrap", type=float),
    shared.JSON,
    shared.COLUMNS,
]

COMMANDS = {
    "demo": Command("Watch the whole job on built-in data.", _DEMO, runs="demo:run"),
    "bootstrap": Command(
        "Make a model from a file of seed readings.", _BOOTSTRAP, runs="bootstrap:run"
    ),
    "backtest": Command(
        "Draw a file's sensors in their bands, with its pages.", _BACKTEST, runs="pages:backtest"
    ),
    "run": Command("Decide each reading of a file or of standard input.", _RUN, runs="run:run"),
    "serve": Command(
        "Run as a service on standard input, MQTT or Kafka.",
        [Group(None, _SERVE, variables=True)],
        epilog="Every option may be a variable instead, such as STREAM_SKEL_MODEL.",
        runs="serve:run",
    ),
    "feed": Command("Publish a file to a Kafka topic as readings.", _FEED, runs="clusters:feed"),
    "classes": Command(
        "List, accept, rename, merge, dismiss or forget classes.", actions=operating.CLASSES
    ),
    "alerts": Command(
        "Look back at alerts, answer them, and keep the library of faults.",
        actions=operating.ALERTS,
    ),
    "sources": Command("List the sources, or retire one.", actions=operating.SOURCES),
    "sensors": Command("See or set hard limits, inputs and directions.", actions=operating.SENSORS),
    "silences": Command("Announce, list or cancel maintenance.", actions=operating.SILENCES),
    "rebaseline": Command(
        "Relearn normal after a recalibration, keeping named faults.",
        [shared.OPTIONAL_FILE, shared.LEAVE_OUT, shared.CHANGE],
        epilog="With FILE, its readings are the new normal of each source in it, or only of "
        "--source; a new sensor is taken on, and an absent one keeps its normal. Without FILE, "
        "the source learns from its next readings.",
        runs="operator:rebaseline",
    ),
    "export": Command(
        "Save a running service's state as a model file.",
        [_NEW_MODEL, *shared.TARGET],
        runs="operator:export",
    ),
    "deploy": Command(
        "Give a running service a new model, or roll it back to a backup.",
        _DEPLOY,
        epilog="The service goes on running. Open alerts are resolved, and open again if the new "
        "model finds the trouble too.",
        runs="operator:deploy",
    ),
    "evaluate": Command(
        "Hide some classes and score the model on your own data.", _EVALUATE, runs="evaluate:run"
    ),
    "console": Command(
        "Serve the web pages that show alerts and take answers.",
        [*shared.TARGET, shared.CONSOLE],
        runs="pages:console",
    ),
    "report": Command(
        "Save a copy of the console's pages as one file.",
        [option("model", "MODEL", "a model file"), _NEW_PAGE, _SHOWN_SOURCES],
        runs="pages:report",
    ),
}
