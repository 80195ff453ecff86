"""The files under deploy/, as their own tools read them."""

import json
import os
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

import yaml

from tests.servers import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def environment(**variables):
    """Return this process's variables without any of streamer's settings, plus those given."""
    settings = {name for name in os.environ if name.startswith("STREAMER_")} - {"STREAMER_CACHE"}
    return {k: v for k, v in os.environ.items() if k not in settings} | variables


def output_of(name, *arguments, stdin=None, **variables):
    """Run a tool in the repository's root, and fail with what it said if it fails."""
    done = subprocess.run(
        [program(name), *arguments],
        cwd=ROOT,
        env=environment(**variables),
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def compose(**variables):
    """Return docker-compose.yml with every profile on and every variable filled in."""
    flags = ("--env-file", os.devnull, "--profile", "*", "config", "--format", "json")
    return json.loads(output_of("docker-compose", *flags, **variables))


@cache
def kubernetes():
    """Return the built objects by kind."""
    built = output_of("kustomize", "build", "deploy/kubernetes")
    return {found["kind"]: found for found in yaml.safe_load_all(built)}


def instructions(word):
    """Return the arguments of each such instruction in the Dockerfile."""
    text = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")
    return re.findall(rf"^{word} (.*)$", text, re.MULTILINE)


def image_variables():
    """Return the settings that the image gives streamer."""
    pairs = (pair.split("=", 1) for line in instructions("ENV") for pair in shlex.split(line))
    return {name: value for name, value in pairs if name.startswith("STREAMER_")}


def image_command():
    """Return what a container runs when it is given no command."""
    return json.loads(*instructions("ENTRYPOINT")) + json.loads(*instructions("CMD"))


def read_yaml(path):
    return yaml.safe_load((DEPLOY / path).read_text())


def dashboards():
    """Return each dashboard by its file's stem."""
    paths = sorted((DEPLOY / "grafana/dashboards").glob("*.json"))
    return {path.stem: json.loads(path.read_text()) for path in paths}


def rules():
    """Return Prometheus's alert rules by name."""
    groups = read_yaml("prometheus/rules.yml")["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}
