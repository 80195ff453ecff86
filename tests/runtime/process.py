"""`streamer run` in a process of its own."""

import re
import sys
from contextlib import suppress
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

import streamer
from tests.deploy.manifests import environment
from tests.servers import Server
from tests.servers.process import PLAIN_HTTP

ENVIRONMENT = environment(PYTHONPATH=str(Path(streamer.__file__).parents[1]))


def flags_of(settings):
    """Return the connection options that give these settings."""
    flags = ["--prefix", settings.prefix, "--db", settings.db, "--partitions", settings.partitions]
    flags += ["--kafka-session", settings.kafka_session]
    for name in ("kafka", "redis"):
        if value := getattr(settings, name):
            flags += [f"--{name}", value]
    return [str(flag) for flag in flags]


class ServiceProcess(Server):
    """Counts as started once it serves HTTP, which is before it has any partition."""

    token = None  # for /metrics

    def __init__(self, settings, *flags):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.flags = [*flags_of(settings), "--port", self.port, *flags]
        self.environment = ENVIRONMENT

    def command(self):
        return [sys.executable, "-m", "streamer", "run", *self.flags]

    def is_ready(self):
        return self.answers("live")

    def answers(self, check):
        """Say whether the live or the ready check passes."""
        try:
            return httpx.get(f"{self.url}/health/{check}", timeout=30, **PLAIN_HTTP).is_success
        except httpx.TransportError:
            return False

    def metric(self, name, **labels):
        """Return the values of the series that have this name and these labels."""
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        text = httpx.get(f"{self.url}/metrics", headers=headers, timeout=30, **PLAIN_HTTP).text
        samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
        return [s.value for s in samples if s.name == name and labels.items() <= s.labels.items()]

    def api_pid(self):
        """Return the id of the child that serves HTTP."""
        return int(re.findall(r"the API is process (\d+)", self.log_text())[-1])

    def partitions(self):
        """Return how many partitions it owns."""
        return len(self.metric("streamer_lag_events"))

    def last_words(self):
        """Run until it stops by itself with an error, and return the message."""
        with suppress(RuntimeError):  # it may stop before it serves
            self.start()
            assert self.wait() == 1
        assert "Traceback" not in self.log_text()
        return self.log_text().splitlines()[-1]
