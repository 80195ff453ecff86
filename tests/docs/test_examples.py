"""The manual's examples run as they are written, and print what it says that they print."""

import csv
import runpy
from pathlib import Path

import pytest

from tests.docs.manual import DOCS, Reader, page_id

GUIDES = [
    "backtest",
    "dataframes",
    "evaluating-models",
    "judgement",
    "models",
    "python",
    "reviewer",
    "text",
]


@pytest.fixture
def reader(tmp_path, monkeypatch):
    with Reader(tmp_path, monkeypatch) as reader:
        yield reader


@pytest.mark.parametrize(
    "page",
    [DOCS / f"{name}.md" for name in GUIDES],
    ids=page_id,
)
def test_a_guide_can_be_followed(reader, page):
    assert reader.follow(page) > 0


def test_the_tutorial_leads_from_an_export_to_delivered_labels(reader):
    reader.follow(DOCS / "tutorial.md")
    audited = reader.get("/v1/audit", project="tickets")[0]["overall"]

    def rows(name):
        return list(csv.DictReader(Path(name).read_text().splitlines()))

    topic_of = runpy.run_path(DOCS / "tickets.py")["TOPIC_OF"]
    truth = {row["HITId"]: topic_of[row["Input.text"]] for row in rows("batch.csv")}
    delivered = rows("labels.csv")
    assert len(delivered) == 600
    assert sum(row["ruled"] == "true" for row in delivered) == 200
    accuracy = sum(row["label"] == truth[row["item"]] for row in delivered) / 600
    assert 0.9 < audited["low"] <= accuracy <= audited["high"]
    assert {row["worker"] for row in rows("pay.csv") if row["counted"] == "0"} == {"W01", "W02"}


@pytest.mark.parametrize(
    "example", ["```sh\nfalse | cat\n```\n", "```python\nprint('1 ok')\n```\n```text\n1 bad\n```\n"]
)
def test_an_example_that_fails_or_prints_something_else_is_noticed(reader, tmp_path, example):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises(AssertionError):
        reader.follow(tmp_path / "page.md")
