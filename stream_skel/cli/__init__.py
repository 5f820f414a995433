"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`.

A command's module is imported only when it is chosen, which keeps `--help` quick.
"""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from stream_skel.cli.display import announcing_compilation
from stream_skel.cli.exits import exit_status

COMMANDS = {
    "demo": "Watch the whole job on built-in data.",
    "bootstrap": "Make a model from a file of seed readings.",
    "run": "Decide each reading of a file or of standard input.",
    "serve": "Run as a service on standard input, MQTT or Kafka.",
    "feed": "Publish a file to a Kafka topic as readings.",
    "classes": "List, accept, rename, merge, dismiss or forget classes.",
    "alerts": "Look back at alerts, answer them, and keep the library of faults.",
    "sources": "List the sources, or retire one.",
    "rebaseline": "Relearn normal after a recalibration, keeping named faults.",
    "export": "Save a running service's state as a model file.",
    "deploy": "Give a running service a new model, or roll it back to a backup.",
    "evaluate": "Hide some classes and score the model on your own data.",
    "console": "Serve the web pages that show alerts and take answers.",
    "report": "Save a copy of the console's pages as one file.",
}

# The matrices are small, so a pool of threads would spend its time waiting.
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _ShowVersion(argparse.Action):
    """argparse's own action wants the version up front, and looking it up is slow."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(parser.prog, version("stream-skel"))
        parser.exit()


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stream-skel",
        description="A streaming classifier that notices what it has never seen.",
        epilog="Start with `stream-skel demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(name, help=job, description=job)
        if name in argv[:1]:
            module = import_module(f"{__name__}.{name}")
            module.add_arguments(command)
            command.set_defaults(run_command=module.run)
    return parser


def _run(argv: Sequence[str]) -> int | None:
    args = _parser(argv).parse_args(argv)
    with announcing_compilation():
        return args.run_command(args)


def _set_up_process() -> None:
    if not any(setting in os.environ for setting in _THREAD_SETTINGS):
        os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it, as with >&-
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the locale cannot spell
    # numba makes a great many lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000, 10, 10)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. With no `argv`, the process is ours to tune."""
    if argv is None:
        _set_up_process()
    words = sys.argv[1:] if argv is None else argv
    return exit_status(lambda: _run(words or ["--help"]))
