"""Keeps the service out of topics that have its names but belong to another program."""

import contextlib
from collections.abc import Collection, Iterator
from itertools import islice

import msgspec

from stream_skel import storage
from stream_skel.kafka.client import Client
from stream_skel.kafka.homes import Claims
from stream_skel.kafka.overrides import refuse_unless

_LOOKED_AT = 1_000
"""Messages at the start of a topic: more than the chunks of any part of a snapshot."""


def _first_values(client: Client, topic: str) -> Iterator[bytes]:
    places = client.places(topic)
    for place, end in client.ends(places).items() if places else ():
        yield from (r.value or b"" for r in islice(client.read(place, 0, end), _LOOKED_AT))


def _has_begun(client: Client) -> bool:
    """A service's first message is a claim of homes or, in format 1, a snapshot."""
    for value in _first_values(client, client.topics.homes):
        with contextlib.suppress(msgspec.DecodeError):
            msgspec.json.decode(value, type=Claims)
            return True
    return any(v.startswith(storage.MAGIC) for v in _first_values(client, client.topics.state))


def check_ownership(client: Client, overrides: Collection[str]) -> None:
    """Until a service has begun on them, its topics must be absent or empty."""
    if _has_begun(client):
        return
    used = [t for t in client.topics.own if next(_first_values(client, t), None) is not None]
    if used and not _has_begun(client):  # another worker may have begun just now
        refuse_unless(
            overrides,
            "foreign-topic",
            f"There are messages in {', '.join(used)}, and no sign that this service wrote them, "
            "so they may be another program's. Check --topic.",
        )
