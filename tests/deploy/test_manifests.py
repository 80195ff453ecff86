"""The manifests agree with each other and with the real command line."""

import itertools
import re
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from streamer.cli.main import app
from tests.deploy.manifests import (
    DEPLOY,
    ROOT,
    compose,
    dashboards,
    image_command,
    image_variables,
    instructions,
    kubernetes,
    output_of,
    read_yaml,
    rules,
)

COMMANDS = typer.main.get_command(app).commands
MANUAL = ROOT / "docs/operations.md"


def parse(words):
    """Parse a command line without running it, and return the variables that it reads."""
    name, command, *arguments = words
    assert name == "streamer"
    COMMANDS[command].make_context(command, arguments)
    return {parameter.envvar for parameter in COMMANDS[command].params}


def pod():
    return kubernetes()["Deployment"]["spec"]["template"]


def mounted(service, path):
    """Return the file of the repository that a compose service sees at a path."""
    for volume in compose()["services"][service]["volumes"]:
        if volume["type"] == "bind" and Path(path).is_relative_to(volume["target"]):
            return Path(volume["source"], Path(path).relative_to(volume["target"]))
    pytest.fail(f"nothing is mounted at {path} in {service}")


def test_the_image_runs_a_real_command_with_real_variables():
    assert image_variables().keys() - {"STREAMER_CACHE"} <= parse(image_command())


def test_the_image_is_built_from_files_that_its_context_holds():
    kept = re.findall(r"^!(.*)$", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    copies = [line.split() for line in instructions("COPY") if not line.startswith("--from")]
    assert sorted(source for *sources, _ in copies for source in sources) == sorted(kept)
    assert all((ROOT / name).exists() for name in kept)


def test_the_image_and_the_pod_run_as_the_same_ordinary_user():
    user = pod()["spec"]["securityContext"]
    assert user["runAsUser"] > 0
    assert instructions("USER") == [f"{user['runAsUser']}:{user['runAsGroup']}"]


def test_every_manifest_uses_the_default_port():
    port = next(option.default for option in COMMANDS["run"].params if option.name == "port")
    (scrape,) = read_yaml("prometheus/prometheus.yml")["scrape_configs"]
    assert instructions("EXPOSE") == [str(port)]
    assert compose()["services"]["streamer"]["ports"][0]["target"] == port
    assert pod()["spec"]["containers"][0]["ports"][0]["containerPort"] == port
    assert scrape["static_configs"] == [{"targets": [f"streamer:{port}"]}]


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for each in compose()["services"].values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_every_compose_server_has_a_health_check():
    services = compose()["services"]
    unchecked = {
        name for name, each in services.items() if "test" not in each.get("healthcheck", {})
    }
    assert unchecked == {"streamer", "crowd"}
    assert instructions("HEALTHCHECK"), "streamer's is in its image"


def test_compose_mounts_files_that_exist():
    volumes = [v for each in compose()["services"].values() for v in each.get("volumes", [])]
    sources = [Path(volume["source"]) for volume in volumes if volume["type"] == "bind"]
    assert sources
    assert [source for source in sources if not source.exists()] == []


def test_compose_sets_only_variables_that_its_commands_read():
    services = compose()["services"]
    assert services["streamer"]["environment"].keys() <= parse(image_command())
    simulate, send = map(shlex.split, services["crowd"]["command"][0].split("|"))
    assert services["crowd"]["environment"].keys() <= parse(simulate) | parse(send)


def test_prometheus_follows_a_changed_read_token():
    changed = compose(STREAMER_READ_TOKEN="a-token-of-the-user")
    assert changed["configs"]["read-token"]["content"] == "a-token-of-the-user"
    variables = changed["services"]["streamer"]["environment"]
    assert variables["STREAMER_READ_TOKEN"] == "a-token-of-the-user"


def test_the_pod_runs_a_real_command_with_real_variables():
    (container,) = pod()["spec"]["containers"]
    settings = kubernetes()["ConfigMap"]
    assert container["envFrom"] == [{"configMapRef": {"name": settings["metadata"]["name"]}}]
    names = {variable["name"] for variable in container["env"]} | settings["data"].keys()
    assert names <= parse([image_command()[0], *container["args"]])
    assert container["image"] == f"streamer:{version('streamer')}"


def test_a_stopping_pod_serves_until_load_balancers_have_dropped_it():
    (container,) = pod()["spec"]["containers"]
    program, seconds = container["lifecycle"]["preStop"]["exec"]["command"]
    assert program == "sleep"
    assert 0 < int(seconds) < pod()["spec"]["terminationGracePeriodSeconds"] / 2


def test_the_service_does_not_set_streamer_port_in_the_pod():
    assert pod()["spec"]["enableServiceLinks"] is False


def test_every_selector_finds_the_replicas():
    objects, labels = kubernetes(), pod()["metadata"]["labels"]
    monitor = read_yaml("kubernetes/pod-monitor.yaml")["spec"]
    assert objects["Deployment"]["spec"]["replicas"] > 1
    assert objects["Service"]["spec"]["selector"] == labels
    assert objects["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert monitor["selector"]["matchLabels"] == labels
    assert labels[monitor["jobLabel"]] == "streamer"


def test_the_manual_creates_every_secret_that_the_pod_needs():
    variables = pod()["spec"]["containers"][0]["env"]
    needed = {variable["valueFrom"]["secretKeyRef"]["key"] for variable in variables}
    assert set(re.findall(r"--from-literal=([\w-]+)=", MANUAL.read_text())) == needed


def test_the_manual_names_only_real_flags_and_variables():
    text = MANUAL.read_text()
    options = [option for command in COMMANDS.values() for option in command.params]
    assert set(re.findall(r"STREAMER_[A-Z_]+", text)) <= {option.envvar for option in options}
    lines = re.findall(r"(?:^|`)streamer ([a-z-]+)([^`\n]*)", "\n".join(_code(text)), re.MULTILINE)
    assert lines
    for command, rest in lines:
        flags = {flag for option in COMMANDS[command].params for flag in option.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= flags


def _code(markdown):
    return [block or span for block, span in re.findall(r"(?s)```(.*?)```|`(.*?)`", markdown)]


def test_prometheus_accepts_its_settings():
    output_of("promtool", "check", "config", "--syntax-only", "deploy/prometheus/prometheus.yml")


def test_the_rules_pass_their_tests():
    assert "SUCCESS" in output_of("promtool", "test", "rules", "deploy/prometheus/rules.test.yml")


def test_every_rule_is_seen_to_fire_and_is_in_the_manual():
    histories = read_yaml("prometheus/rules.test.yml")["tests"]
    checks = [check for history in histories for check in history["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == rules().keys()
    assert set(re.findall(r"^\| `(Streamer\w+)`", MANUAL.read_text(), re.MULTILINE)) == set(rules())


def test_grafana_is_pointed_at_the_dashboards_and_at_prometheus():
    folder = "/etc/grafana/provisioning"
    (provider,) = read_yaml(mounted("grafana", f"{folder}/dashboards/streamer.yml"))["providers"]
    (source,) = read_yaml(mounted("grafana", f"{folder}/datasources/prometheus.yml"))["datasources"]
    services = compose()["services"]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert mounted("grafana", provider["options"]["path"]) == DEPLOY / "grafana/dashboards"
    assert mounted("grafana", home).is_file()
    assert source["url"] == f"http://prometheus:{services['prometheus']['ports'][0]['target']}"


@pytest.mark.parametrize("name", dashboards())
def test_panels_have_their_own_ids_and_places(name):
    panels = dashboards()[name]["panels"]
    cells = [
        cell
        for at in (panel["gridPos"] for panel in panels)
        for cell in itertools.product(
            range(at["x"], at["x"] + at["w"]), range(at["y"], at["y"] + at["h"])
        )
    ]
    assert len({panel["id"] for panel in panels}) == len(panels)
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) == 23
