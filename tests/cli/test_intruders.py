"""The worked example of docs/intruders.md, run as written."""

import re
from pathlib import Path

from tests.cli.test_quickstart import follow

PAGE = (Path(__file__).parents[2] / "docs" / "intruders.md").read_text()


def test_from_a_log_to_a_page_that_names_the_address(tmp_path):
    steps = re.findall(r"```sh\n(.*?)```\s*```text\n(.*?)```", PAGE, re.DOTALL)
    assert len(steps) == PAGE.count("```sh") == 1
    for commands, shown in steps:
        follow(commands, shown, tmp_path)
