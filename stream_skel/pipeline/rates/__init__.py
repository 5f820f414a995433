"""The rates stage: strange readings that come far more often than usual."""

from stream_skel.pipeline.stage import Stage, Stretch
from stream_skel.storage import Document


class Rates(Stage):
    name = "rates"

    def process(self, stretch: Stretch) -> None:
        stretch.surges = ()

    def to_state(self) -> Document:
        return {}

    def restore(self, state: Document, version: int) -> None:
        pass

    def migrate(self, source: Document, settings: Document) -> None:
        pass
