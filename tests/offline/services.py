"""`streamer run` and Label Studio as processes of their own, on loopback."""

import os
import sys

import httpx

from tests.servers import Server
from tests.servers.process import PLAIN_HTTP


class _WebServer(Server):
    ready_path = "/"

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def is_ready(self):
        try:
            return httpx.get(self.url + self.ready_path, **PLAIN_HTTP).is_success
        except httpx.TransportError:
            return False


class Streamer(_WebServer):
    """The service on SQLite, with no refresh of its own."""

    ready_path = "/health/ready"
    send_token, admin_token = "send-" + "s" * 16, "admin-" + "a" * 16

    @property
    def db(self):
        return self.folder / "streamer.db"

    def command(self):
        tokens = ["--send-token", self.send_token, "--admin-token", self.admin_token]
        place = ["--db", self.db, "--port", self.port, "--refresh-after", 0]
        return [sys.executable, "-m", "streamer", "run", *place, *tokens]

    def get(self, path, **query):
        headers = {"Authorization": f"Bearer {self.admin_token}"}
        return httpx.get(self.url + path, params=query, headers=headers, **PLAIN_HTTP)


class LabelStudio(_WebServer):
    """The program that LABEL_STUDIO names, with everything that calls out switched off."""

    ready_path = "/health"
    email, password, token = "owner@example.com", "a-test-password-1", "t" * 40

    def command(self):
        settings = {
            "COLLECT_ANALYTICS": "false",
            "LATEST_VERSION_CHECK": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "SSRF_PROTECTION_ENABLED": "false",  # or it sends no webhook to a loopback address
            "WEBHOOK_TIMEOUT": "20",
            "NO_PROXY": "127.0.0.1",
            "XDG_CONFIG_HOME": self.folder,
            "XDG_DATA_HOME": self.folder,
        }
        return [
            *("env", *(f"{name}={value}" for name, value in settings.items())),
            *(os.environ["LABEL_STUDIO"], "start", "--no-browser", "--data-dir", self.folder),
            *("--internal-host", "127.0.0.1", "--port", self.port),
            *("--username", self.email, "--password", self.password),
            *("--user-token", self.token, "--enable-legacy-api-token"),
        ]

    def call(self, method, path, body=None):
        headers = {"Authorization": f"Token {self.token}"}
        reply = httpx.request(
            method, self.url + path, json=body, headers=headers, **PLAIN_HTTP, timeout=120
        )
        assert reply.is_success, reply.text
        return reply
