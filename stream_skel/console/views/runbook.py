"""What to do about each of Prometheus's alert rules. Every page links to its entry."""

import re
from importlib.resources import files

from markdown_it import MarkdownIt
from markupsafe import Markup

from stream_skel.console.views.common import Arguments, Ask, Content


def runbook(ask: Ask, arguments: Arguments) -> Content:
    text = (files("stream_skel.monitoring") / "runbook.md").read_text(encoding="utf-8")
    html = MarkdownIt().render(text)
    anchored = re.sub(r"<h2>(\w+)", lambda title: f'<h2 id="{title[1].lower()}">{title[1]}', html)
    return {"runbook": Markup(anchored)}  # our own file, with no user's text in it
