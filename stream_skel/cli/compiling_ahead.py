"""A second process that compiles the stream's kernels while the first compiles the bootstrap's.

It leaves them in the cache, where the first finds them. If it fails or is late, the first compiles
them itself, so nothing depends on it but time.
"""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

from stream_skel.cli.display import announcing_compilation, note


@contextlib.contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start that process once a kernel proves not to be cached, and end it on leaving."""
    helpers: list[subprocess.Popen[bytes]] = []

    def say(text: str) -> None:
        note(text)
        if not helpers and (os.cpu_count() or 1) > 1:
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-m", __name__]
            helpers.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))

    try:
        with announcing_compilation(say):
            yield
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def rehearse() -> int:
    """Meet the kernels that search, then those of a round. Returns the proposals made.

    The search is slow to compile, so all that call it come first, while the other process clusters.
    """
    import numpy as np

    from stream_skel.model import SkeletonClassifier
    from stream_skel.policy.calibration import hold_out
    from stream_skel.skeleton.layout import KEPT

    rows = np.random.default_rng(0).normal(size=(1000, 2))
    model = SkeletonClassifier()
    none = np.empty(0, np.int64)
    hold_out(model._engine.bank, rows, none, none, np.empty(0, KEPT), np.empty(0, np.float32))
    model.predict_many(rows[:1])
    model.learn_many(rows[:1])
    model.bootstrap(rows[:600], ["usual"] * 600)
    model.learn_many(rows[600:] + 10 * (np.arange(400) % 2)[:, None])
    return model.counts.proposals_made


if __name__ == "__main__":
    if hasattr(os, "nice"):  # where the cores are busy, it must not slow the first process
        os.nice(10)
    rehearse()
