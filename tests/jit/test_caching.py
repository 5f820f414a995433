"""Machine code is kept, follows the sources, and is compiled again when its file is damaged."""

import gc
import importlib.util

import pytest

from stream_skel.cli.display import announcing_compilation
from stream_skel.jit import caching, progress

SOURCE = """
from stream_skel.jit.compiling import inner, kernel

@inner
def leaf(x):
    return x + {step}

@inner
def branch(x):
    return leaf(x) * 2

@kernel
def trunk(x):
    return leaf(x) + branch(x)
"""
DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:],
    "zeroed": lambda data: bytes(len(data)),
}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Import the kernels as a new process would. Gives their answer and what was compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "package").mkdir()

    def run(step="1"):
        caching._folder.cache_clear()
        (path := tmp_path / "package" / "tree.py").write_text(SOURCE.format(step=step))
        spec = importlib.util.spec_from_file_location("tree", path)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        compiled = []
        with progress.watching(lambda name, _: compiled.append(name)):
            return module.trunk(1), compiled

    return run


def test_a_kernel_is_compiled_again_only_when_a_source_changes(start):
    assert start() == (6, ["trunk", "leaf", "branch"])
    assert start() == (6, [])
    assert start("10") == (33, ["trunk", "leaf", "branch"])
    assert gc.isenabled()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_mended(start, tmp_path, damage):
    start()
    (file,) = (tmp_path / "cache").glob("*/*/*")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert start() == (6, ["trunk", "leaf", "branch"])
    assert start() == (6, [])


def test_a_cache_that_cannot_be_written_costs_only_time(start, tmp_path):
    (tmp_path / "cache").touch()
    assert start() == start() == (6, ["trunk", "leaf", "branch"])


def test_a_long_compile_is_explained_once_and_then_shows_progress():
    said = []
    with announcing_compilation(said.append):
        for seconds in (0, 1, 2, 5, 6):
            progress.report("leaf", seconds)
    assert said[0].startswith("Compiling")
    assert said[1:] == ["Still compiling: 3 functions in 5 s."]
