"""The commands that make web pages: `console`, its saved copy `report`, and `backtest`."""

import codecs
import contextlib
import os
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stream_skel.cli.arguments.declaring import options_in
from stream_skel.cli.arguments.shared import LEARNING, PASSWORD_VARIABLE
from stream_skel.cli.bootstrap import learn
from stream_skel.cli.display import note, progress
from stream_skel.cli.files import open_file, read_seed, read_whole
from stream_skel.cli.operator import open_service
from stream_skel.cli.outputs import check_outputs
from stream_skel.console.backtest import Backtest, sources_in
from stream_skel.console.saved import saved_copy
from stream_skel.console.server import serving
from stream_skel.console.targets import ModelFile, Service, Target
from stream_skel.errors import SkelError
from stream_skel.pipeline.monitor import Monitor

_SEED_SHARE = 0.25


def _password(args: Namespace) -> str | None:
    if args.password_file:
        content = args.password_file.read_bytes()  # Windows's tools start it with a byte order mark
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").strip()
    return os.environ.get(PASSWORD_VARIABLE) or None


@contextlib.contextmanager
def served(target: Target, args: Namespace) -> Iterator[None]:
    """Serve until the block ends. Ctrl-C and SIGTERM are the usual way to end it."""

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(target, args.port, args.host, _password(args)) as access:
        note(f"The console is at {access.url} Ctrl-C stops it.")
        if access.made_password:
            note(f"Its password is {access.made_password} (set {PASSWORD_VARIABLE} to choose one).")
        with contextlib.suppress(KeyboardInterrupt):
            yield


def console(args: Namespace) -> None:
    with contextlib.ExitStack() as stack:
        target: Target
        if args.model:
            with progress("Reading the model"):
                target = ModelFile(args.model)
        else:
            service = f"the shadow {args.shadow}" if args.shadow else "the service"
            target = Service(stack.enter_context(open_service(args)), f"{service} on {args.topic}")
        with served(target, args):
            while True:
                time.sleep(1)


def report(args: Namespace) -> None:
    check_outputs([args.model], [args.output])
    monitor = Monitor.load(args.model)
    with progress("Drawing"):
        html = saved_copy(monitor.apply, Path(args.model).name, args.source)
    Path(args.output).write_text(html, encoding="utf-8", errors="replace")
    note(f"Wrote {args.output}.")


def backtest(args: Namespace) -> None:
    check_outputs([args.file, args.model], [args.output])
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
