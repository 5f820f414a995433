"""Applies the commands topic to a worker's partitions: each command once in each."""

import functools

from kafka import TopicPartition

from stream_skel.kafka import chunking, outputs, receipts
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.homes import hashed_home
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.snapshots import Origin
from stream_skel.pipeline.commands import Command, Rebaseline, Result, ShowAlert, Teach, combine
from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.service import deploying
from stream_skel.service.commands import Deploy, Envelope, Forwarded, Received
from stream_skel.service.dead_letters import ERROR_CHARACTERS

_REPLACED_MODELS = 50
"""How many replaced models a snapshot remembers. One of them as --model gets only a warning."""


def apply_waiting(assignment: Assignment, end: int) -> None:
    """Apply the commands before the offset `end`, in each partition that has yet to."""
    client, place = assignment.client, TopicPartition(assignment.topics.commands, 0)
    partitions = list(assignment.active.values())
    for partition in partitions:
        if partition.commands > end and partition.commands > client.high_water(place):
            partition.commands = 0  # the topic was deleted and made again
    start = min((partition.commands for partition in partitions), default=end)
    is_saved = False
    for received in chunking.receive(client, place, start, end):
        only_teaches = _only_teaches(received)
        if not (is_saved or only_teaches):
            # A replay reads no commands, so none may start before this one.
            assignment.save([partition for partition in partitions if partition.commands < end])
            is_saved = True
        _give_a_home(assignment, received)
        for partition in partitions:
            if partition.commands <= received.offset:
                partition.commands, partition.needs_head = received.offset + 1, True
                apply = functools.partial(_apply, assignment, partition)
                result = assignment.loop.carry_out(received, partition.monitor, apply)
                _publish(assignment, partition, received, result, only_teaches)
                assignment.commit_if_full()
        assignment.take_seed_sources()
        assignment.commit_if_full()
        assignment.loop.metrics.beat()
    for partition in partitions:
        partition.commands = max(partition.commands, end)


def _only_teaches(received: Received) -> bool:
    """Labels send many such. The monitor knows which few parts a replay would then get wrong."""
    command = received.envelope and received.envelope.command
    return isinstance(command, Forwarded) and all(type(c) is Teach for c in command.commands)


def _give_a_home(assignment: Assignment, received: Received) -> None:
    """A command may concern a source that has sent nothing: one of the seed's, or a new one."""
    homes, command = assignment.homes, received.envelope and received.envelope.command
    if not command or not any(partition.by for partition in assignment.active.values()):
        return
    homes.catch_up()
    assignment.take_seed_sources()
    preferred = {}
    seeded = any(p.seed and command.source in p.seed.sources for p in assignment.active.values())
    if command.source and (seeded or (isinstance(command, Rebaseline) and command.readings)):
        preferred[command.source] = hashed_home(command.source, assignment.servable)
    elif (alert := getattr(command, "id", None)) and (unheard := assignment.unheard()):
        preferred = {
            each.source: 0 for each in unheard.apply(ShowAlert(alert)).alerts if each.source
        }
    homes.claim(preferred, assignment.servable)
    assignment.take_seed_sources()


def _publish(
    assignment: Assignment,
    partition: Partition,
    received: Received,
    result: Result,
    only_teaches: bool,
) -> None:
    """Put in the outbox the events, the receipt, and what the other partitions must get."""
    topics, forward = assignment.topics, result.forward
    partition.unsaved.make_urgent(
        partition.monitor.fleet.take_changed() | partition.monitor.fleet.take_urgent()
    )
    if forward:  # for whichever model they have by then, or a deploy would come between
        envelope = Envelope(received.id + receipts.FORWARDED, Forwarded([*forward]))
        chunks = chunking.chunks(envelope.id, envelope.encode(), received.offset)
        assignment.outbox.add(topics.commands, 0, chunks)
    error = result.error and result.error[:ERROR_CHARACTERS]
    receipt = receipts.Receipt(
        received.id, partition.number, result.concerned, error, bool(forward)
    )
    headers = [(receipts.ID_HEADER, received.id.encode())]
    told = [*outputs.events(result.events, headers)]
    if error or received.id.endswith(receipts.FORWARDED) or not only_teaches:
        told.append((None, encode(receipt), headers))  # nobody waits for what readings taught
    assignment.outbox.add(topics.events, partition.number, told)


def _apply(assignment: Assignment, partition: Partition, command: Command) -> Result:
    if isinstance(command, Deploy):
        return _deploy(assignment, partition, command)
    if isinstance(command, Forwarded):
        results = [_apply(assignment, partition, each) for each in command.commands]
        return combine(results or [Result()])
    if command.source and command.source != SHARED and partition.by:
        # The first partition says that there is no such source.
        home = assignment.homes.get(command.source) or 0
        if home != partition.number:
            return Result(concerned=False)
    return partition.monitor.apply(command)


def _deploy(assignment: Assignment, partition: Partition, command: Deploy) -> Result:
    homes, number, old = assignment.homes, partition.number, partition.monitor

    def lives_here(source: str) -> bool:
        return homes.get(source) == number

    seed = assignment.origins.deployed_by(command, partition.commands - 1)
    monitor = seed.start(number, lives_here)
    for name in filter(lives_here, seed.sources):
        monitor.fleet.put(name, seed.part(part_key(name)))
    result = deploying.hand_over(old, monitor, command, f"partition {number}")
    replaced = (*partition.origin.replaced, old.settings.fingerprint)[-_REPLACED_MODELS:]
    partitions = partition.origin.partitions
    partition.origin = Origin(seed.digest, partitions, partition.commands, True, replaced)
    partition.monitor, partition.seed = monitor, seed
    assignment.outbox.add(partition.topics.state, number, partition.unsaved.clear())
    partition.unsaved.make_urgent(monitor.fleet.part_keys())
    assignment.add(partition)
    return result
