"""Write a snapshot in today's format, which every later release must restore.

    python -m tests.service.kept_snapshot

Run it once for each new format, and commit the file.
"""

import gzip
import tempfile
from pathlib import Path

import msgspec

from scripts.trials.rig import pump_model
from stream_skel.kafka.snapshots import HEAD_KEY
from stream_skel.storage import FORMAT_VERSION
from tests.service.helpers import as_messages, fresh, outbox, readings, records

FOLDER = Path(__file__).parent / "snapshots"
SAVED, COMMITTED, ALL = 1_000, 1_010, 1_500


def write(folder):
    """A leaking pump's snapshot, its readings, its offset, and the decisions that come next."""
    with tempfile.TemporaryDirectory() as scratch:
        model = pump_model(Path(scratch, "model"), sources=1)
        partition, seed = fresh(model), model.read_bytes()
    values = [value for *_, value in as_messages(readings(ALL, leaks=True, pump="pump-0"))]
    messages = records((None, value) for value in values)
    before, after = outbox(), outbox()

    def decide(start, end, out):
        for group in partition.unpack(messages[start:end]):
            partition.decide(group, "all", out)

    decide(0, SAVED, before)
    partition.snapshot(before, 0)
    state = [(key, value) for key, value, _ in before.messages[partition.topics.state, 0]]
    assert state[-1][0] == HEAD_KEY
    decide(SAVED, COMMITTED, before)
    offset = partition.offset({(partition.topics.state, 0): len(state) - 1})
    decide(COMMITTED, ALL, after)
    kept = {
        "group": partition.topics.group,
        "model": seed,
        "state": state,
        "readings": values,
        "offset": [offset.offset, offset.metadata],
        "decisions": [value for _, value, _ in after.messages[partition.topics.decisions, 0]],
    }
    folder.mkdir(exist_ok=True)
    path = folder / f"format-{FORMAT_VERSION}.msgpack.gz"
    path.write_bytes(gzip.compress(msgspec.msgpack.encode(kept), mtime=0))
    return path


def read(path):
    return msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))


if __name__ == "__main__":
    print(write(FOLDER))
