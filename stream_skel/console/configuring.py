"""From the forms of the settings page to commands."""

import math
from collections.abc import Mapping

from werkzeug.exceptions import BadRequest

from stream_skel.console.actions import Action
from stream_skel.console.rendering import address
from stream_skel.pipeline import commands
from stream_skel.pipeline.settings import Direction

_DIRECTIONS: dict[str, Direction] = {"up": "up", "down": "down"}


def _limit(text: str) -> float | None:
    try:
        number = float(text) if text.strip() else None
    except ValueError:
        number = math.nan
    if number is not None and not math.isfinite(number):
        raise BadRequest(f"The limit “{text}” is no number, so nothing was saved. Write it as 9.5.")
    return number


def on_settings(form: Mapping[str, str]) -> Action | None:
    command: commands.Command
    match form.get("do"):
        case "configure":
            name, pages = form["sensor"], form["pages"]
            command = commands.Configure(
                inputs={name: pages == "never"},
                direction={name: _DIRECTIONS.get(pages)},
                limits={name: (_limit(form["low"]), _limit(form["high"]))},
            )
            words = f"change when {name} pages"
        case "silence":
            source, why = (form[field].strip() or None for field in ("source", "why"))
            start, stop = (f"{form[field]}Z" for field in ("start", "stop"))  # the page shows UTC
            command = commands.Silence(start, stop, why, source=source)
            words = f"silence {source or 'every source'}"
        case "unsilence":
            command, words = commands.Unsilence(form["id"]), "cancel the silence"
        case _:
            return None
    return Action(command, words, address("settings", page=form.get("page")))
