"""`stream-skel sources`: see each source's state, and remove one."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from stream_skel.cli import operator
from stream_skel.cli.display import note
from stream_skel.cli.readings import source_name

if TYPE_CHECKING:
    from stream_skel.pipeline.status import SourceStatus

_LIST = "List the sources, with their open alerts, proposals and bad sensors."
_RETIRE = "Remove a source. Its open alerts are resolved, and the faults named on it stay."


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help=_LIST, description=_LIST)
    operator.add_target_arguments(listing, changes=False)
    retiring = actions.add_parser("retire", help=_RETIRE, description=_RETIRE)
    retiring.add_argument("name", nargs="?", type=source_name, metavar="SOURCE")
    operator.add_target_arguments(retiring, changes=True)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.commands import ListSources, Retire

    if args.action == "retire":
        operator.report(args, operator.send(args, Retire(source=args.name or args.source)).events)
        return
    sources = operator.send(args, ListSources(source=args.source)).sources
    if args.json:
        operator.print_json(sources)
    elif sources:
        operator.print_table(list(map(_facts, sources)))
    else:
        note("There are no sources yet: none has sent a reading.")


def _facts(source: "SourceStatus") -> dict[str, Any]:
    state = "warming up" if source.warming else "shared model" if source.light else "own normal"
    return {
        "source": "(the only one)" if source.name is None else source.name,
        "state": "the shared model" if source.name == "*" else state,
        "readings": f"{source.readings:,}",
        "last seen": source.last_seen or "",
        "open alerts": ", ".join(source.alerts),
        "proposals": ", ".join(str(proposal["name"]) for proposal in source.proposals),
        "bad sensors": ", ".join(f"{name} {state}" for name, state in source.sensors.items()),
    }
