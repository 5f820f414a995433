"""A pipeline's parts as one model file.

One source with no time features keeps its classifier where `SkeletonClassifier.load` finds it, and
a file from `SkeletonClassifier.save` opens as such a pipeline.
"""

import hashlib
import os

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.pipeline import saved, spelling
from stream_skel.pipeline.fleet import HEAD, Fleet, Head, part_key
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.source import Source


def first_parts(settings: Settings, sources: dict[str, bytes]) -> dict[str, bytes]:
    """The parts of a new pipeline, with its fingerprint."""
    digest = hashlib.sha256(msgspec.msgpack.encode(settings))
    for key in sorted(sources):
        digest.update(key.encode() + sources[key])
    settings = msgspec.structs.replace(settings, fingerprint=digest.hexdigest()[:16])
    return {HEAD: Head(settings).to_part(), **sources}


def _parts_of_classifier(model: SkeletonClassifier, path: str) -> dict[str, bytes]:
    if not model.features:
        raise SkelError(
            f"{path} holds a model that has learnt nothing. Bootstrap it, then save it."
        )
    for info in model.classes:
        if (name := plain(info.name)) is not info.name:
            model.rename(info.name, name)
    names = [plain(name) for info in model.classes for name in (info.name, *info.aliases)]
    settings = Settings(
        columns=tuple(map(str, model.features)),
        own_labels=tuple(name for name in names if repr(spelling.label(name)) != repr(name)),
    )
    source = Source(None, settings)
    source.model = model
    return first_parts(settings, {part_key(None): storage.encode(source.to_state())})


def read(path: str | os.PathLike[str]) -> dict[str, bytes]:
    document = storage.read(path)
    with saved.unpacking(str(path)):
        if "parts" in document:
            return msgspec.convert(document["parts"], dict[str, bytes])
        if HEAD in document:
            return {HEAD: bytes(document.pop(HEAD)), part_key(None): storage.encode(document)}
        model = SkeletonClassifier.from_state(document["classifier"])
    return _parts_of_classifier(model, str(path))


def write(path: str | os.PathLike[str], fleet: Fleet) -> None:
    if fleet.settings.by is None and not fleet.settings.timed:
        storage.write(path, {HEAD: fleet.part(HEAD), **fleet[None].to_state()})
    else:
        storage.write(path, {"parts": storage.Lazy(fleet.part_keys(), fleet.part)})
