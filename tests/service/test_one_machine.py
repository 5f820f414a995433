"""`serve --input -`: the state in the model file, through stops, kills, answers and deploys."""

import contextlib
import json
import signal

import pandas as pd
import pytest

from scripts.trials.rig import pump_model, wait_for
from stream_skel import storage
from stream_skel.console.targets import ModelFile
from stream_skel.errors import SkelError
from stream_skel.pipeline import locking
from stream_skel.pipeline.commands import ListAlerts, MarkFault, Rename
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.local import client
from stream_skel.service.local.journal import MAX_BYTES, Journal, Message
from tests.service.helpers import command, failing, readings
from tests.service.one_machine import Given, lines_of

ANSWER = ("label", "status", "alerting", "source")


def write(process, text):
    process.popen.stdin.write(text.encode())
    process.popen.stdin.flush()


def as_lines(documents):
    return "".join(f"{json.dumps(document)}\n" for document in documents)


def test_sigterm_keeps_every_whole_row_that_was_written_and_decides_as_run_does(site, fleet, capfd):
    frame, file = pd.DataFrame(readings(300, pump="pump-1")), site.folder / "live.csv"
    frame.assign(n=range(300)).to_csv(file, index=False, sep=";", decimal=",")
    text = file.read_text()
    service = site.serve("--input", "-", "--carry", "n").wait_until_ready()
    write(service, f"{text}1;2;3;4;5;6;7;8;9\n{text.splitlines()[1][:20]}")
    assert service.end() == 0
    assert site.learnt() == {"pump-1": 300}
    assert [(d["offset"], "line 302" in d["error"]) for d in lines_of(site.dead)] == [(300, True)]
    assert command("run", file, "--model", fleet, "-q") == 0
    from_file = map(json.loads, capfd.readouterr().out.splitlines())
    decisions = [line for line in lines_of(service.log) if "novelty" in line]
    assert [[d[k] for k in ANSWER] for d in decisions] == [
        [d[k] for k in ANSWER] for d in from_file
    ]
    assert [(d["offset"], d["n"]) for d in decisions] == [(n, n) for n in range(300)]


def test_it_is_read_and_answered_while_it_runs_and_goes_on_after_a_kill(site, capfd):
    service = site.serve("--input", "-", "--snapshot-seconds", 3_600)
    write(service, as_lines(failing(200, pump="pump-0")))
    alert = service.wait_for(lambda: site.told("opened"), "an alert")[0]["id"]
    console = ModelFile(site.model)
    assert alert in [each.id for each in console.ask(ListAlerts(open=True)).alerts]
    assert console.caution() is None
    assert console.change(MarkFault(alert, "leak")).error is None
    assert command("alerts", "normal", "no-such-alert", "--model", site.model) == 1
    assert "no-such-alert" in capfd.readouterr().err
    write(service, as_lines(readings(30, pump="pump-1")))
    service.wait_for(lambda: service.metric("readings_total") == 230, "the decisions")
    service.end(signal.SIGKILL)
    assert "No service is running" in console.caution()
    assert command("alerts", "close", alert, "--model", site.model) == 0
    before = site.events.read_text()

    service = site.serve("--input", "-")
    write(service, as_lines(failing(200, pump="pump-2")))
    service.popen.stdin.close()
    assert service.end(None) == 0
    assert site.learnt() == {"pump-0": 200, "pump-1": 30, "pump-2": 200}
    assert site.events.read_text().startswith(before)
    assert [event["answer"] for event in site.told("answered")] == ["fault", "close"]


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (storage, "write"),
        (Journal, "set_note"),
        (Journal, "drop_messages"),
        (Journal, "drop_outputs"),
    ],
)
def test_a_crash_at_any_step_of_a_save_loses_nothing_and_repeats_no_event(
    site, monkeypatch, owner, step
):
    usual = getattr(owner, step)

    def crash(*arguments):
        usual(*arguments)
        if step != "set_note" or (arguments[1] == "checkpoint" and arguments[2]):
            raise OSError("crashed")

    with monkeypatch.context() as planted, pytest.raises(OSError, match="crashed"):
        planted.setattr(owner, step, crash)
        with site.serving(Given(failing(200, pump="pump-0"))):
            pass
    with Monitor.editing(site.model) as monitor:  # as a program that knows no journal may
        monitor.do(Rename("idle", "rest", source="pump-3"))
    with site.serving():
        pass
    assert site.learnt() == {"pump-0": 200}
    opened = [event["id"] for event in site.told("opened")]
    assert sorted(opened) == sorted(alert.id for alert in Monitor.load(site.model).alerts) != []
    assert not list(site.folder.glob(".*"))


def test_a_deploy_keeps_the_answers_and_reads_on_by_the_new_model(site, tmp_path, capfd):
    new = pump_model(tmp_path / "new.skel", sources=6)
    assert command("deploy", new, "--model", site.model) == 1
    with site.serving(Given(failing(200, pump="pump-0"))) as service:
        alert = wait_for(lambda: site.told("opened"), "an alert")[0]["id"]
        assert command("export", "--model", site.model, "-o", tmp_path / "backup.skel") == 0
        assert command("alerts", "fault", alert, "leak", "--model", site.model) == 0
        assert command("deploy", new, "--model", site.model) == 0
        assert "Named faults: leak." in capfd.readouterr().err
        assert Monitor.load(site.model).alert(alert).answer.name == "leak"
        assert command("sources", "retire", "pump-0", "--model", site.model) == 0
        assert command("deploy", new, "--model", site.model, "--forget-faults") == 0
        service.send(failing(200, pump="pump-0") + readings(5, pump="pump-5"))
    assert site.learnt() == {"pump-0": 200, "pump-5": 5}
    opened = [event["id"] for event in site.told("opened")]
    assert len(set(opened)) == len(opened) >= 2


def test_nothing_else_saves_over_a_served_file_and_the_service_over_no_other(
    site, pump, monkeypatch
):
    monkeypatch.setattr(locking, "PATIENCE_SECONDS", 0.01)
    with pytest.raises(SkelError, match="was replaced"), site.serving() as service:
        wait_for(lambda: service.running, "the start")
        assert client.send(site.model, Rename("idle", "rest", source="pump-0")).error is None
        with pytest.raises(SkelError, match="in use"):
            Monitor.load(pump).save(site.model)
        site.model.write_bytes(pump.read_bytes())
        service.send(readings(5, pump="pump-0"))
    with site.serving():
        pass
    assert site.learnt() == {None: 5}


def test_a_killed_save_leaves_nothing_once_another_has_been_made(site):
    for ending in ("part", "part.lock"):
        storage.beside(site.model, ending).write_bytes(b"half")
    Monitor.load(site.model).save(site.model)
    assert [path.name for path in site.folder.iterdir()] == [site.model.name]


def test_a_backlog_of_large_messages_is_read_a_part_at_a_time(site):
    with contextlib.closing(Journal(site.model)) as journal:
        for _ in range(3):
            journal.add_messages([Message(bytes(MAX_BYTES // 2), 0)])
        assert [[m.offset for m in journal.messages(n, 100)] for n in (0, 2)] == [[0, 1], [2]]


def test_a_damaged_journal_is_named(site):
    site.model.with_suffix(".skel.journal").write_bytes(b"junk" * 100)
    with pytest.raises(SkelError, match="journal cannot be used"), site.serving():
        pass


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([], "--input -, --mqtt or --brokers"),
        (["--input", "-", "--mqtt", "mqtt://127.0.0.1"], "not both"),
        (["--mqtt", "mqtt://127.0.0.1"], "--topic"),
        (["--input", "-", "--shadow", "next"], "for Kafka"),
        (["--brokers", "127.0.0.1:1", "--events", "e"], "go to topics"),
    ],
)
def test_options_that_do_not_go_together_get_one_line(words, said, capfd):
    assert command("serve", "--model", "m.skel", *words) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert said in line
