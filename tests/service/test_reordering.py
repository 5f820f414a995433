"""The order in which a partition takes the readings that were moved to it."""

from stream_skel.kafka import reordering
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.moved import Consumed, Entry, MovedBatch, MovedRecord
from stream_skel.kafka.reordering import Reorderer

LATENESS = 3


def arrive(reorderer, now, times, source="a"):
    parcels = [MovedRecord(ReadingRecord(0, 0, 0, None, b""), source=source, time=t) for t in times]
    reorderer.add([Entry(reorderer.position, MovedBatch(parcels))], reorderer.position + 1, now)


def take(reorderer, now):
    due = reorderer.due(reorderer.position, now)
    reorderer.remove(each.place for each in due)
    return [each.item.time for each in due]


def test_a_reading_waits_for_as_long_as_earlier_ones_of_its_source_keep_coming():
    reorderer = Reorderer(0, 0, LATENESS)
    arrive(reorderer, 0, [2, 4, 6, 8])
    arrive(reorderer, 0, [100], "another")
    assert take(reorderer, 2) == []
    arrive(reorderer, 2, [1, 3])
    assert take(reorderer, 4) == [100]
    arrive(reorderer, 4, [5, 7])
    assert (take(reorderer, 6), reorderer.oldest) == ([1, 2, 3, 4], 0)
    assert (take(reorderer, 7), reorderer.oldest) == ([5, 6, 7, 8], 4)


def test_a_time_far_in_the_future_waits_only_so_long_and_holds_up_no_other():
    reorderer, taken = Reorderer(0, 0, LATENESS), []
    arrive(reorderer, 0, [10**15])
    for now in range(reordering.LONGEST_WAIT * LATENESS + 1):
        arrive(reorderer, now, [now])
        taken += take(reorderer, now)
    assert taken == [*range(now - LATENESS + 1), 10**15]


def test_nothing_waits_once_the_room_is_used_up(monkeypatch):
    monkeypatch.setattr(reordering, "MAX_WAITING_BYTES", 1_000)
    reorderer = Reorderer(0, 0, LATENESS)
    arrive(reorderer, 0, [3, 1, 2])
    assert take(reorderer, 0) == [1, 2, 3]


def test_a_new_owner_takes_nothing_until_it_has_read_what_the_last_one_took():
    reorderer = Reorderer(0, 2, LATENESS)
    arrive(reorderer, 0, [1, 2, 3])
    assert take(reorderer, 10) == []
    reorderer.add([Entry(1, Consumed(0, 0, [(0, 0), (0, 2)], 2))], 2, 10)
    assert take(reorderer, 10) == [2]
