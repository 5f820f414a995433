"""What the engineer knows, and incidents, across the partitions of a running service."""

import json

from scripts.trials.rig import START, pump_model
from stream_skel.readings import times
from stream_skel.service.webhook.receiver import Receiver
from tests.service.helpers import as_messages, command, failing, readings, told, working
from tests.service.one_machine import webhook


def test_changes_reach_every_partition_and_an_incident_pages_and_is_answered_once(
    rigs, tmp_path, capfd
):
    rig, sent = rigs(pump_model(tmp_path / "timed.skel", sources=2, timed=True), 2), 0

    def ask(*words):
        capfd.readouterr()
        assert command(*words, *rig.address, "--json", "--timeout", 120) == 0
        return json.loads(capfd.readouterr().out)

    def send(make, count):
        """Each pump's next readings, on a partition of its own. Gives the last decisions."""
        nonlocal sent
        for n in (0, 1):
            timed = enumerate(make(count, seed=n, pump=f"pump-{n}"), START + sent)
            rig.publish(as_messages([each | {"time": time} for time, each in timed], n, b"k"))
        sent += count
        rig.drain(worker)
        last = {decision["source"]: decision for decision in rig.values(rig.topics.decisions)}
        return last["pump-0"], last["pump-1"]

    start, stop = (times.iso((START + second) * times.SECOND) for second in (0, 3_600))
    with (
        webhook() as hook,
        working(rig, explain=True, receiver=Receiver(hook.url, None, "http://console")) as worker,
    ):
        assert [decision["partition"] for decision in send(readings, 20)] == [0, 1]
        ask("sensors", "set", "--direction", "flow=up", "--limits", "flow=-7:")
        assert [each["sensors"]["flow"]["low"] for each in send(readings, 5)] == [-7, -7]
        assert {"sensor": "flow", "direction": "up"}.items() <= ask("sensors", "list")[0].items()

        ask("silences", "add", "--from", start, "--to", stop, "--source", "pump-1")
        assert [each.get("silenced") for each in send(readings, 5)] == [None, True]
        ask("silences", "add", "--from", start, "--to", stop)
        assert [each.get("silenced") for each in send(failing, 30)] == [True, True]
        for silence in ask("silences", "list"):
            ask("silences", "cancel", silence["id"])
        assert not told(rig, "opened") and not ask("silences", "list")

        assert [each["alerting"] for each in send(failing, 40)] == [True, True]
        alerts = ask("alerts", "list")
        assert len(alerts) == 2 and len({alert["incident"] for alert in alerts}) == 1
        ask("alerts", "fault", alerts[0]["id"], "power cut")
        assert [alert["label"] for alert in ask("alerts", "list")] == ["power cut"] * 2
        assert sorted(event["id"] for event in told(rig, "answered")) == sorted(
            alert["id"] for alert in alerts
        )
        ask("alerts", "close", alerts[1]["id"])
        worker.wait_for(lambda: hook.posts and b'"resolved"' in hook.posts[-1][2], "the last page")
    stages = [page["event"] for page in hook.pages(2)]
    assert [stage for stage in stages if stage != "escalated"] == ["opened", "resolved"]
