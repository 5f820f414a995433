"""The one web server, under both the metrics and the console."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import create_server

from stream_skel.errors import SkelError


def listen(host: str, port: int, what: str, options: str) -> socket.socket:
    """Port 0 leaves the choice to the system. `options` are those that set the two."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(error).rstrip(".")
        raise SkelError(
            f"Cannot serve {what} on {host}:{port}: {cause}. Choose another {options}."
        ) from error


@contextmanager
def answering(application: WSGIApplication, listener: socket.socket, **more: Any) -> Iterator[None]:
    """Answer from threads until the block ends. `more` are waitress's settings."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a line for each busy moment
    channels: dict[int, object] = {}
    server = create_server(application, map=channels, sockets=[listener], **more)
    loop = threading.Thread(target=server.run, daemon=True)
    loop.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(channels))
        loop.join()
