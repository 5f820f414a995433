"""What commands say on standard error while they work."""

import contextlib
import sys
from collections.abc import Callable, Iterator


def escaped(text: str) -> str:
    """`text` with its control characters spelled out, so that no file can drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def note(text: str) -> None:
    """Say one line."""
    print(escaped(text), file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(title: str, *, beside_output: bool = False) -> Iterator[Callable[[float], None]]:
    """A bar that leaves no trace, drawn only on a terminal. Call the result with the share done.

    Work that writes to standard output meanwhile passes `beside_output`, and gets no bar when
    that output goes to the terminal too.
    """
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield lambda _: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=None)
        yield lambda done: bar.update(task, completed=done, total=1.0 if done else None)


@contextlib.contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait, once, if a kernel is not in the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                note("Compiling for this machine. The result is kept for later runs.")

        def on_end(self, _: event.Event) -> None:
            """The command's own output shows that the wait is over."""

    with event.install_listener("numba:compile", Announcer()):
        yield
