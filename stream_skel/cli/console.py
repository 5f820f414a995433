"""`stream-skel console`: the operator's web pages, for a model file or a running service."""

import codecs
import contextlib
import os
import signal
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from stream_skel.cli.display import note, progress
from stream_skel.cli.kafka_options import add_cluster_arguments, open_service
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.console.targets import Target

PASSWORD_VARIABLE = "STREAM_SKEL_CONSOLE_PASSWORD"


def add_listening_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the console")
    group.add_argument(
        "--port", type=int, default=8765, metavar="N", help="(default: %(default)s; 0 for any)"
    )
    group.add_argument(
        "--host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="the address to listen on; any but loopback needs a login (default: %(default)s)",
    )
    group.add_argument(
        "--password-file",
        type=Path,
        metavar="FILE",
        help=f"ask for the password in this file, or else in {PASSWORD_VARIABLE}",
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="a model file; or give --brokers and --topic")
    add_listening_arguments(parser)
    add_cluster_arguments(parser, required=False)


def _password(args: Namespace) -> str | None:
    if args.password_file:
        content = args.password_file.read_bytes()  # Windows's tools start it with a byte order mark
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").strip()
    return os.environ.get(PASSWORD_VARIABLE) or None


@contextlib.contextmanager
def served(target: "Target", args: Namespace) -> Iterator[None]:
    """Serve until the block ends. Ctrl-C and SIGTERM are the usual way to end it."""
    from stream_skel.console.server import serving

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    with serving(target, args.port, args.host, _password(args)) as access:
        note(f"The console is at {access.url} Ctrl-C stops it.")
        if access.made_password:
            note(f"Its password is {access.made_password} (set {PASSWORD_VARIABLE} to choose one).")
        with contextlib.suppress(KeyboardInterrupt):
            yield


def run(args: Namespace) -> None:
    from stream_skel.console.targets import ModelFile, Service

    with contextlib.ExitStack() as stack:
        target: Target
        if args.model:  # it comes first, because the brokers may be set in the environment
            with progress("Reading the model"):
                target = ModelFile(args.model)
        elif args.brokers:
            service = f"the shadow {args.shadow}" if args.shadow else "the service"
            target = Service(stack.enter_context(open_service(args)), f"{service} on {args.topic}")
        else:
            raise SkelError("There is nothing to show. Give --model, or --brokers and --topic.")
        with served(target, args):
            while True:
                time.sleep(3600)
