"""Posts a page to the webhook. Its address is a secret, so no message here holds any part of it."""

import base64
import logging
import re
import urllib.error
import urllib.request
from http import HTTPStatus
from http.client import HTTPException
from urllib.parse import unquote_to_bytes, urlencode

from stream_skel.errors import SkelError
from stream_skel.service.webhook.formats import FORMATS
from stream_skel.service.webhook.incidents import Page

log = logging.getLogger(__name__)

_URL = re.compile(
    r"(https?://)(?:([^/]*)@)?(([\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:[/?][!-~]*)?)", re.I | re.A
)
_ANSWER_SECONDS = 10
_ABOUT_THIS_PAGE = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
"""Statuses that refuse one page for good. Trying again would only hold up every later page."""


class UndeliveredError(SkelError):
    """The page is to be tried again, after `seconds` at the least."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(f"The webhook did not take a page ({cause}).")
        self.seconds = seconds


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with a GET, and the page would be lost with a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Receiver:
    """A webhook's address. With no `format`, its host chooses one."""

    def __init__(self, url: str, format: str | None, console: str) -> None:
        if not (parts := _URL.fullmatch(url.strip())):
            raise SkelError(
                "--webhook takes an http:// or https:// address. USER:PASSWORD@ may come before "
                "the host, with %2F for any / in it."
            )
        if not _URL.fullmatch(console):
            raise SkelError("--console-url takes the console's http:// or https:// address.")
        scheme, login, place, host = parts.groups()
        self._url, self._console = scheme + place, console.rstrip("/")
        self._headers = {"User-Agent": "stream-skel"}
        if login:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair).decode()}"
        self.format = format or (
            "slack" if host == "hooks.slack.com" else "ntfy" if host.startswith("ntfy.") else "json"
        )
        self._opener = urllib.request.build_opener(_NoRedirects)

    def post(self, page: Page) -> None:
        """Deliver the page, or raise UndeliveredError."""
        alert = page.event.get("id")  # a silent source has none, and leads the first page
        link = f"{self._console}/alert?{urlencode({'id': alert})}" if alert else f"{self._console}/"
        body, headers = FORMATS[self.format](page, link)
        request = urllib.request.Request(self._url, body, self._headers | headers)
        try:
            self._opener.open(request, timeout=_ANSWER_SECONDS).close()
        except urllib.error.HTTPError as error:
            error.close()
            if error.code not in _ABOUT_THIS_PAGE:
                wait = error.headers.get("Retry-After", "")
                seconds = int(wait) if wait.isdecimal() else 0
                raise UndeliveredError(f"status {error.code}", seconds) from None
            log.error(
                f"The webhook refused a page with status {error.code}. Check --webhook-format.",
                extra={"incident": page.incident, "stage": page.stage},
            )
        except (OSError, HTTPException, ValueError) as error:
            # Only the kind of error: its own words may quote the address.
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise UndeliveredError(type(cause).__name__) from None
