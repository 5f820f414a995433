"""Snapshots that every later release must restore. To keep one of a new format:

python -m tests.service.kept_snapshot BROKERS
"""

import gzip
import sys
import tempfile
from pathlib import Path

import msgspec

from scripts.trials.rig import Rig, pump_model
from stream_skel.storage import FORMAT_VERSION
from tests.service.helpers import as_messages, readings, working

FOLDER = Path(__file__).parent / "snapshots"
SAVED, COMMITTED, ALL = 1_000, 1_010, 1_500


def write(rig, folder):
    """A leaking pump's snapshot, its readings, its offset, and the decisions that come next."""
    messages = as_messages(readings(ALL, leaks=True, pump="pump-0"))
    rig.publish(messages[:SAVED])
    with working(rig) as worker:
        rig.drain(worker)
    with working(rig) as worker:
        rig.publish(messages[SAVED:COMMITTED])
        rig.drain(worker)
        offset = rig.reader.committed(rig.places(rig.topics.readings)[0])
        state = rig.read(rig.topics.state)
        rig.publish(messages[COMMITTED:])
        rig.drain(worker)
    kept = {
        "group": rig.topics.group,
        "model": rig.model.read_bytes(),
        "state": [(record.key, record.value) for record in state],
        "state offsets": [record.offset for record in state],
        "readings": [value for *_, value in messages],
        "offset": [offset.offset, offset.metadata],
        "decisions": [record.value for record in rig.read(rig.topics.decisions)[COMMITTED:]],
    }
    path = folder / f"format-{FORMAT_VERSION}.msgpack.gz"
    path.write_bytes(gzip.compress(msgspec.msgpack.encode(kept), mtime=0))
    return path


def read(path):
    return msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = pump_model(Path(scratch, "model"), sources=1)
        with Rig(sys.argv[1], Path(scratch), model) as made:
            print(write(made, FOLDER))
