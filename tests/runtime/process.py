"""`streamer run` in a process of its own."""

import os
import sys
from pathlib import Path

import httpx

import streamer
from tests.servers import Server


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

    def __init__(self, settings, *flags):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.flags = [*flags_of(settings), "--port", self.port, *flags]
        self.environment = os.environ | {"PYTHONPATH": str(Path(streamer.__file__).parents[1])}

    def command(self):
        return [sys.executable, "-m", "streamer", "run", *self.flags]

    def is_ready(self):
        return self.answers("live")

    def answers(self, check):
        """Say whether the live or the ready check passes."""
        try:
            return httpx.get(f"{self.url}/health/{check}", timeout=30, trust_env=False).is_success
        except httpx.TransportError:
            return False
