"""The command line. `arguments` declares each command, and names the function that runs it.

Its module is imported only once the arguments are parsed, which keeps `--help` quick.
"""

import argparse
import atexit
import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from stream_skel.cli.arguments.commands import COMMANDS
from stream_skel.cli.arguments.declaring import declare
from stream_skel.cli.display import announcing_compilation
from stream_skel.cli.exits import exit_status

# The matrices are small, so a pool of threads would spend its time waiting.
_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stream-skel",
        description="A streaming classifier that notices what it has never seen.",
        epilog="Start with `stream-skel demo`. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('stream-skel')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        own = commands.add_parser(name, help=command.job, description=command.job)
        if name in argv[:1]:
            declare(own, command, name)
    return parser


def _run(argv: Sequence[str]) -> int | None:
    args = _parser(argv).parse_args(argv)
    with announcing_compilation():
        return pkgutil.resolve_name(f"{__name__}.{COMMANDS[argv[0]].runs}")(args)


def _set_up_process() -> None:
    if not any(setting in os.environ for setting in _THREAD_SETTINGS):
        os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it, as with >&-
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the locale cannot spell
    # numba makes a great many lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. With no `argv`, the process is ours to tune."""
    if argv is None:
        _set_up_process()
    words = sys.argv[1:] if argv is None else argv
    return exit_status(lambda: _run(words or ["--help"]))
