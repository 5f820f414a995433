"""The Kafka client's settings, from a properties file and the environment.

No message here repeats a value or an unknown name, since either may be a misplaced secret.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import REQUEST_BYTES
from stream_skel.kafka.logins import ClientCredentials, TokenFile

ENVIRONMENT_PREFIX = "STREAM_SKEL_KAFKA_"


def _one_of(*choices: str) -> tuple[Callable[[str], Any], str]:
    spellings = {choice.lower(): choice for choice in choices}
    return lambda text: spellings[text.lower()], f"one of {', '.join(choices)}"


def _readable(text: str) -> str:
    Path(text).open("rb").close()
    return text


def _at_least(least: int) -> tuple[Callable[[str], Any], str]:
    return lambda text: int(text if int(text) >= least else ""), f"a whole number from {least} up"


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError
    return text


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.strip().split("=", 1) for pair in text.split(","))


_TEXT = (str, "text")
_FILE = (_readable, "a readable file")
_NUMBER = _at_least(1)
_SWITCH = (lambda text: {"true": True, "false": False}[text.lower()], "true or false")

# kafka-python's names, and librdkafka's for OAuth.
# Those on which the guarantees rest are left out, so they cannot be changed.
_SETTINGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "security_protocol": _one_of("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "ssl_cafile": _FILE,
    "ssl_certfile": _FILE,
    "ssl_keyfile": _FILE,
    "ssl_password": _TEXT,
    "ssl_crlfile": _FILE,
    "ssl_check_hostname": _SWITCH,
    "sasl_mechanism": _one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"),
    "sasl_plain_username": _TEXT,
    "sasl_plain_password": _TEXT,
    "sasl_oauthbearer_token_endpoint_url": (_web_address, "an http:// or https:// address"),
    "sasl_oauthbearer_client_id": _TEXT,
    "sasl_oauthbearer_client_secret": _TEXT,
    "sasl_oauthbearer_scope": _TEXT,
    "sasl_oauthbearer_extensions": (_pairs, "name=value pairs with commas between them"),
    "sasl_oauthbearer_token_file": _FILE,
    "client_id": _TEXT,
    "client_dns_lookup": _one_of("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"),
    "client_rack": _TEXT,
    "compression_type": _one_of("gzip", "snappy", "lz4", "zstd"),
    "group_instance_id": _TEXT,
    "session_timeout_ms": _NUMBER,
    "heartbeat_interval_ms": _NUMBER,
    "max_poll_interval_ms": _NUMBER,
    "transaction_timeout_ms": _NUMBER,
    "request_timeout_ms": _NUMBER,
    "delivery_timeout_ms": _NUMBER,
    "bootstrap_timeout_ms": _NUMBER,
    "max_block_ms": _NUMBER,
    "socket_connection_setup_timeout_ms": _NUMBER,
    "socket_connection_setup_timeout_max_ms": _NUMBER,
    "connections_max_idle_ms": _NUMBER,
    "metadata_max_age_ms": _NUMBER,
    "retry_backoff_ms": _NUMBER,
    "reconnect_backoff_ms": _NUMBER,
    "reconnect_backoff_max_ms": _NUMBER,
    "max_request_size": _at_least(REQUEST_BYTES),
    "batch_size": _NUMBER,
    "fetch_min_bytes": _NUMBER,
    "fetch_max_bytes": _NUMBER,
    "fetch_max_wait_ms": _NUMBER,
    "max_partition_fetch_bytes": _NUMBER,
    "send_buffer_bytes": _NUMBER,
    "receive_buffer_bytes": _NUMBER,
}
_LIBRDKAFKA_NAMES = {
    "sasl_mechanisms": "sasl_mechanism",
    "sasl_username": "sasl_plain_username",
    "sasl_password": "sasl_plain_password",
    "ssl_ca_location": "ssl_cafile",
    "ssl_certificate_location": "ssl_certfile",
    "ssl_key_location": "ssl_keyfile",
    "ssl_key_password": "ssl_password",
    "ssl_crl_location": "ssl_crlfile",
    "message_max_bytes": "max_request_size",
}
_PASSWORD = ("sasl_plain_username", "sasl_plain_password")
_OAUTH = "sasl_oauthbearer_"
_GRANT = tuple(_OAUTH + end for end in ("token_endpoint_url", "client_id", "client_secret"))
_SCOPE, _EXTENSIONS, _TOKEN_FILE = (_OAUTH + end for end in ("scope", "extensions", "token_file"))


def _entries(path: Path | None) -> Iterator[tuple[str, str, str]]:
    """Each setting's place, name and text. The environment comes last, and so wins."""
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path else []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            name, _, text = line.partition("=")
            yield (
                f"Line {number} of {path}",
                name,
                re.sub(r"""^(["'])(.*)\1$""", r"\2", text.strip()),
            )
    for variable, text in os.environ.items():
        name = variable.removeprefix(ENVIRONMENT_PREFIX)
        if name not in (variable, "CONFIG") and text:
            yield variable, name, text


def _check_security(settings: dict[str, Any]) -> None:
    """Refuse TLS or SASL settings that the client would silently ignore."""
    protocol = settings.get("security_protocol", "PLAINTEXT")
    for family in ("SSL", "SASL"):
        given = [name for name in settings if name.startswith(f"{family.lower()}_")]
        if given and family not in protocol:
            raise SkelError(
                f"{given[0]} is set, but security_protocol is {protocol}, which would ignore it. "
                f"Set security_protocol to one with {family}, such as SASL_SSL."
            )
    if "SASL" not in protocol:
        return
    login: tuple[str, ...] = _PASSWORD
    optional: tuple[str, ...] = ()
    if settings.get("sasl_mechanism") == "OAUTHBEARER":
        login = (_TOKEN_FILE,) if _TOKEN_FILE in settings else _GRANT
        optional = (_EXTENSIONS,) if _TOKEN_FILE in settings else (_EXTENSIONS, _SCOPE)
    needed = ("sasl_mechanism", *login)
    if absent := [name for name in needed if name not in settings]:
        raise SkelError(f"security_protocol {protocol} needs {', '.join(absent)}. Set each.")
    for name in settings:
        if name.startswith("sasl_") and name not in needed + optional:
            raise SkelError(f"{name} is set, but a login by {login[0]} would ignore it. Remove it.")


def _token_provider(settings: dict[str, Any]) -> TokenFile | ClientCredentials:
    extensions = settings.get(_EXTENSIONS, {})
    if _TOKEN_FILE in settings:
        return TokenFile(settings[_TOKEN_FILE], extensions)
    url, client, secret = (settings[name] for name in _GRANT)
    return ClientCredentials(url, client, secret, settings.get(_SCOPE), extensions)


def client_settings(path: Path | None = None) -> dict[str, Any]:
    """The settings in a file of `name=value` lines and in STREAM_SKEL_KAFKA_<NAME> variables."""
    settings = {}
    for place, spelling, text in _entries(path):
        name = spelling.strip().lower().replace(".", "_")
        name = _LIBRDKAFKA_NAMES.get(name, name)
        if name not in _SETTINGS:
            raise SkelError(
                f"{place} is not a Kafka setting that stream-skel takes. "
                "Write name=value, with a name from the table in docs/kafka.md."
            )
        parse, expected = _SETTINGS[name]
        try:
            settings[name] = parse(text)
        except (KeyError, ValueError, OSError):
            raise SkelError(f"{place}: {name} must be {expected}.") from None
    _check_security(settings)
    if settings.get("sasl_mechanism") == "OAUTHBEARER":
        settings["sasl_oauth_token_provider"] = _token_provider(settings)
    return settings
