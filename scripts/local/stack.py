"""Run Kafka, the service, its console, a feeder, Prometheus and Alertmanager, without Docker.

    python -m scripts.local.stack [--quiet] [--rate 100]

The readings are those of three simulated pumps, and all is on loopback. Tests import `Stack`.
"""

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from scripts.local import broker
from stream_skel import simulation

SETTINGS = Path(__file__).parents[2] / "deploy" / "prometheus"
STREAM_SKEL = [sys.executable, "-m", "stream_skel"]
WAIT_SECONDS = 180
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def alertmanager_program() -> str | None:
    return shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")


def missing_tools() -> str | None:
    """What to install before Prometheus and Alertmanager can start, or None."""
    if alertmanager_program() and all(map(shutil.which, ["prometheus", "promtool", "amtool"])):
        return None
    return (
        "Prometheus, Alertmanager or their tools are missing. On Debian or Ubuntu: "
        "apt install prometheus prometheus-alertmanager."
    )


def get(url: str) -> bytes:
    with _DIRECT.open(url, timeout=60) as response:
        return bytes(response.read())


class Stack(ExitStack):
    """Processes around a broker, with their logs in `folder`. They end with the context."""

    def __init__(self, folder: Path, brokers: str) -> None:
        super().__init__()
        self.folder, self.brokers = folder, brokers
        self.model = folder / "pumps.skel"
        self.workers: dict[str, str] = {}
        self.prometheus = f"127.0.0.1:{broker.free_port()}"
        self.alertmanager = f"127.0.0.1:{broker.free_port()}"
        self.console = f"127.0.0.1:{broker.free_port()}"
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def _start(self, name: str, command: list[Any], **streams: Any) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(command, **{"stdout": log, "stderr": log, **streams})
        self.enter_context(process)
        self.callback(process.kill)  # the data is thrown away, so nothing needs a clean stop
        self._processes[name] = process
        return process

    def check(self) -> None:
        """Raise if a process has failed."""
        for name, process in self._processes.items():
            if process.poll():
                log = (self.folder / f"{name}.log").read_text()
                raise RuntimeError(f"{name} has stopped. Its log ends:\n{log[-3000:]}")

    def wait(self, what: str, condition: Callable[[], Any]) -> Any:
        """The first true value of `condition`, which may meet servers that do not listen yet."""
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            self.check()
            with suppress(OSError):
                if value := condition():
                    return value
            time.sleep(0.25)
        raise TimeoutError(f"Waited {WAIT_SECONDS} s for {what}. The logs are in {self.folder}.")

    def bootstrap(self, readings: list[dict[str, Any]]) -> None:
        seed = self.folder / "seed.jsonl"
        seed.write_text("".join(json.dumps(reading) + "\n" for reading in readings))
        options = ["--by", "pump", "--label", "mode", "-o", str(self.model)]
        subprocess.run([*STREAM_SKEL, "bootstrap", seed, *options], check=True)

    def serve(self, topic: str, *more: str, name: str | None = None) -> subprocess.Popen[bytes]:
        """A topic's second worker needs a `name` of its own."""
        port, name = broker.free_port(), name or topic
        self.workers[name] = f"127.0.0.1:{port}"
        options = ["--model", self.model, "--label", "mode", "--metrics-port", str(port), *more]
        return self._start(f"serve-{name}", [*self.command("serve", topic), *options])

    def serve_console(self, topic: str) -> None:
        port = self.console.rpartition(":")[2]
        self._start("console", [*self.command("console", topic), "--port", port])
        self.wait("the console", lambda: get(f"http://{self.console}/runbook"))

    def stop(self, name: str) -> None:
        """End one process cleanly, by the name of its log."""
        process = self._processes.pop(name)
        process.terminate()
        process.wait()

    def command(self, name: str, topic: str, *words: str) -> list[str]:
        return [*STREAM_SKEL, name, *words, "--brokers", self.brokers, "--topic", topic]

    def feed(self, topic: str, stream: str, rate: float) -> None:
        simulate = [sys.executable, "-m", simulation.__name__, stream]
        readings = self._start(f"simulation-{topic}", simulate, stdout=subprocess.PIPE).stdout
        options = ["--key", "pump", "--rate", str(rate)]
        self._start(f"feed-{topic}", [*self.command("feed", topic, "-"), *options], stdin=readings)

    def monitor(self, interval: str, slack: str | None = None) -> None:
        """Start Prometheus and Alertmanager on deploy/'s files, with this stack's addresses.

        With `slack`, a webhook's address, each change of a group is sent there after `interval`,
        to the path `warnings` or `critical`.
        """
        shutil.copytree(SETTINGS, self.folder, dirs_exist_ok=True)
        if slack:
            for kind in ("warnings", "critical"):
                (self.folder / f"slack-{kind}").write_text(slack + kind)
            routing = self.folder / "alertmanager.yml"
            routing.write_text(
                routing.read_text()
                .replace("receiver: ", "receiver: slack-")
                .replace("/etc/alertmanager", str(self.folder))
                .replace("group_wait: 10s", f"group_wait: {interval}\n  group_interval: {interval}")
            )
        settings = self.folder / "prometheus.yml"
        settings.write_text(
            settings.read_text()
            .replace('["serve:9464"]', json.dumps(list(self.workers.values())))
            .replace("alertmanager:9093", self.alertmanager)
            .replace("127.0.0.1:8765", self.console)
            .replace("interval: 15s", f"interval: {interval}")
        )
        alertmanager = [
            alertmanager_program(),
            f"--config.file={self.folder / 'alertmanager.yml'}",
            f"--storage.path={self.folder / 'alertmanager'}",
            f"--web.listen-address={self.alertmanager}",
            "--cluster.listen-address=",
        ]
        prometheus = [
            "prometheus",
            f"--config.file={settings}",
            f"--storage.tsdb.path={self.folder / 'prometheus'}",
            f"--web.listen-address={self.prometheus}",
            f"--web.external-url=http://{self.prometheus}",
            f"--rules.alert.resend-delay={interval}",
        ]
        self._start("alertmanager", alertmanager)
        self._start("prometheus", prometheus)
        self.wait("Alertmanager", lambda: get(f"http://{self.alertmanager}/-/ready"))
        self.wait(
            "the workers to be scraped and ready",
            lambda: len(self.query("stream_skel_ready == 1")) == len(self.workers),
        )

    def query(self, expr: str) -> list[dict[str, Any]]:
        """Prometheus's series for `expr`, now."""
        parameters = urllib.parse.urlencode({"query": expr})
        answer = json.loads(get(f"http://{self.prometheus}/api/v1/query?{parameters}"))
        return list(answer["data"]["result"])

    def alerts(self) -> list[dict[str, Any]]:
        """The alerts that Alertmanager holds."""
        return list(json.loads(get(f"http://{self.alertmanager}/api/v2/alerts")))


def _run(folder: Path, stream: str, rate: float) -> None:
    with broker.Broker(folder / "kafka") as kafka, Stack(folder, kafka.address) as stack:
        stack.bootstrap(simulation.seed_batch())
        stack.serve("pumps")
        stack.serve_console("pumps")
        stack.monitor("5s")
        stack.feed("pumps", stream, rate)
        print(
            f"\nKafka         --brokers {kafka.address} --topic pumps\n"
            f"Console       http://{stack.console}\n"
            f"Metrics       http://{stack.workers['pumps']}/metrics\n"
            f"Prometheus    http://{stack.prometheus}\n"
            f"Alertmanager  http://{stack.alertmanager}\n"
            f"Logs          {folder}\n"
            "Alerts are shown here as they arrive. Ctrl-C stops everything.",
            flush=True,
        )
        shown: set[str] = set()
        while True:
            stack.check()
            for alert in stack.alerts():
                if alert["fingerprint"] not in shown:
                    shown.add(alert["fingerprint"])
                    print(alert["labels"]["alertname"], alert["annotations"]["summary"], flush=True)
            time.sleep(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quiet", action="store_true", help="no drift and no intruder")
    parser.add_argument("--rate", type=float, default=100, help="readings a second")
    args = parser.parse_args()
    if problem := broker.missing_tools() or missing_tools():
        sys.exit(problem)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="stream-skel-") as folder, suppress(KeyboardInterrupt):
        _run(Path(folder), "quiet" if args.quiet else "live", args.rate)


if __name__ == "__main__":
    main()
