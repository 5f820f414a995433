"""Named faults, as they are carried to another model."""

from pathlib import Path

import msgspec

from stream_skel import storage
from stream_skel.errors import ModelFileError
from stream_skel.model.records import Label
from stream_skel.pipeline.library.signature import Signature


class Example(msgspec.Struct, frozen=True):
    """One named alert."""

    model: str
    """The fingerprint of the bootstrap, since another model's alerts have the same ids."""
    alert: str
    name: Label
    signatures: list[Signature]
    """At several ages of the alert, because a fault looks different as it develops."""
    is_rough: bool = True
    """Whether they were taken in another way: from a class, or by an earlier release, whose models
    and exports lack this field."""


class Lessons(msgspec.Struct, frozen=True):
    renamed: list[tuple[Label, Label]] = []
    examples: list[Example] = []

    def to_bytes(self) -> bytes:
        return storage.encode({"faults": self})

    def write(self, path: Path) -> None:
        storage.write(path, {"faults": self})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lessons":
        return cls._from_document(storage.decode(data, "The library"), "What was sent")

    @classmethod
    def read(cls, path: Path) -> "Lessons":
        return cls._from_document(storage.read(path), str(path))

    @classmethod
    def _from_document(cls, document: storage.Document, title: str) -> "Lessons":
        try:
            return msgspec.convert(document.get("faults"), cls)
        except msgspec.ValidationError:
            raise ModelFileError(
                f"{title} is not a library of faults. "
                "Give a file written by `stream-skel alerts library export`."
            ) from None
