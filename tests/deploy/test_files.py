"""What can be checked of deploy/ with no Docker engine, Grafana or cluster."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from scripts.release import dashboard
from stream_skel import cli
from stream_skel.cli.arguments.shared import PASSWORD_VARIABLE
from stream_skel.console.views.runbook import runbook
from stream_skel.monitoring.catalogue import HELP, PREFIX

DEPLOY = dashboard.ROOT / "deploy"
CASES = Path(__file__).with_name("alerts_test.yml")


def load(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def rules():
    return [rule for group in load("prometheus/alerts.yml")["groups"] for rule in group["rules"]]


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # older Grafanas read only v1
def test_generated_files_are_up_to_date():
    remedy = "run python -m scripts.release.dashboard"
    assert dashboard.DASHBOARD.read_text() == dashboard.dashboard_json(), remedy
    assert dashboard.MANUAL.read_text() == dashboard.manual(), remedy


@pytest.mark.parametrize(
    "command",
    [
        ["promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"],
        ["promtool", "test", "rules", CASES],
        ["amtool", "check-config", DEPLOY / "prometheus/alertmanager.yml"],
    ],
    ids=lambda command: command[-1].name,
)
def test_prometheus_tools_accept(prometheus_tools, command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rule", rules(), ids=lambda rule: rule["alert"])
def test_each_rule_has_both_cases_a_runbook_entry_and_real_metrics(rule):
    name = rule["alert"]
    cases = [case for test in load(CASES)["tests"] for case in test["alert_rule_test"]]
    assert {"exp_alerts" in case for case in cases if case["alertname"] == name} == {True, False}
    assert rule["annotations"]["runbook"].endswith(f"/runbook#{name.lower()}")
    assert f'<h2 id="{name.lower()}">' in runbook(None, {})["runbook"]
    assert f"`{name}`" in dashboard.MANUAL.read_text()
    used = set(re.findall(r"stream_skel_\w+", str(rule)))
    assert used <= {PREFIX + name for name in HELP}


@pytest.mark.parametrize("rule", rules(), ids=lambda rule: rule["alert"])
def test_no_rule_reads_a_shadow_services_series(rule):
    selectors = re.findall(r"stream_skel_\w+(\{[^}]*\})?", rule["expr"])
    assert selectors and all('shadow=""' in selector for selector in selectors)


def test_every_panel_over_time_keeps_topics_apart():
    panels = json.loads(dashboard.DASHBOARD.read_text())["panels"]
    targets = [t for panel in panels if panel["type"] != "stat" for t in panel.get("targets", [])]
    groupings = [by for t in targets for by in re.findall(r"\b(?:sum|max)(.{10})", t["expr"])]
    assert set(groupings) == {" by (topic"}


@pytest.fixture(scope="module")
def services(lacking):
    """The compose file's services, as Docker Compose itself reads them."""
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if (
        not shutil.which(compose[0])
        or subprocess.run([*compose, "version"], capture_output=True).returncode
    ):
        lacking("Docker Compose is missing. Install it; these tests need no Docker engine.")
    command = [*compose, "-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command))["services"]


def test_compose_publishes_on_loopback_and_mounts_what_exists(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    assert {Path(v["source"]).exists() for v in volumes if v["type"] == "bind"} == {True}


def test_compose_and_the_settings_name_each_other(services):
    serve = cli._parser(["serve"]).parse_args(services["serve"]["command"])
    scraped = load("prometheus/prometheus.yml")["scrape_configs"][0]["static_configs"]
    console = cli._parser(["console"]).parse_args(services["console"]["command"])
    assert (console.brokers, console.topic) == (serve.brokers, serve.topic)
    [published] = services["console"]["ports"]
    assert published["target"] == console.port
    labels = {"console": f"http://127.0.0.1:{published['published']}"}
    assert scraped == [{"targets": [f"serve:{serve.metrics_port}"], "labels": labels}]
    assert f"INSIDE://{serve.brokers}," in str(services["kafka"]["environment"])
    [source] = load("grafana/provisioning/datasources/prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"
    [provider] = load("grafana/provisioning/dashboards/stream-skel.yml")["providers"]
    mounts = {volume["target"]: volume["source"] for volume in services["grafana"]["volumes"]}
    assert Path(mounts[provider["options"]["path"]]).samefile(dashboard.DASHBOARD.parent)
    for name, command in [("feeder", "feed"), ("bootstrap", "bootstrap")]:
        words = shlex.split(services[name]["command"][0])
        cli._parser([command]).parse_args(words[words.index(command) :])


def test_the_kubernetes_manifest_fits_the_schema_and_the_command_line():
    resources = list(yaml.safe_load_all((DEPLOY / "kubernetes.yaml").read_text()))
    for resource in resources:
        kubernetes_validate.validate(resource, kubernetes_validate.latest_version(), strict=True)
    claim, workers, _, console, _ = resources
    assert workers["spec"]["replicas"] > 1 and claim["spec"]["accessModes"] == ["ReadWriteMany"]
    for deployment, port in [(workers, "metrics_port"), (console, "port")]:
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        args = cli._parser(container["args"][:1]).parse_args(container["args"])
        assert [each["containerPort"] for each in container["ports"]] == [getattr(args, port)]
    assert [variable["name"] for variable in container["env"]] == [PASSWORD_VARIABLE]


@pytest.mark.parametrize("writable", [True, False])
def test_the_entrypoint_brings_the_built_kernels_or_says_why_not(tmp_path, writable):
    (tmp_path / "built").mkdir()
    (tmp_path / "built" / "kernel").touch()
    cache = tmp_path / ("cache" if writable else "built/kernel/cache")
    env = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BUILT_KERNELS": str(tmp_path / "built"),
        "XDG_CACHE_HOME": str(cache),
    }
    command = ["sh", DEPLOY / "entrypoint.sh", "--version"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("stream-skel ")
    assert (cache / "kernel").exists() == writable
    assert ("Mount a tmpfs" in done.stderr) != writable
