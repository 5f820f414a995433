"""`stream-skel sources`: see each source's state, and remove one."""

from argparse import Namespace
from typing import Any

from stream_skel.cli import operator
from stream_skel.cli.display import print_list
from stream_skel.pipeline.alerts.records import worst_first
from stream_skel.pipeline.commands import ListAlerts, ListSources, Retire
from stream_skel.pipeline.status import SourceStatus


def run(args: Namespace) -> None:
    if args.action == "retire":
        operator.report(args, operator.send(args, Retire(source=args.name or args.source)).events)
        return
    found = operator.send(
        args, ListSources(source=args.source), ListAlerts(open=True, source=args.source)
    )
    alerts = {alert.id: alert for alert in worst_first(found.alerts)}
    ranks = {id: rank for rank, id in enumerate(alerts)}

    def need(source: SourceStatus) -> tuple[Any, ...]:
        worst = min((ranks[id] for id in source.alerts if id in ranks), default=len(ranks))
        return not source.silent, worst, not source.sensors, not source.proposals

    def facts(source: SourceStatus) -> dict[str, Any]:
        state = "warming up" if source.warming else "shared model" if source.light else "own normal"
        own = [alerts[id] for id in source.alerts if id in alerts]
        return {
            "source": "(the only one)" if source.name is None else source.name,
            "state": "silent"
            if source.silent
            else "the shared model"
            if source.name == "*"
            else state,
            "readings": f"{source.readings:,}",
            "last seen": source.last_seen or "",
            "open alerts": ", ".join(f"{alert.id} {alert.urgency}" for alert in own),
            "proposals": ", ".join(str(proposal["name"]) for proposal in source.proposals),
            "bad sensors": ", ".join(f"{name} {state}" for name, state in source.sensors.items()),
        }

    none = "There are no sources yet: none has sent a reading."
    print_list(sorted(found.sources, key=need), args.json, none, facts)
