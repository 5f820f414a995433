"""Seeded mutations of messages and snapshots, with no broker."""

import json
import random
import re

import pytest

from stream_skel import storage
from stream_skel.errors import ModelFileError
from stream_skel.kafka import snapshots
from stream_skel.kafka.decoding import Decoder, RefusedError
from stream_skel.kafka.ledger import Ledger
from stream_skel.kafka.messages import Fields
from stream_skel.simulation import FEATURES
from tests.service.helpers import TOPICS, fresh, outbox, readings, records

TOKENS = [
    *b'NaN -NaN -Infinity null true " \\ \\ud800 [ ] { } , : [[]] {} ""'.split(),
    *(b"1e999", b"-0", b"1e100", b"1e-999"),
    *(b"9" * 400, b"9" * 5_000, b"\xff", "é".encode(), b'"flow"', b'"new-1"', b"%d" % 2**64),
]


def mutants(count):
    dice, sound = random.Random(0), readings(300, leaks=True, pump="pump-1", mode="idle", note="n")
    for _ in range(count):
        text = json.dumps(dice.choice([dice.choice(sound), dice.sample(sound, 3)])).encode()
        values = [match.span(1) for match in re.finditer(rb': ("[^"]*"|[\d.]+)', text)]
        at = dice.randrange(len(text))
        start, end = dice.choice([dice.choice(values), (at, at + dice.randrange(4))])
        yield text[:start] + dice.choice(TOKENS) + text[end:]


def test_every_message_is_answered_alike_however_the_polls_fall(fleet):
    messages, found = records((None, value) for value in mutants(1_500)), []
    for size in (1, 7, 1_500):
        partition, out = fresh(fleet), outbox()
        for start in range(0, len(messages), size):
            for group in partition.unpack(messages[start : start + size]):
                partition.decide(group, "all", out)
        found.append((out.messages, partition.pipeline.parts()))
    assert found[0] == found[1] == found[2]
    answers = [
        json.loads(value)
        for topic in (TOPICS.decisions, TOPICS.dead)
        for _, value, _ in out.messages[topic, 0]
    ]
    answered = [a for answer in answers for a in (answer if isinstance(answer, list) else [answer])]
    places = [(a["offset"], a["index"] or 0) for a in answered]
    assert len(set(places)) == len(places)
    assert {offset for offset, _ in places} == set(range(1_500))


def test_the_typed_decoder_agrees_with_the_general_one():
    typed, general = Decoder(FEATURES, ("pump",), ()), Decoder(FEATURES, ("pump",), ())
    general._typed, compared = False, 0
    for value in mutants(3_000):
        refusals = {}, {}
        try:
            expected = general.decode(value, refusals[0], 0)
        except RefusedError:
            continue
        assert repr(typed.decode(value, refusals[1], 0)) == repr(expected)
        assert refusals[0] == refusals[1]
        compared += 1
    assert compared > 500


def test_a_damaged_snapshot_is_refused_or_else_gives_the_same_parts(fleet):
    partition, out, dice = fresh(fleet), outbox(), random.Random(0)
    partition.snapshot(out, 0)
    sound, refused = [message[:2] for message in out.messages[TOPICS.state, 0]], 0
    for _ in range(300):
        pairs, n = list(sound), dice.randrange(len(sound))
        key, value = pairs[n]
        at = dice.randrange(len(value))
        pairs[n : n + 1] = dice.choice(
            [
                [],
                [(key, value)] * 2,
                [(key, None)],
                [(key, value[:at])],
                [(key, value[:at] + dice.choice(TOKENS) + value[at + 1 :])],
                [(dice.choice([None, b"0/", b"1/settings", b"0/\xff"]), value)],
            ]
        )
        *chunks, last = records(pairs)
        try:
            parts = snapshots.decode_parts(chunks, snapshots.decode_head(last))
        except ModelFileError:
            refused += 1
        else:
            assert {part.name: part.data for part, _ in parts} == partition.pipeline.parts()
    assert refused > 150


@pytest.mark.parametrize("field", ["first", "position", "replay", "commands"])
@pytest.mark.parametrize("value", [-1, 2**63, None, "0"])
def test_a_head_with_a_sound_checksum_and_an_impossible_offset_is_refused(field, value):
    _, head, _ = snapshots.encode_head(snapshots.Head("g", "m", Fields(), 0, 0, 0, 0, 0))
    altered = storage.encode(storage.decode(head, "") | {field: value})
    with pytest.raises(ModelFileError, match=field):
        snapshots.decode_head(records([(snapshots.HEAD_KEY, altered)])[0])


def test_a_restore_never_has_to_read_far_back_for_a_part_that_does_not_change():
    ledger, log = Ledger({}), []

    def part(name):
        return snapshots.Part(name, 0, bytes(400_000))

    ledger.hurry(["still", "busy"])
    for _ in range(300):
        log += ledger.write(part, len(log), 60)
        ledger.hurry(["busy"])
        assert len(log) - ledger.first < 60
    assert sum(key == b"0/still" for key, *_ in log) < 10
