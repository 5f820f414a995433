"""`serve --mqtt`, against a real Mosquitto."""

import json
import signal

import pytest
from paho.mqtt import publish

from scripts.local.mosquitto import Mosquitto
from scripts.trials.rig import wait_for
from stream_skel.errors import SkelError
from stream_skel.readings import Schema
from stream_skel.readings.schema import LongForm
from stream_skel.service.local import mqtt_topics
from stream_skel.service.local.journal import MAX_BYTES
from stream_skel.service.local.mqtt import Mqtt, tls_context
from tests.service.helpers import readings
from tests.service.one_machine import lines_of

PASSWORD = "s3cret/with@signs"


@pytest.fixture
def mosquitto(mqtt_tools, tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("mosquitto"), {"skel": PASSWORD}) as broker:
        yield broker


def send(broker, topic, documents):
    """Until the broker has acknowledged them all."""
    messages = [(topic, json.dumps(document), 1, False) for document in documents]
    publish.multiple(messages, "127.0.0.1", broker.port)


def test_no_reading_is_lost_through_a_kill_a_stop_and_a_restart_of_the_broker(site, mosquitto):
    address = f"mqtts://skel:{PASSWORD}@127.0.0.1:{mosquitto.secure_port}"
    options = ["--mqtt", address, "--topic", "plant/+/data", "--carry", "n", "--log-level", "debug"]
    options += ["--mqtt-cafile", mosquitto.certificate]
    stream = [reading | {"n": n} for n, reading in enumerate(readings(2_400))]

    def decided():
        logs = (lines_of(process.log) for process in site.processes)
        return {
            line["n"]
            for lines in logs
            for line in lines
            if line.get("source") == "pump-2" and "n" in line
        }

    service = site.serve(*options).wait_until_ready()
    service.popen.send_signal(signal.SIGSTOP)
    send(mosquitto, "plant/pump-2/data", stream[:1_500])  # more than the broker's own queue
    service.popen.send_signal(signal.SIGCONT)
    service.wait_for(lambda: len(decided()) == 1_500, "the burst")
    send(mosquitto, "plant/pump-2/data", stream[1_500:1_800])
    service.end(signal.SIGKILL)
    send(mosquitto, "plant/pump-2/data", stream[1_800:2_100])
    service = site.serve(*options).wait_until_ready()
    mosquitto.stop()
    service.wait_for(lambda: service.get("/readyz")[0] == 503, "unreadiness")
    mosquitto.start()
    send(mosquitto, "plant/pump-2/data", stream[2_100:])
    service.wait_for(lambda: len(decided()) == len(stream), "the rest")
    assert service.end() == 0
    assert site.learnt()["pump-2"] >= len(stream)
    assert not any("s3cret" in process.log.read_text() for process in site.processes)


def test_a_client_certificate_logs_in_and_a_new_filter_replaces_the_old(site, mosquitto):
    files = map(str, (mosquitto.certificate, mosquitto.certificate, mosquitto.key))
    address, tls = f"mqtts://127.0.0.1:{mosquitto.certified_port}", tls_context(*files)
    for turn, wanted in enumerate(["old/#", "new/#"], 1):
        with site.serving(Mqtt(address, wanted, tls=tls), snapshot_seconds=0.01) as service:
            wait_for(lambda: service.connected, "the subscription")
            send(mosquitto, "old/pump-0", readings(3))
            send(mosquitto, "new/pump-1", readings(2))
            wait_for(lambda turn=turn: sum(site.learnt().values()) >= 1 + 2 * turn, "the readings")
    assert site.learnt() == {"pump-0": 3, "pump-1": 2}


@pytest.mark.parametrize(("trusted", "said"), [(True, "Not authorized"), (False, "VERIFY_FAILED")])
def test_a_failed_login_is_named_but_not_shown(site, mosquitto, caplog, trusted, said):
    tls = tls_context(str(mosquitto.certificate) if trusted else None, None, None)
    source = Mqtt(f"mqtts://skel@127.0.0.1:{mosquitto.secure_port}", "#", "wrong-s3cret", tls)
    with site.serving(source):
        wait_for(lambda: said in caplog.text, "the warning")
    assert "s3cret" not in caplog.text and not source.connected


@pytest.mark.parametrize(
    ("address", "wanted"),
    [
        ("http://u:s3cret@127.0.0.1", "t"),
        ("mqtt://u:s3cret", "t"),
        ("mqtt://u:s3cret@a..b", "t"),
        ("mqtt://u:s3cret@127.0.0.1/topic", "t"),
        ("mqtt://u:s3cret@127.0.0.1:70000", "t"),
        ("mqtt://127.0.0.1", "a/#/b"),
        ("mqtt://127.0.0.1", "a+"),
    ],
)
def test_a_wrong_address_or_filter_is_refused_without_the_secret(address, wanted):
    with pytest.raises(SkelError, match=r"--mqtt takes|not an MQTT filter") as refusal:
        Mqtt(address, wanted)
    assert "s3cret" not in str(refusal.value)


def test_a_huge_message_is_refused_unread_and_a_shared_filter_names_the_source(site, mosquitto):
    source = Mqtt(f"mqtt://127.0.0.1:{mosquitto.port}", "$share/skel/plant/+/data")
    with site.serving(source, snapshot_seconds=0.01):
        wait_for(lambda: source.connected, "the subscription")
        huge = readings(1)[0] | {"note": "x" * MAX_BYTES}
        send(mosquitto, "plant/pump-1/data", [huge, *readings(2)])
        wait_for(lambda: sum(site.learnt().values()) >= 2, "the readings")
    assert site.learnt() == {"pump-1": 2}
    assert [(d["reason"], d["cut"]) for d in lines_of(site.dead)] == [("too_large", True)]


def test_a_topic_names_the_parts_of_a_compound_source_and_the_tag_of_a_bare_number():
    schema = Schema(sensors=("flow",), by=("site", "pump"), long_form=LongForm(("tag",), "value"))
    message = mqtt_topics.message("plant/+/#", "plant/north/7/flow", b" 4e1\n", 0, schema)
    assert json.loads(message.value) == {"tag": "flow", "value": 40}
    assert dict(message.headers) == {"topic": b"plant/north/7/flow", "site": b"north", "pump": b"7"}
