"""The Kafka client's settings, from a properties file and the environment.

No message here repeats a value or an unknown name, since either may be a misplaced secret.
"""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stream_skel.errors import SkelError

ENVIRONMENT_PREFIX = "STREAM_SKEL_KAFKA_"


def _one_of(*choices: str) -> tuple[Callable[[str], Any], str]:
    spellings = {choice.lower(): choice for choice in choices}
    return lambda text: spellings[text.lower()], f"one of {', '.join(choices)}"


def _readable(text: str) -> str:
    Path(text).open("rb").close()
    return text


_TEXT = (str, "text")
_FILE = (_readable, "a readable file")
_NUMBER = (lambda text: int(text if int(text) > 0 else ""), "a whole number above 0")
_SWITCH = (lambda text: {"true": True, "false": False}[text.lower()], "true or false")

# kafka-python's names. Those on which the guarantees rest are left out, so they cannot be changed.
_SETTINGS: dict[str, tuple[Callable[[str], Any], str]] = {
    "security_protocol": _one_of("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "ssl_cafile": _FILE,
    "ssl_certfile": _FILE,
    "ssl_keyfile": _FILE,
    "ssl_password": _TEXT,
    "ssl_check_hostname": _SWITCH,
    "sasl_mechanism": _one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
    "sasl_plain_username": _TEXT,
    "sasl_plain_password": _TEXT,
    "client_id": _TEXT,
    "client_rack": _TEXT,
    "compression_type": _one_of("gzip", "snappy", "lz4", "zstd"),
    "group_instance_id": _TEXT,
    "session_timeout_ms": _NUMBER,
    "heartbeat_interval_ms": _NUMBER,
    "max_poll_interval_ms": _NUMBER,
    "transaction_timeout_ms": _NUMBER,
}
_LIBRDKAFKA_NAMES = {
    "sasl_mechanisms": "sasl_mechanism",
    "sasl_username": "sasl_plain_username",
    "sasl_password": "sasl_plain_password",
    "ssl_ca_location": "ssl_cafile",
    "ssl_certificate_location": "ssl_certfile",
    "ssl_key_location": "ssl_keyfile",
    "ssl_key_password": "ssl_password",
}
_SASL = ("sasl_mechanism", "sasl_plain_username", "sasl_plain_password")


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
    absent = [name for name in _SASL if name not in settings]
    if "SASL" in protocol and absent:
        raise SkelError(f"security_protocol {protocol} needs {', '.join(absent)}. Set each.")


def client_settings(path: Path | None = None) -> dict[str, Any]:
    """The settings in a file of `name=value` lines and in STREAM_SKEL_KAFKA_<NAME> variables."""
    settings = {}
    for place, spelling, text in _entries(path):
        name = spelling.strip().lower().replace(".", "_")
        name = _LIBRDKAFKA_NAMES.get(name, name)
        if name not in _SETTINGS:
            raise SkelError(
                f"{place} is not a Kafka setting that stream-skel takes. "
                f"Write name=value, with one of: {', '.join(_SETTINGS)}."
            )
        parse, expected = _SETTINGS[name]
        try:
            settings[name] = parse(text)
        except (KeyError, ValueError, OSError):
            raise SkelError(f"{place}: {name} must be {expected}.") from None
    _check_security(settings)
    return settings
