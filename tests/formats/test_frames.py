"""A file and a DataFrame of it agree, on every kind of label, with one view and with several."""

import json
from random import Random

import pandas as pd
import polars as pl
import pytest

from streamer import aggregate
from streamer.core.kinds.registry import KINDS
from streamer.offline import frames

SIDES = ["left", "B much better", "tie"]
# For each scale, how a worker who believes in 0, 1 or 2 would say so.
ANSWERS = {
    "nominal": lambda n: ["cat", "dog", "NaN"][n],
    "ordinal": lambda n: n + 1,
    "numeric": lambda n: n * 1.5,
    "tags": lambda n: [["b", "a"], ["a"], ["c"]][n],
    "spans": lambda n: [{"start": 4 * n, "end": 4 * n + 3, "type": "PER"}],
    "boxes": lambda n: [{"left": 50 * n, "top": 5, "width": -20, "height": 20, "label": "cat"}],
    "pair": lambda n: SIDES[n],
    "ranking": lambda n: [["x", "y", "z"], ["z", "x", "y"], ["y", "z", "x"]][n],
    "text": lambda n: ["the cat sat down", "the hat sat down", "a cat, sat"][n],
}


def job(scale, views):
    chance = Random(0)
    return [
        {
            "Task ID": item,
            "rater": f"w{worker}",
            "answer": ANSWERS[scale](belief),
            "text": "Ann met Bob",
        }
        | ({"aspect": view} if view else {})
        | ({"model_a": f"m{item % 3}", "model_b": f"m{item % 3 + 1}"} if scale == "pair" else {})
        for item in range(12)
        for view in views
        for worker in range(4)
        for belief in [(item + len(view)) % 3 if chance.random() < 0.75 else chance.randrange(3)]
    ]


def spelled(value):
    if isinstance(value, str) and value.startswith("["):
        return json.loads(value)
    try:
        return round(float(value), 4)
    except (TypeError, ValueError):
        return value


def disagreements(desk, rows, scale, **arguments):
    flags = " --wide" * bool(arguments.get("wide"))
    cells = ({k: json.dumps(v) if isinstance(v, list) else v for k, v in x.items()} for x in rows)
    pd.DataFrame(cells).to_csv("labels.csv", index=False)
    desk.run(f"replay labels.csv --out out --batch --scale {scale}{flags}")
    found = []
    for library in (pd, pl):
        result = aggregate(library.DataFrame(rows), scale=scale, **arguments)
        for name, columns in (
            ("consensus", ("item", "view", "label", "confidence", "labels", "status")),
            ("workers", ("worker", "labels", "accuracy", "status")),
        ):
            frame, written = getattr(result, name), desk.rows(f"{name}.csv")
            assert written
            for column in columns:
                own = ["" if x is None or x != x else spelled(x) for x in frame[column].to_list()]
                filed = [spelled(row[column]) for row in written]
                if not (own == filed or all(map(_is_near, own, filed))) or len(own) != len(filed):
                    found.append((library.__name__, name, column, own, filed))
    return found


def _is_near(one, other):
    return one == other or (type(one) is type(other) is float and abs(one - other) < 2e-4)


@pytest.mark.parametrize("views", [[""], ["size", "age"]], ids=["one view", "two views"])
@pytest.mark.parametrize("scale", KINDS)
def test_a_file_and_a_frame_of_it_agree(desk, scale, views):
    assert not disagreements(desk, job(scale, views), scale)


def test_they_agree_with_a_row_for_each_tag_and_in_a_wide_table(desk):
    rows = [row | {"answer": tag} for row in job("tags", [""]) for tag in row["answer"]]
    assert not disagreements(desk, rows, "tags")
    wide = [
        {"id": n + 5, "text": f"t{n}", "ana": n % 2, "bo": n % 3 % 2, "cy": n % 2} for n in range(9)
    ]
    assert not disagreements(desk, wide, "nominal", wide=True)


def test_the_law_fails_if_frames_spell_a_cell_in_their_own_way(desk, monkeypatch):
    spell = frames.cell_text
    monkeypatch.setattr(frames, "cell_text", lambda x: "none" if x == "NaN" else spell(x))
    assert disagreements(desk, job("nominal", [""]), "nominal")
