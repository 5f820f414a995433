"""The frame around every command, tried in real processes with a stand-in command."""

import os
import pty
import signal
import subprocess
import sys
import textwrap
from importlib.metadata import version
from pathlib import Path

import pytest

from stream_skel.cli import COMMANDS, main

FRAME = """
import os, sys, time, types
from stream_skel import cli
from stream_skel.cli.display import note, progress
from stream_skel.errors import SkelError

def run(args):
{body}

cli.COMMANDS["trial"] = cli.arguments.declaring.Command("A stand-in.", runs="trial:run")
sys.modules["stream_skel.cli.trial"] = types.SimpleNamespace(run=run)
sys.exit(cli.main())
"""


@pytest.fixture
def start(tmp_path):
    def start(body, env=(), **streams):
        script = tmp_path / "trial.py"
        source = FRAME.format(body=textwrap.indent(textwrap.dedent(body), "    "))
        if not script.exists() or script.read_text() != source:
            script.write_text(source)
        settings = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        return subprocess.Popen(
            [sys.executable, script, "trial"],
            env=settings | dict(env),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    return start


def finish(process):
    out, err = process.communicate(timeout=120)
    return process.returncode, out, err


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"stream-skel {version('stream-skel')}\n"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "stream_skel", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith(f"usage: stream-skel {command}")
    assert "argparse" in loaded
    assert not loaded & {"numba", "river", "pandas", "matplotlib", "pyarrow", "kafka"}


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("return 3", 3, ""),
        ("raise SkelError('Fact. Remedy.')", 1, "stream-skel: Fact. Remedy.\n"),
        ("raise SkelError('a\\x1b[2Jb')", 1, "stream-skel: a\\x1b[2Jb\n"),
        ("raise SystemError from KeyboardInterrupt()", 130, "stream-skel: Interrupted.\n"),
        (
            "open('no/such.csv')",
            1,
            "stream-skel: no/such.csv: No such file or directory. Check the name and its folder.\n",
        ),
    ],
)
def test_each_ending_has_a_status_and_at_most_one_line(start, body, status, said):
    assert finish(start(body)) == (status, "", said)


def test_a_fault_of_the_program_keeps_its_traceback(start):
    assert "Traceback" in finish(start("1 / 0"))[2]


@pytest.mark.parametrize(
    "body",
    [
        "print('ready', flush=True); time.sleep(100)",
        """
        class Slow:
            def __del__(self):
                print('ready', flush=True); time.sleep(100)
        Slow()
        for _ in range(1000): time.sleep(0.1)
        """,
    ],
    ids=["plain", "in a finaliser"],
)
def test_ctrl_c(start, body):
    process = start(
        "import signal; signal.signal(2, signal.default_int_handler)\n" + textwrap.dedent(body)
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == (130, "", "stream-skel: Interrupted.\n")


@pytest.mark.parametrize("body", ["print('x')", "while True: print('x')"])
def test_a_closed_pipe(start, body):
    reader, writer = os.pipe()
    os.close(reader)
    status, _, said = finish(start(body, stdout=writer))
    os.close(writer)
    assert (status, said.count("\n"), "closed" in said) == (141, 1, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk(start):
    with Path("/dev/full").open("w") as full:
        status, _, said = finish(start("print('x')", stdout=full))
    assert (status, said.count("\n"), "Free some space" in said) == (1, 1, True)


def test_compiling_is_announced_once_and_only_when_it_happens(start, tmp_path):
    body = """
        from stream_skel.jit.compiling import kernel
        @kernel
        def double(x): return 2 * x
        print(double(2), double(0.5))
    """
    cold, warm = (finish(start(body, {"NUMBA_CACHE_DIR": str(tmp_path)})) for _ in range(2))
    assert (cold[1], cold[2].count("Compiling")) == ("4 1.0\n", 1)
    assert warm == (0, "4 1.0\n", "")


def test_blas_has_one_thread_unless_the_user_chose(start):
    body = "print(os.environ.get('OPENBLAS_NUM_THREADS'))"
    assert finish(start(body))[1] == "1\n"
    assert finish(start(body, {"OMP_NUM_THREADS": "2"}))[1] == "None\n"


def test_names_print_in_any_locale(start):
    assert finish(start("print('\\xb0C')", {"PYTHONIOENCODING": "ascii"})) == (0, "\\xb0C\n", "")


def test_progress_is_drawn_on_a_terminal_only(start):
    body = "with progress('Reading [red]x') as advance: advance(0.5); print('data')"
    assert finish(start(body)) == (0, "data\n", "")
    screen, terminal = pty.openpty()
    assert finish(start(body, {"TERM": "xterm"}, stderr=terminal))[:2] == (0, "data\n")
    drawn = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "Reading [red]x" in drawn
    assert "50%" in drawn
