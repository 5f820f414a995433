"""`stream-skel run`: the service's pipeline on a file or on standard input."""

import sys
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from msgspec.structs import replace

from stream_skel.cli.display import note, progress
from stream_skel.cli.files import Refusals, open_file
from stream_skel.cli.metrics import monitored
from stream_skel.cli.outputs import check_outputs
from stream_skel.errors import SkelError
from stream_skel.pipeline.encoding import check_carried, decision_records, encode_lines
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event, Outcome

_SLICE = 4096  # decisions encoded at a time, which stay in the processor's cache
_SOURCE_ROWS = 224  # a source's readings in a batch, enough to repay the call to its model
_MOST_CELLS = 1 << 20  # in a batch that is filled for many sources
_FOR_A_WHOLE_INPUT = (
    "`run` keeps nothing until its input ends. For an endless one, use "
    "`stream-skel serve --input -`, which saves as it goes and can be answered meanwhile."
)


def run(args: Namespace) -> None:
    check_outputs([args.file], [args.events, args.dead], model=args.output)
    check_outputs([args.model], [args.events, args.dead])
    # Holding the output from the start refuses a change that saving at the end would undo.
    with locked(args.output) if args.output else nullcontext():
        monitor = Monitor.load(args.model)
        totals = _decide(args, monitor)
        if args.output:
            monitor.save(args.output)
    note(_summary(totals))


def _decide(args: Namespace, monitor: Monitor) -> Counter[str]:
    schema, totals = monitor.settings.schema, Counter[str]()
    with ExitStack() as stack:
        table = stack.enter_context(open_file(args, schema, live=True))
        if table.is_pipe:
            note(_FOR_A_WHOLE_INPUT)
        schema = schema.with_label(args.label and table.find(args.label))
        if args.time:
            schema = replace(schema, time=table.find(args.time), time_of_day=None)
        carry = [
            name for name in map(table.find, args.carry) if (name,) != schema.by or name != "source"
        ]
        check_carried(carry, ["row"], args.explain)
        events, dead = (
            stack.enter_context(Path(name).open("wb")) if name else None
            for name in (args.events, args.dead)
        )
        metrics = stack.enter_context(monitored(args, Path(args.file).name))
        if metrics:
            metrics.watch(monitor)
        advance = stack.enter_context(progress("Deciding", beside_output=True))
        refusals = Refusals(table)
        size = min(_SOURCE_ROWS * len(monitor.fleet), _MOST_CELLS // len(schema.features))
        for batch in table.batches(schema, carry, size):
            outcome = monitor.process(batch, args.explain)
            for start in range(0, len(batch), _SLICE):
                _, records = decision_records(outcome, args.decisions, start, start + _SLICE)
                _write(sys.stdout.buffer, records)
            _write(events, outcome.events)
            _write(dead, refusals.add_rows(batch, outcome.refusals))
            for event in () if args.quiet else outcome.events:
                _announce(event)
            _count(totals, outcome)
            if metrics:
                metrics.count(outcome)
            advance(table.done)
            del batch, outcome  # or they would sit beside the next batch
    refusals.sum_up()
    if totals["refused"] and not totals["decided"]:
        raise SkelError(f"Every row of {table.name} was refused. Mend the faults named above.")
    return totals


def _write(file: BinaryIO | None, records: list[Any]) -> None:
    if file is not None and records:
        file.write(encode_lines(records))
        file.flush()


def _announce(event: Event) -> None:
    assert event.at is not None
    when = "" if event.time is None else f", {event.time}"
    note(f"row {event.at['row']}{when}: {event.message}")


def _count(totals: Counter[str], outcome: Outcome) -> None:
    totals.update(event.kind for event in outcome.events)
    totals.update(judged=outcome.labelled, correct=outcome.correct)
    totals.update(decided=int(outcome.decided.sum()), refused=len(outcome.refusals))


def _summary(totals: Counter[str]) -> str:
    text = f"Readings: {totals['decided']:,} decided, {totals['refused']:,} refused."
    text += f" Alerts opened: {totals['opened']:,}. Classes proposed: {totals['proposed']:,}."
    if totals["judged"]:
        text += f" Labels matched: {totals['correct'] / totals['judged']:.1%}."
    return text
