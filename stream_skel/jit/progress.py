"""Tells whoever waits for a first compile that it is getting on."""

import contextlib
from collections.abc import Callable, Iterator

Watcher = Callable[[str, float], None]
"""Takes the name of the function about to be compiled, and the seconds spent compiling so far."""

_watchers: list[Watcher] = []


@contextlib.contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher` before each function that any thread compiles, in place of an outer one."""
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.remove(watcher)


def report(name: str, seconds: float) -> None:
    for watcher in _watchers[-1:]:
        watcher(name, seconds)
