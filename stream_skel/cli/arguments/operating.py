"""The operator's commands and their actions."""

from pathlib import Path

from stream_skel.cli.arguments.declaring import Command, option, repeated, switch
from stream_skel.cli.arguments.shared import CHANGE, KNOWLEDGE, QUERY, source_name

_DRY_RUN = switch("--dry-run", "only list all that it would change")
_CLASS = option("label", "CLASS", "a class or a proposal, by its name or id")
_NEW_NAME = "its name from now on"
CLASSES = {
    "list": Command("List the known and proposed classes.", [QUERY]),
    "show": Command(
        "Show when a class was seen, what sets it apart, and some of its readings.", [_CLASS, QUERY]
    ),
    "accept": Command(
        "Make a proposal a known class. It goes on alerting, under its name.",
        [_CLASS, option("--name", None, _NEW_NAME), _DRY_RUN, CHANGE],
    ),
    "rename": Command(
        "Rename a class. The old name stays as an alias.",
        [_CLASS, option("name", "NAME", _NEW_NAME), _DRY_RUN, CHANGE],
    ),
    "merge": Command(
        "Make a class or proposal a part of another.",
        [_CLASS, option("--into", "CLASS", "the other class", required=True), _DRY_RUN, CHANGE],
    ),
    "dismiss": Command("Drop a proposal and its readings.", [_CLASS, _DRY_RUN, CHANGE]),
    "forget": Command("Take back an accept or a merge.", [_CLASS, _DRY_RUN, CHANGE]),
    "alert": Command(
        "Set whether a class's readings open alerts.",
        [_CLASS, option("flag", None, None, choices=("on", "off")), _DRY_RUN, CHANGE],
    ),
}

_ALERT = option("id", "ID", "the alert's id")
_FAULT = option("name", "NAME", "the fault's name")
_ALONE = switch("--alone", "leave out the other alerts of its incident")
_LIBRARY_FILE = option("file", "FILE", "a library of faults", type=Path)
_PERIOD = [
    option("--from", "TIME", "in ISO 8601, by the readings' time", dest="start", required=True),
    option("--to", "TIME", "the same", dest="stop", required=True),
]
_LIBRARY = {
    "list": Command("List the fleet's named faults.", [QUERY]),
    "export": Command(
        "Write the named faults to a file, for another model.", [_LIBRARY_FILE, QUERY]
    ),
    "import": Command("Learn the named faults in a file.", [_LIBRARY_FILE, _DRY_RUN, CHANGE]),
    "rename": Command(
        "Rename a fault, or merge it into another. The old name stays as an alias.",
        [_FAULT, option("new_name", "NEW", _NEW_NAME), _DRY_RUN, CHANGE],
    ),
    "forget": Command("Drop a named fault.", [_FAULT, _DRY_RUN, CHANGE]),
}
ALERTS = {
    "list": Command(
        "List the open alerts, worst first, and then the past ones, newest first.",
        [
            switch("--open", "only the open ones"),
            switch("--unanswered", "only those with no answer"),
            option("--class", "NAME", "only those of this class", dest="name"),
            option("--incident", "ID", "only those of this incident"),
            option("--limit", "N", "only the newest N", type=int),
            QUERY,
        ],
    ),
    "show": Command(
        "Show what is wrong, the answers, and the sensors' actual and expected values over time.",
        [_ALERT, QUERY],
    ),
    "normal": Command(
        "A false page: resolve it, and do not page for the like again.",
        [_ALERT, _ALONE, _DRY_RUN, CHANGE],
    ),
    "fault": Command(
        "A real fault: every source now knows it by this name.",
        [_ALERT, _FAULT, _ALONE, _DRY_RUN, CHANGE],
    ),
    "close": Command(
        "The fault is over: the source's latest readings are normal too.",
        [_ALERT, _ALONE, _DRY_RUN, CHANGE],
    ),
    "undo": Command(
        "Take back an answer.",
        [
            option("id", "ID", "the answer's id; or an alert's, for its latest answer"),
            _DRY_RUN,
            CHANGE,
        ],
    ),
    "answers": Command("List what was said and can be taken back, latest first.", [QUERY]),
    "label": Command(
        "Name the fault that a source had in a period, whether or not it paged.",
        [_FAULT, *_PERIOD, _DRY_RUN, CHANGE],
    ),
    "library": Command("List, export, import, rename or forget faults.", actions=_LIBRARY),
}

SOURCES = {
    "list": Command("List the sources, worst first, with their alerts and bad sensors.", [QUERY]),
    "retire": Command(
        "Remove a source. Its open alerts are resolved, and the faults named on it stay.",
        [option("name", "SOURCE", None, nargs="?", type=source_name), CHANGE],
    ),
}

SENSORS = {
    "list": Command("List the sensors, with their limits and directions.", [QUERY]),
    "set": Command(
        "Change what is known of some sensors, on every source.",
        [KNOWLEDGE, repeated("--not-inputs", "SENSOR", "it may be blamed again"), CHANGE],
        epilog="`--limits bearing=:` removes a sensor's limits.",
    ),
}

SILENCES = {
    "list": Command("List the silences, latest first.", [QUERY]),
    "add": Command(
        "Announce a period in which --source, or else every source, neither pages nor learns.",
        [*_PERIOD, option("--why", "TEXT", "such as 'overhaul'"), CHANGE],
    ),
    "cancel": Command("Take a silence back.", [option("id", "ID", "the silence's id"), CHANGE]),
}
