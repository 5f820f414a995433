"""Where the console listens, and whether it asks for a password there."""

import ipaddress
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from stream_skel.console.app import MAX_FORM_BYTES, console_app
from stream_skel.console.guard import LOOPBACK_NAMES
from stream_skel.console.login import MIN_PASSWORD_LENGTH
from stream_skel.console.targets import Target
from stream_skel.errors import SkelError
from stream_skel.monitoring import web

_THREADS = 8
"""A request may wait some seconds for the target."""


class Access(NamedTuple):
    url: str
    made_password: str | None
    """The password, where one was needed and none was given."""


def password_for(address: str, given: str | None) -> str | None:
    """The password that a console on an IP address asks for. Only loopback may go without."""
    if given is None:
        return None if ipaddress.ip_address(address).is_loopback else secrets.token_urlsafe(12)
    if len(given) < MIN_PASSWORD_LENGTH:
        raise SkelError(
            f"The console's password has {len(given)} characters, which can be guessed. "
            f"Give at least {MIN_PASSWORD_LENGTH}."
        )
    return given


@contextmanager
def serving(
    target: Target, port: int, host: str = "127.0.0.1", password: str | None = None
) -> Iterator[Access]:
    """Answer from threads until the block ends. Port 0 leaves the choice to the system."""
    with web.listen(host, port, "the console", "--port or --host") as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        needed = password_for(address, password)
        hosts = tuple(dict.fromkeys([*LOOPBACK_NAMES, name]))
        app = console_app(target, needed, hosts)
        with web.answering(app, listener, threads=_THREADS, max_request_body_size=MAX_FORM_BYTES):
            yield Access(f"http://{name}:{port}/", None if password else needed)
