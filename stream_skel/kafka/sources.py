"""Gives a partition each source of the seed, once that source has its home there."""

import logging

from stream_skel.kafka import outputs
from stream_skel.kafka.homes import Homes
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.seeds import SEED_PART
from stream_skel.kafka.transactions import Outbox
from stream_skel.pipeline.commands import Retire, signed
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event

log = logging.getLogger(__name__)


class SeedSources:
    """For one partition and one seed."""

    def __init__(self, partition: Partition, homes: Homes) -> None:
        assert partition.seed is not None
        self._partition, self._seed, self._homes = partition, partition.seed, homes
        met = {*partition.unsaved, *partition.monitor.part_keys()}
        self._unmet = dict.fromkeys(s for s in sorted(self._seed.sources) if part_key(s) not in met)
        """The seed's sources that may yet turn out to live here."""
        self._homes_seen = -1
        keeps_seed = partition.number == 0 and partition.by
        self._seed_parts_to_save = [SEED_PART + key for key in self._seed.parts if keeps_seed]
        self._seed_parts_to_save.reverse()
        self._homeless: Monitor | None = None

    def step(self) -> bool:
        """Take what is due from the seed, up to a commit's worth. Gives whether more is due."""
        partition, unsaved = self._partition, self._partition.unsaved
        while self._seed_parts_to_save and not unsaved.fills_a_commit:
            if (name := self._seed_parts_to_save.pop()) not in unsaved:
                unsaved.make_urgent([name])
        if self._homes_seen != self._homes.position:
            for source in list(self._unmet):
                home = self._homes.get(source)
                if home is None or (home == partition.number and unsaved.fills_a_commit):
                    continue
                if home == partition.number:
                    self._adopt(source)
                del self._unmet[source]
                if self._homeless is not None:
                    self._homeless.put_part(part_key(source), None)
            if not unsaved.fills_a_commit:
                self._homes_seen = self._homes.position
        return bool(self._seed_parts_to_save) or self._homes_seen != self._homes.position

    def _adopt(self, source: str) -> None:
        monitor, key = self._partition.monitor, part_key(source)
        part: bytes | None = self._seed.parts[key]
        if monitor.settings.sensors != self._seed.settings.sensors:
            part = self._seed.only([source], monitor.settings.schema).part(key)
        monitor.put_part(key, part)
        self._partition.note_changes([])

    def homeless(self) -> Monitor | None:
        """The seed's sources that have sent nothing. The first partition answers for them."""
        if self._partition.number == 0 and self._unmet and self._homeless is None:
            self._homeless = self._seed.only(self._unmet, self._seed.settings.schema)
        return self._homeless if self._unmet else None

    def retire_duplicates(self, outbox: Outbox) -> list[Event]:
        """End the second models that format 1 made of a source that changed partition."""
        partition, told = self._partition, []
        for source in partition.sources():
            if (home := self._homes.get(source)) not in (None, partition.number):
                result = partition.monitor.apply(signed(Retire(source=source)))
                told += [event for event in result.events if event.kind != "retired"]
                facts = {"source": source, "partition": partition.number, "kept_in": home}
                log.warning("Dropped a source's second model", extra=facts)
        partition.note_changes([])
        outbox.add(partition.topics.events, partition.number, outputs.events(told))
        return told
