"""Run a stream-skel command with faults planted in it, for the fault trials.

    python -m scripts.trials.saboteur before:flush:raise,after:chunk:kill serve ...

Each fault is WHEN:STEP:WHAT. They strike in turn, each after the worker has committed decisions
since the one before. Other steps than a commit's strike at once: `decode_parts` and `replay` in a
restore, `hand_over` in a deploy, `receipt` as a command's result is sent, and
`applied` once its effect is committed.
"""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from kafka import KafkaProducer, errors

from stream_skel import cli
from stream_skel.kafka import snapshots
from stream_skel.kafka.loading import Replay
from stream_skel.kafka.partition import Partition
from stream_skel.service import deploying
from stream_skel.service.loop import Loop

COMMIT_STEPS = (
    "begin_transaction",
    "send",
    "chunk",
    "flush",
    "send_offsets_to_transaction",
    "commit_transaction",
)
"""`chunk` is the sending of a snapshot's first message."""
STRUCK = "Sabotage"


def _raise() -> None:
    raise errors.KafkaError("planted")


_STRIKES: dict[str, Callable[[], object]] = {
    "raise": _raise,
    "hang": lambda: threading.Event().wait(),
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    # To this thread: sent to the process, it lets the commit go on until the main thread runs.
    "freeze": lambda: signal.raise_signal(signal.SIGSTOP),
}


class _Plan:
    def __init__(self, faults: str) -> None:
        self._faults = [tuple(fault.split(":")) for fault in faults.split(",")]
        self._armed = False

    def _reach(self, when: str, steps: set[str]) -> None:
        if not self._faults:
            return
        moment, step, what = self._faults[0]
        if moment == when and step in steps and (self._armed or step not in COMMIT_STEPS):
            self._armed = False
            line = {"message": STRUCK, "fault": ":".join(self._faults.pop(0))}
            os.write(2, f"{json.dumps(line)}\n".encode())
            _STRIKES[what]()

    def plant(self, owner: Any, name: str) -> None:
        usual = getattr(owner, name)

        def step(*args: Any, **kwargs: Any) -> Any:
            steps = {name}
            if name == "run":
                steps.add("replay")  # in case there is nothing to replay
            if name == "send" and args[1].endswith(".state"):
                steps.add("chunk")
            if name == "send" and (args[2] or b"").startswith(b'{"event":"result"'):
                steps.add("receipt")
            if name == "committed" and args[0].events:
                steps.add("applied")
            if name == "committed" and args[0]._outcomes:
                self._armed = True
            if name in ("send", "flush") and threading.current_thread() is threading.main_thread():
                steps = set()  # this is outside any commit
            self._reach("before", steps)
            result = usual(*args, **kwargs)
            self._reach("after", steps)
            return result

        setattr(owner, name, step)


def main() -> int:
    plan = _Plan(sys.argv[1])
    for name in set(COMMIT_STEPS) - {"chunk"}:
        plan.plant(KafkaProducer, name)
    plan.plant(snapshots, "decode_parts")
    plan.plant(Partition, "replay")
    plan.plant(Replay, "run")
    plan.plant(deploying, "hand_over")
    plan.plant(Loop, "committed")
    return cli.main(sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
