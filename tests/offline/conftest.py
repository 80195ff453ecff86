import csv
import json
import random
from pathlib import Path

import pytest
from typer.testing import CliRunner

from streamer.cli.main import app


class Desk:
    """Runs commands in an empty folder, and reads what they write to out/."""

    def run(self, command, status=0, stdin=None):
        result = CliRunner().invoke(app, command.split(), input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    def write(self, name, text):
        Path(name).write_text(text, encoding="utf-8")

    def rows(self, name):
        with open(Path("out", name), newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def json(self, name):
        return json.loads(Path("out", name).read_text())

    def alerts(self):
        return [json.loads(line) for line in Path("out/alerts.jsonl").read_text().splitlines()]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Desk()


@pytest.fixture
def job(desk):
    """labels.csv: 300 items, each from five good workers and "spam"; truth.csv; gold.csv."""
    rng, classes = random.Random(1), ["cat", "dog", "fox"]
    truth = {f"i{n}": rng.choice(classes) for n in range(300)}
    lines = ["item,worker,label,time"]
    for item, true in truth.items():
        for worker in ["spam", *rng.sample([f"w{n}" for n in range(10)], 5)]:
            label = true if worker != "spam" and rng.random() < 0.9 else rng.choice(classes)
            lines.append(f"{item},{worker},{label},{1_700_000_000 + 60 * len(lines)}")
    desk.write("labels.csv", "\n".join(lines))
    known = [f"{item},{true}\n" for item, true in truth.items()]
    desk.write("truth.csv", "item,truth\n" + "".join(known))
    desk.write("gold.csv", "item,truth\n" + "".join(known[::10]))
    return desk
