"""`stream-skel console`: the operator's web pages, for a model file or a running service."""

import codecs
import contextlib
import os
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Iterator

from stream_skel.cli.arguments.shared import PASSWORD_VARIABLE
from stream_skel.cli.display import note, progress
from stream_skel.cli.operator import open_service
from stream_skel.console.server import serving
from stream_skel.console.targets import ModelFile, Service, Target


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


def run(args: Namespace) -> None:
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
                time.sleep(3600)
