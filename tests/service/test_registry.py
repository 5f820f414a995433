"""Avro from confluent-kafka's serializer, while its registry comes and goes."""

import json

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from stream_skel.readings.registry import Registry
from stream_skel.service.messages import Fields
from stream_skel.simulation import FEATURES
from tests.readings.registry_server import registry_server
from tests.service.helpers import as_messages, command, readings, working


@pytest.mark.usefixtures("long_replays")
def test_a_registry_that_is_down_delays_its_readings_and_no_others(rigs, fleet, tmp_path, caplog):
    fields = [{"name": name, "type": "double"} for name in FEATURES]
    schema = json.dumps({"type": "record", "name": "Reading", "fields": fields})
    rig = rigs(fleet, 2)
    context = SerializationContext(rig.topics.readings, MessageField.VALUE)
    with registry_server() as server:
        client = SchemaRegistryClient({"url": server.url})
        conf = {"subject.name.strategy": lambda *_: "readings-value"}
        serialize = AvroSerializer(client, schema, conf=conf)
        avro = [serialize(reading, context) for reading in readings(20)]
        server.failure = (503, {})
        with working(rig, fields=Fields(registry=True), registry=Registry(server.url)) as worker:
            rig.publish(as_messages(avro, 0, b"pump-0") + as_messages(readings(5), 1, b"pump-1"))
            worker.wait_for(lambda: "Readings wait" in caplog.text, "the warning")
            worker.wait_for(lambda: worker.metric("readings_total") == 5, "the other partition")
            worker.wait_for(lambda: worker.metric("consumer_lag_messages") == 20, "the lag")
            worker.wait_for(lambda: not worker.metrics.ready, "/readyz to tell of the wait")
            server.failure = None
            rig.drain(worker)
            rig.publish(as_messages(avro, 1, b"pump-0"))  # to be moved, and then replayed
            rig.drain(worker)
            export = ["export", *rig.address, "-o", tmp_path / "now.skel"]
            assert command(*export) == 1
            assert command(*export, "--schema-registry", server.url) == 0
    sources = [decision["source"] for decision in rig.values(rig.topics.decisions)]
    assert (sources.count("pump-0"), len(sources), rig.read(rig.topics.dead)) == (40, 45, [])
