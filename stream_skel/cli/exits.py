"""How a command ends: whatever a user can cause gets one message, a status and no traceback."""

import contextlib
import errno
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from stream_skel.cli.display import as_flags, escaped
from stream_skel.errors import SkelError

FAILED = 1
INTERRUPTED = 130  # as a shell reports SIGINT
PIPE_CLOSED = 141  # as a shell reports SIGPIPE

_REMEDIES = {
    errno.ENOENT: "Check the name and its folder.",
    errno.ENOTDIR: "Check the name and its folder.",
    errno.EISDIR: "Name a file.",
    errno.EACCES: "Change its permissions, or choose another place.",
    errno.EROFS: "Write to another place.",
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.EFBIG: "Raise the limit on file size, or write to another disk.",
    errno.EADDRINUSE: "Choose another port.",
}


def _explain(error: OSError) -> str:
    if error.errno is None:
        return str(error)
    place = "" if error.filename is None else f"{error.filename}: "
    return f"{place}{error.strerror}. {_REMEDIES.get(error.errno, '')}".rstrip()


def _from_ctrl_c(error: BaseException | None) -> bool:
    """Compiled code and extension modules wrap the KeyboardInterrupt in errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


@contextlib.contextmanager
def _keeping_ctrl_c() -> Iterator[None]:
    """Repeat a Ctrl-C that lands in a finaliser or a compiler callback, which cannot raise it."""
    usual = sys.unraisablehook

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if _from_ctrl_c(lost.exc_value):
            threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()
        else:
            usual(lost)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _end(status: int, message: str) -> int:
    shown = "\n".join(map(escaped, message.splitlines()))
    for stream, text in [(sys.stdout, ""), (sys.stderr, f"stream-skel: {shown}\n")]:
        try:
            stream.write(text)
            stream.flush()
        except OSError:
            # Python flushes once more on its way out, and would print the same failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status


def exit_status(command: Callable[[], int | None]) -> int:
    """Run `command`. Only a fault of the program itself leaves here as an exception."""
    try:
        with _keeping_ctrl_c():
            status = command()
            sys.stdout.flush()
    except SkelError as error:
        return _end(FAILED, as_flags(str(error)))
    except BrokenPipeError:
        return _end(PIPE_CLOSED, "Stopped early: the program reading the output closed it.")
    except OSError as error:
        return _end(FAILED, _explain(error))
    except MemoryError:
        return _end(FAILED, "Out of memory. Use fewer rows or columns, or a larger machine.")
    except (KeyboardInterrupt, Exception) as error:
        if not _from_ctrl_c(error):
            raise
        return _end(INTERRUPTED, "Interrupted.")
    return status or 0
