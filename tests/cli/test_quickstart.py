"""The quickstart's commands, run as written, print what it shows; `...` stands for anything."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "quickstart.md").read_text()
*ON_FILES, LIVE, ON_KAFKA = re.findall(r"```sh\n(.*?)```\s*```text\n(.*?)```", PAGE, re.DOTALL)


def follow(commands, shown, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-ec", f"{commands}wait"],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output, _ = shell.communicate(timeout=180)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0, output
    lines = iter(output.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert line == "..." or any(re.fullmatch(pattern, got) for got in lines), (line, output)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quickstart")
    for step in ON_FILES:
        follow(*step, folder)
    return folder


def test_the_steps_on_files(folder):
    assert len(ON_FILES) + 2 == PAGE.count("```sh")
    assert len((folder / "decisions.jsonl").read_text().splitlines()) == 24_000


def test_the_live_step(folder):
    follow(*LIVE, folder)


def test_the_step_on_kafka(folder, broker):
    commands, shown = ON_KAFKA
    follow(commands.replace("127.0.0.1:9092", broker.address), shown, folder)
