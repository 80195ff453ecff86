"""A service to call, and a small simulated crowd to send it."""

import os
import random
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx
from typer.testing import CliRunner

from streamer.cli.main import app
from streamer.runtime.metrics import Metrics
from streamer.runtime.pipeline import Pipeline
from streamer.runtime.settings import Settings
from streamer.runtime.wiring import open_log, open_store
from streamer.web.backend import Backend
from streamer.web.server import serving
from streamer.web.settings import WebSettings
from tests.servers import free_port, wait_until
from tests.servers.process import PLAIN_HTTP

CLASSES = ["cat", "dog", "fox", "owl"]
TOKENS = {role: f"{role}-0123456789abcdef" for role in ("send", "read", "admin")}
GUARDED = WebSettings(port=0, **{f"{role}_token": token for role, token in TOKENS.items()})
OPEN = WebSettings(port=0)
MARKUP = "<img src=x onerror=\"document.title='hacked'\"><b>bold</b>"
ODD_NAMES = [
    "a/b",
    "..",
    ".",
    "a?b=c&d#e",
    "%2F",
    " x ",
    "名前",
    "a\r\nb",
    "\x00",
    "a\u2028b",
    MARKUP,
]


def crowd(spammer="spammer", items=90, first=0):
    """Five careful workers, and one who always answers "cat". Every item gets four labels."""
    chance = random.Random(first)
    events = []
    for number in range(first, first + items):
        item, truth = f"img-{number}", chance.choice(CLASSES)
        for worker in chance.sample(range(5), 3):
            label = truth if chance.random() < 0.95 else chance.choice(CLASSES)
            events.append({"item": item, "worker": f"w{worker}", "label": label})
        events.append({"item": item, "worker": spammer, "label": "cat"})
    return events


def in_teams():
    """Two weeks' work by two teams. The careless w4 fails gold, and has a label rejected."""
    chance, events = random.Random(5), []
    for number in range(140):
        item, truth = f"{'img' if number % 10 else 'known'}-{number}", chance.choice(CLASSES)
        when = {
            "time": f"2026-03-{2 + number // 10:02}T10:00:00Z",
            "seconds": chance.randint(4, 30),
        }
        events += [{"type": "gold", "item": item, "label": truth}] * (number % 10 == 0)
        for worker in chance.sample(range(5), 3):
            is_right = chance.random() < (0.7 if worker == 4 else 0.97)
            who = {"worker": f"w{worker}", "team": "north" if worker < 3 else "south"}
            events.append({"item": item, "label": truth if is_right else "owl", **who, **when})
    last = next(e for e in reversed(events) if e.get("worker") == "w4" and "img" in e["item"])
    said = {"by": "the checker", "reason": f"Too dark. {MARKUP}", "random": True}
    return [*events, {"type": "reject", "item": last["item"], "worker": "w4", **said}]


def bearer(role):
    return {"Authorization": f"Bearer {TOKENS[role]}"}


def command(url, *words, project=None, status=0, answer=None):
    """Run a `streamer` command against a service, and return what it prints."""
    env = {"STREAMER_URL": url, "STREAMER_PROJECT": project}
    result = CliRunner().invoke(app, words, env=env, input=answer, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@dataclass
class Api:
    """One project of a running service."""

    url: str
    project: str
    http: httpx.Client

    def request(self, method, path, *, json=None, content=None, headers=None, **query):
        query = {k: v for k, v in {"project": self.project, **query}.items() if v is not None}
        return self.http.request(
            method, self.url + path, params=query, json=json, content=content, headers=headers
        )

    def get(self, path, **query):
        return self.request("GET", f"/v1/{path}", **query).raise_for_status().json()

    def send(self, events):
        receipt = self.request("POST", "/v1/events", json=events, wait=True)
        assert receipt.json() == {"accepted": len(events), "applied": True}

    def decide(self, worker, action):
        ruling = {"action": action, "by": "review team", "reason": "An appeal."}
        return self.request("POST", "/v1/overrides", json=ruling, worker=worker)

    def all_rows(self, path, **query):
        page = self.get(path, **query)
        rows = page["rows"]
        while page["next"]:
            page = self.get(path, **query, after=page["next"])
            rows += page["rows"]
        return rows

    def link(self, path, **query):
        return str(httpx.URL(self.url + path, params={"project": self.project, **query}))


@contextmanager
def backend_in(folder):
    """The real pipeline on SQLite, in this process."""
    settings = Settings(db=folder / "streamer.db")
    with closing(open_log(settings)) as log, closing(open_store(settings, create=True)) as store:
        metrics = Metrics()
        pipeline = Pipeline(log, store, metrics=metrics, destinations={}, refresh_after_s=0)
        with pipeline.running():
            yield Backend(log, store, metrics.render, pipeline.live, pipeline.ready)


@contextmanager
def service_in(folder, settings=OPEN):
    with backend_in(folder) as backend, serving(backend, settings) as url:
        yield url


@contextmanager
def streamer_run(folder, *flags, env=None):
    """`streamer run` as a process of its own. What it prints goes to run.log in the folder."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "streamer", "run", "--port", str(port), *flags]
    folder.mkdir(exist_ok=True)
    with (folder / "run.log").open("w") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, env=os.environ | (env or {})
        )

    def is_ready():
        assert process.poll() is None, (folder / "run.log").read_text()
        try:
            return httpx.get(f"{url}/health/ready", **PLAIN_HTTP).is_success
        except httpx.TransportError:
            return False

    try:
        wait_until(is_ready, "streamer run to be ready", 120)
        yield url
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(30)
        finally:
            process.kill()
