"""OAuth bearer tokens for the SASL login. No message here repeats a secret or a token."""

import base64
import threading
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.parse import quote_plus, urlencode

import msgspec
from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_skel.service.pace import OUTAGE_SECONDS

_RENEWED_AFTER = 0.8
"""The share of its life after which a token is renewed, as Kafka's Java client does."""


class NoTokenError(errors.KafkaError):
    """No token could be had. Its argument is a whole sentence for an operator."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60.0


class _Provider(AbstractTokenProvider):
    def __init__(self, extensions: dict[str, str]) -> None:
        self._extensions = extensions

    def extensions(self) -> dict[str, str]:
        return self._extensions


class TokenFile(_Provider):
    """A token that something else keeps fresh, as Kubernetes does. It is read at each login."""

    def __init__(self, path: str, extensions: dict[str, str]) -> None:
        super().__init__(extensions)
        self._path = Path(path)

    def token(self) -> str:
        try:
            return self._path.read_text("ascii", "replace").strip()
        except OSError as error:
            raise NoTokenError(
                f"The OAuth token cannot be read ({error.strerror}). "
                "Check sasl_oauthbearer_token_file."
            ) from None


class ClientCredentials(_Provider):
    """Tokens from an identity provider, by the grant of RFC 6749, section 4.4."""

    def __init__(
        self, url: str, client: str, secret: str, scope: str | None, extensions: dict[str, str]
    ) -> None:
        super().__init__(extensions)
        form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        login = base64.b64encode(f"{quote_plus(client)}:{quote_plus(secret)}".encode()).decode()
        self._request = urllib.request.Request(url, urlencode(form).encode())
        self._request.add_unredirected_header("Authorization", f"Basic {login}")
        self._lock = threading.Lock()  # each Kafka client logs in from a thread of its own
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def _renew(self) -> None:
        asked = time.monotonic()
        try:
            with urllib.request.urlopen(self._request, timeout=OUTAGE_SECONDS) as answer:
                grant = msgspec.json.decode(answer.read(), type=_Grant, strict=False)
        except urllib.error.URLError as error:
            cause = str(error.reason)
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            cause = type(error).__name__
        else:
            self._token, self._expires_at = grant.access_token, asked + grant.expires_in
            self._renew_at = asked + _RENEWED_AFTER * grant.expires_in
            return
        if time.monotonic() >= self._expires_at:  # until then, the old token still serves
            raise NoTokenError(
                f"The identity provider gave no OAuth token ({cause}). "
                "Check the token endpoint, the client's id and its secret."
            )

    def token(self) -> str:
        with self._lock:
            if time.monotonic() >= self._renew_at:
                self._renew()
            return self._token
