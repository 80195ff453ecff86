import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from typer.testing import CliRunner

from streamer.cli.main import app
from tests.servers import free_port, wait_until


def test_the_demo_ends_with_who_was_banned_and_why_and_beats_majority_vote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, ["demo", "--seconds", "0"], catch_exceptions=False)
    said = " ".join(result.output.split())
    assert result.exit_code == 0
    caught, wronged = re.search(r"(\d+) of 8 spammers, and (\d+) of the 32 others", said).groups()
    assert (int(caught) >= 6, wronged) == (True, "0")
    assert said.count("banned after") == int(caught)
    assert len(re.findall(r"item-\d+: answered \w+, expected \w+", said)) == int(caught)
    own, majority = re.search(
        r"Accuracy ([\d.]+)%, where majority vote \D+([\d.]+)%", said
    ).groups()
    assert float(own) > float(majority)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_the_served_demo_goes_on_until_stopped_and_leaves_nothing(tmp_path, stop):
    port = free_port()
    command = [sys.executable, "-m", "streamer", "demo", "--serve", "--seconds", "0"]
    with (
        subprocess.Popen(
            [*command, "--port", str(port)],
            env=os.environ | {"TMPDIR": str(tmp_path)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            # A shell starts a background job with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as demo,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            assert any("Ctrl-C stops" in line for line in demo.stdout)
            wait_until(lambda: http.get("/v1/projects").json()[0]["labels"] > 10_000, "new labels")
            assert "Workers by risk" in http.get("/project?project=pets").text
            demo.send_signal(stop)
            assert (demo.wait(60), demo.stdout.read()) == (0, "")
        finally:
            demo.kill()
    assert list(tmp_path.iterdir()) == []


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        result = CliRunner().invoke(app, ["demo", "--serve", "--port", port])
    assert result.exit_code == 1
    assert port in result.output
    assert result.output.count("--port") == 1
