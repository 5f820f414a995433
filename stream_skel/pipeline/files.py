"""A monitor's parts as one model file.

A model with no `by` keeps its classifier where `SkeletonClassifier.load` finds it, and a file from
`SkeletonClassifier.save` opens as a monitor with one source.
"""

import os

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.pipeline import saved, seeding
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.fleet import LIBRARY_PART, SETTINGS_PART, Fleet, part_key
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.source import Source
from stream_skel.readings import Schema, spelling
from stream_skel.storage import Document


def _parts_of_classifier(model: SkeletonClassifier, path: str) -> dict[str, bytes]:
    if not model.features:
        raise SkelError(
            f"{path} holds a model that has learnt nothing. Bootstrap it, then save it."
        )
    for info in model.classes:
        if (name := plain(info.name)) is not info.name:
            model.rename(info.name, name)
    names = [plain(name) for info in model.classes for name in (info.name, *info.aliases)]
    schema = Schema(
        sensors=tuple(map(str, model.numeric_features)),
        categories=tuple(map(str, model.text_features)),
        own_labels=tuple(name for name in names if repr(spelling.label(name)) != repr(name)),
    )
    mark = seeding.fingerprint(Settings(schema=schema), storage.encode(model.to_state()))
    fleet = seeding.new_fleet(Settings(schema=schema, fingerprint=mark))
    source = Source(fleet.context(None))
    source.classifier.adopt(model)  # the other stages learn from their first readings
    fleet.put(None, source)
    return fleet.parts()


def _classifier_stage(source: Document) -> Document:
    return source["stages"][Classifying.name]["state"]


def read(path: str | os.PathLike[str]) -> dict[str, bytes]:
    """The parts, which may be of format 1."""
    document = storage.read(path)
    with saved.unpacking(str(path)):
        if "source" in document:
            _classifier_stage(document["source"])["model"] = document["classifier"]
            document["parts"][part_key(None)] = storage.encode(document["source"])
        if "parts" in document:
            return msgspec.convert(document["parts"], dict[str, bytes])
        if SETTINGS_PART in document:  # format 1's only source
            head = bytes(document.pop(SETTINGS_PART))
            return {SETTINGS_PART: head, part_key(None): storage.encode(document)}
        model = SkeletonClassifier.from_state(document["classifier"])
    return _parts_of_classifier(model, str(path))


def write(path: str | os.PathLike[str], fleet: Fleet) -> None:
    if fleet.shared is not None:
        storage.write(path, {"parts": storage.Lazy(fleet.part_keys(), fleet.part)})
        return
    source = fleet[None].to_state()
    parts = storage.Lazy([SETTINGS_PART, LIBRARY_PART], fleet.part)
    stage = _classifier_stage(source)
    classifier, stage["model"] = stage["model"], None
    storage.write(path, {"parts": parts, "source": source, "classifier": classifier})
