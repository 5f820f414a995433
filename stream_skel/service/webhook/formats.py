"""A page as the body and headers that each kind of receiver takes."""

import base64
import html
from collections.abc import Callable

from stream_skel.pipeline.alerts.records import in_a_line
from stream_skel.pipeline.encoding import encode
from stream_skel.service.webhook.incidents import Page

Post = tuple[bytes, dict[str, str]]

_JSON = {"Content-Type": "application/json"}
_NTFY_BYTES = 4_000
"""ntfy makes an attachment of a message over 4,096 bytes."""
_NTFY_DEFAULT, _NTFY_HIGH, _NTFY_URGENT = "3", "4", "5"


def _title(page: Page) -> str:
    severity = page.event.get("severity")
    said = f" ({severity})" if severity and page.stage != "resolved" else ""
    return f"{page.stage.capitalize()}{said}: {page.incident}"


def _message(page: Page) -> str:
    examples = page.event.get("account", {}).get("examples", ())
    return "\n".join([page.event["message"], *map(in_a_line, examples)])


def _slack_text(page: Page, link: str) -> str:
    """A page in Slack's markup. It is escaped, or a name such as <!channel> would be a command."""
    title, message, link = (
        html.escape(text, quote=False) for text in (_title(page), _message(page), link)
    )
    return f"{title}\n{message}\n<{link}|Open in the console>"


def _json(page: Page, link: str) -> Post:
    """The event, with the incident's stage. Its `text` suits any chat that copies Slack."""
    own = {"event": page.stage, "incident": page.incident, "link": link}
    return encode(page.event | own | {"text": _slack_text(page, link)}), _JSON


def _slack(page: Page, link: str) -> Post:
    return encode({"text": _slack_text(page, link)}), _JSON


def _ntfy(page: Page, link: str) -> Post:
    over, critical = page.stage == "resolved", page.event.get("severity") == "critical"
    title = _title(page)
    if not (title.isascii() and title.isprintable()):  # RFC 2047, which ntfy decodes
        title = f"=?UTF-8?B?{base64.b64encode(title.encode()).decode()}?="
    body = _message(page).encode()[:_NTFY_BYTES].decode(errors="ignore")
    return body.encode(), {
        "Content-Type": "text/plain; charset=utf-8",
        "X-Title": title,
        "X-Click": link,
        "X-Priority": _NTFY_DEFAULT if over else _NTFY_URGENT if critical else _NTFY_HIGH,
        "X-Tags": "white_check_mark" if over else "rotating_light" if critical else "warning",
    }


FORMATS: dict[str, Callable[[Page, str], Post]] = {"json": _json, "slack": _slack, "ntfy": _ntfy}
