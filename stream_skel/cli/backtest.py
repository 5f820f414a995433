"""`stream-skel backtest`: what a model would have made of a whole file."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from stream_skel.cli.arguments.declaring import options_in
from stream_skel.cli.arguments.shared import LEARNING
from stream_skel.cli.bootstrap import learn
from stream_skel.cli.display import note, progress
from stream_skel.cli.files import open_file, read_seed, read_whole
from stream_skel.cli.outputs import check_outputs
from stream_skel.console.backtest import Backtest, sources_in
from stream_skel.errors import SkelError
from stream_skel.pipeline.monitor import Monitor

_SEED_SHARE = 0.25


def run(args: Namespace) -> None:
    check_outputs([args.file, args.model or args.file], [args.output])
    if args.model is None:
        schema, batch = read_seed(args)
        firsts = (
            own[: args.seed_rows or int(_SEED_SHARE * len(own))]
            for own in sources_in(batch).values()
        )
        seed = np.sort(np.concatenate([np.zeros(0, int), *firsts]))
        monitor = learn(args, schema, batch.take(seed))
        batch.labels = None  # or it would be told what it is to find
    else:
        for name in [*(option.name for option in options_in(LEARNING)), "seed_rows"]:
            if getattr(args, name) not in (None, []):
                raise SkelError(f"`{name}` is for a new model. Leave out either it or --model.")
        monitor, seed = Monitor.load(args.model), np.zeros(0, int)
        with open_file(args, monitor.settings.schema) as table:
            batch = read_whole(table, monitor.settings.schema)
    with progress("Deciding and drawing"):
        if not (backtest := Backtest(monitor, batch, seed)).readings:
            raise SkelError("No reading is left to test. Mend any refused, or lower --seed-rows.")
        html = backtest.html(Path(args.file).name, args.source, args.sensor)
    Path(args.output).write_text(html, encoding="utf-8", errors="replace")
    note(f"Wrote {args.output}. Readings: {backtest.readings:,}. Pages: {len(backtest.pages):,}.")
