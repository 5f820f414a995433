"""The reasons for which the service refuses to start, and what overriding each one does."""

import logging
from collections.abc import Collection

from stream_skel.errors import SkelError

log = logging.getLogger(__name__)

OVERRIDES = {
    "topic-settings": "alter the topic",
    "foreign-topic": "write there all the same",
    "other-group": "take the state over from a group that has stopped for good",
    "other-model": "discard the state, named faults included, and start again from --model",
    "unreadable-state": "discard the partition's state and start again from --model",
    "lost-offsets": "go on from the snapshot and perhaps decide some readings twice",
    "moved-offsets": "keep the snapshot's models and go on from the group's offset",
    "expired-input": "keep the snapshot's models and go on without the missing readings",
}


def refuse_unless(overrides: Collection[str], cause: str, fact: str) -> None:
    """Raise a refusal that names its override or, where that was given, log it and return."""
    if cause not in overrides:
        raise SkelError(f"{fact} To {OVERRIDES[cause]}, give `serve --override {cause}`.")
    log.warning(fact, extra={"override": cause})
