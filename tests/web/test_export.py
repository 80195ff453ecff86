import csv
import gzip
import io
import json

import pyarrow.parquet as pq
import pytest

from streamer.formats.exports import FILES
from tests.web.support import command, crowd

FORMULA = "=Zoë\t1"
BOX = {"x": 10, "y": 20, "width": 30, "height": 40, "label": "cat"}


@pytest.fixture
def export(api, tmp_path):
    odd = [{"item": FORMULA, "worker": worker, "label": "cat"} for worker in ("w1", "w2", "w3")]
    api.send([*crowd(), *odd, {"type": "refresh"}])

    def to(name, *flags, status=0):
        words = "export", *flags, "--out", str(tmp_path / name)
        said = command(api.url, *words, project=api.project, status=status)
        return said if status else tmp_path / name

    return to


def rows_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text, newline=""), **dialect))


def test_a_file_holds_what_its_name_says(export):
    table = pq.read_table(export("c.parquet"))
    rows = table.to_pylist()
    assert [str(table.schema.field(name).type) for name in ("item", "labels", "low", "gold")] == [
        *("string", "int64", "double", "bool")
    ]
    assert (len(rows), rows[0]["item"], rows[0]["gold"]) == (91, FORMULA, False)
    assert json.loads(export("c.json").read_bytes()) == rows
    lines = gzip.decompress(export("c.jsonl.gz").read_bytes()).splitlines()
    assert list(map(json.loads, lines)) == rows
    as_csv = rows_of(export("c.txt").read_bytes().decode())
    assert as_csv[0]["item"] == "'" + FORMULA
    assert rows_of(export("c.TSV").read_bytes().decode(), delimiter="\t") == as_csv


@pytest.mark.parametrize("words", [["c.xlsx"], ["c.csv.zip"], ["c.xml"], ["c.csv", "--coco"]])
def test_a_format_that_is_not_written_is_refused(export, tmp_path, words):
    assert "cannot be written as" in export(*words, status=1)
    assert not list(tmp_path.iterdir())


def test_only_a_file_for_excel_has_a_byte_order_mark(export, api):
    assert export("a.csv", "--excel").read_bytes() == b"\xef\xbb\xbf" + export("b.csv").read_bytes()
    assert api.request("GET", "/v1/votes.csv", excel=True).content.startswith(b"\xef\xbb\xbfitem,")


def test_pay_adds_up_the_votes_and_forgets_an_erased_worker(export, api):
    votes = pq.read_table(export("v.parquet", "--votes")).to_pylist()
    pay = pq.read_table(export("p.parquet", "--pay")).to_pylist()
    assert len(votes) == 363
    for row in pay:
        own = [vote for vote in votes if vote["worker"] == row["worker"]]
        assert row["labels"] == row["tasks"] == len(own)
        assert row["agreeing"] == sum(vote["label"] == vote["consensus"] for vote in own)
        assert row["counted"] == (0 if row["worker"] == "spammer" else len(own))
    api.send([{"type": "erase", "worker": "spammer"}])
    for name in FILES:
        assert "spammer" not in api.request("GET", f"/v1/{name}").text


def test_soft_labels_sum_to_one_and_lead_with_the_consensus(export):
    chances = {}
    for row in json.loads(export("s.json", "--soft-labels").read_bytes()):
        chances.setdefault(row["item"], {})[row["label"]] = row["probability"]
    for row in json.loads(export("c.json").read_bytes()):
        own = chances[row["item"]]
        assert sum(own.values()) == pytest.approx(1, abs=3e-4)
        assert own[row["label"]] == max(own.values())


def test_an_export_that_the_project_has_no_view_for_says_so(export):
    assert "needs a view on the scale boxes" in export("c.json", "--coco", status=1)
    assert "needs a view on the scale pair" in export("r.parquet", "--ranking", status=1)


def test_boxes_and_pairs_are_exported(export, api):
    events = [{"type": "view", "view": v, "scale": v} for v in ("boxes", "pair")]
    for worker in "abc":
        events.append({"item": "photo", "worker": worker, "view": "boxes", "label": [BOX]})
        sides = {"left": "plain", "right": "- terse"}
        events.append({"item": "q", "worker": worker, "view": "pair", "label": "- terse", **sides})
    api.send([*events, {"type": "refresh"}])
    coco = json.loads(export("c.json", "--coco").read_bytes())
    assert [each["bbox"] for each in coco["annotations"]] == [[10, 20, 30, 40]]
    preference = json.loads(export("p.jsonl", "--preferences").read_bytes())
    assert (preference["chosen"], preference["rejected"]) == ("- terse", "plain")
    assert rows_of(export("p.csv", "--preferences").read_text())[0]["rejected"] == "plain"
    assert rows_of(export("r.csv", "--ranking").read_text())[1]["name"] == "plain"
    assert len(json.loads(export("t.json", "--label-studio").read_bytes())) == 2
    assert "<Pairwise" in export("t.xml", "--label-studio").read_text()
