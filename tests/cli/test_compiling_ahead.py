"""The second process of a first demo."""

import subprocess

from stream_skel.cli import compiling_ahead
from stream_skel.jit import progress


def test_the_rehearsal_goes_as_far_as_a_proposal():
    assert compiling_ahead.rehearse() == 1


def test_one_helper_starts_at_the_first_compile_and_does_not_outlive_the_command(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    with compiling_ahead.compiling_ahead():
        assert not started
        progress.report("first", 0)
        progress.report("later", 60)
        assert [helper.poll() for helper in started] == [None]
    assert started[0].poll() is not None
