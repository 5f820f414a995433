"""`stream-skel classes`: look at a model's classes, and change them."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from stream_skel.cli import operator
from stream_skel.cli.display import print_columns, print_list
from stream_skel.pipeline import commands as c

_APART = 3  # features in a row of the list
_SHOWN = 8  # features on a line of `show`


def run(args: Namespace) -> None:
    source = args.source
    makers: dict[str, Callable[[], c.Command]] = {
        "list": lambda: c.List(source=source),
        "show": lambda: c.Show(args.label, source=source),
        "accept": lambda: c.Accept(args.label, args.name, source=source),
        "rename": lambda: c.Rename(args.label, args.name, source=source),
        "merge": lambda: c.Merge(args.label, args.into, source=source),
        "dismiss": lambda: c.Dismiss(args.label, source=source),
        "forget": lambda: c.Forget(args.label, source=source),
        "alert": lambda: c.Flag(args.label, args.flag == "on", source=source),
    }
    if not isinstance(command := makers[args.action](), c.Query):
        operator.answer(args, command)
        return
    result = operator.send(args, command)
    if args.action == "list" or args.json:
        none = "There are no classes yet: no source has had enough readings."
        print_list(result.classes, args.json, none, lambda entry: _facts(entry, _APART))
    else:
        for entry in result.classes:
            _show(entry)


def _moves(features: dict[str, float], count: int) -> str:
    return ", ".join(f"{name} {sd:+.3g} sd" for name, sd in list(features.items())[:count])


def _facts(entry: dict[str, Any], features: int) -> dict[str, Any]:
    facts = {} if entry["source"] is None else {"source": entry["source"]}
    if others := len(entry.get("sources", [None])) - 1:
        facts["source"] += f" and {others:,} more"
    first, last = entry["first_time"], entry["last_time"]
    counts = f"{entry['first_seen']:,} to {entry['last_seen']:,}"
    return facts | {
        "class": entry["name"],
        "status": entry["status"],
        "alerts": "yes" if entry["alert"] else "no",
        "readings": f"{entry['size']:,}",
        "seen": f"{first} to {last}" if first and last else counts,
        "nearest": "" if entry["nearest"] is None else entry["nearest"],
        "set apart by": _moves(entry["apart"], features),
        "id": entry["fault"] or "",
    }


def _show(entry: dict[str, Any]) -> None:
    drift, examples = entry["drift"], entry["examples"]
    facts = _facts(entry, _SHOWN) | {
        "skeletons": entry["skeletons"],
        "aliases": ", ".join(map(str, entry["aliases"])),
        "drift": f"{drift['shift']:.2f} sd, at {drift['spread']:.2f} times its first spread",
        "drifting in": _moves(drift["features"], _APART),
        "drift leaves out": "sensors that wander by nature, and readings under an alert",
    }
    print_columns([[name, value] for name, value in facts.items() if value != ""])
    print()
    if examples:
        names = dict.fromkeys(name for example in examples for name in example)
        rows = [
            [name, *(f"{e[name]:.6g}" if name in e else "" for e in examples)] for name in names
        ]
        print_columns([["example", *range(1, len(examples) + 1)], *rows])
        print()
