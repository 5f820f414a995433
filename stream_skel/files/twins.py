"""Labels that differ so little that one is probably a slip."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

_LABELS_COMPARED = 1000


class Twins:
    """'Idle' beside 'idle' is probably a slip, but 'A' beside 'a' may be meant."""

    def __init__(self) -> None:
        self._first_like: dict[str, str] = {}

    def notes(self, labels: Iterable[Any]) -> Iterator[str]:
        for label in labels:
            if isinstance(label, str) and len(self._first_like) < _LABELS_COMPARED:
                likeness = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
                if (twin := self._first_like.setdefault(likeness, label)) != label:
                    yield (
                        f"has the labels {twin!r} and {label!r}, which are taken as two classes; "
                        "spell them alike if they are one"
                    )
