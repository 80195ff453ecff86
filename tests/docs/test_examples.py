"""The tutorial's commands run as they are written, and print what it says that they print."""

import csv
import os
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.servers import wait_until
from tests.web.support import Api, streamer_run

DOCS = Path(__file__).parents[2] / "docs"


def squeezed(text):
    """A figure may move by a point when the model is improved."""
    return re.sub(r"\d+ \d+%|\d+%", "", " ".join(text.split()))


def catch_up(api):
    """Wait for what `send` appended, as a reader does without noticing. This event does nothing."""
    idle = {"type": "retract", "item": "T001", "worker": "nobody"}
    wait_until(
        lambda: api.request("POST", "/v1/events", json=idle, wait=True).json()["applied"],
        "the service to catch up",
        120,
    )


def test_the_tutorial_leads_from_an_export_to_delivered_labels(tmp_path, http):
    (tmp_path / "docs").symlink_to(DOCS)
    folder, printed = tmp_path, ""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    blocks = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.DOTALL)
    with ExitStack() as stack:
        for kind, text in blocks:
            if kind == "text":
                for line in text.splitlines():
                    assert squeezed(line) in squeezed(printed)
            elif text == "streamer run\n":
                env["STREAMER_URL"] = stack.enter_context(streamer_run(folder))
            else:
                done = subprocess.run(
                    ["bash", "-ec", text], cwd=folder, env=env, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stdout + done.stderr
                folder, printed = tmp_path / "tutorial", done.stdout + done.stderr
                if "streamer send" in text:
                    catch_up(Api(env["STREAMER_URL"], "tickets", http))
        audited = Api(env["STREAMER_URL"], "tickets", http).get("audit")[0]["overall"]

    def rows(name):
        return list(csv.DictReader((folder / name).read_text().splitlines()))

    topic_of = runpy.run_path(DOCS / "tickets.py")["TOPIC_OF"]
    truth = {row["HITId"]: topic_of[row["Input.text"]] for row in rows("batch.csv")}
    delivered = rows("labels.csv")
    assert len(delivered) == 600
    assert sum(row["ruled"] == "true" for row in delivered) == 200
    accuracy = sum(row["label"] == truth[row["item"]] for row in delivered) / 600
    assert 0.9 < audited["low"] <= accuracy <= audited["high"]
    assert {row["worker"] for row in rows("pay.csv") if row["counted"] == "0"} == {"W01", "W02"}
