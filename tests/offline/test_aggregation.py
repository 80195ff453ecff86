import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamer import Aggregator, BadEvent, aggregate

both = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def crowd(items=200):
    """Five good workers, and 99, who guesses. An item's class is its last digit mod 3."""
    rng = np.random.default_rng(0)
    task, worker = np.repeat(rng.permutation(items), 6), np.tile([0, 1, 2, 3, 4, 99], items)
    is_right = (rng.random(len(task)) < 0.85) & (worker != 99)
    label = np.where(is_right, task % 10 % 3, rng.integers(3, size=len(task)))
    return {"task": task, "worker": worker, "label": label}


def rows(frame):
    return frame.to_dicts() if isinstance(frame, pl.DataFrame) else frame.to_dict("records")


@both
def test_four_frames_come_back_in_the_same_library_with_integers_as_integers(library):
    found = aggregate(library.DataFrame(crowd()))
    assert {type(frame) for frame in found} == {library.DataFrame}
    consensus, soft, workers, alerts = map(rows, found)
    assert np.mean([row["label"] == row["item"] % 10 % 3 for row in consensus]) > 0.98
    values = consensus[0]["item"], consensus[0]["label"], soft[0]["label"], workers[0]["worker"]
    assert {type(value) for value in (*values, alerts[0]["worker"])} == {int}
    chances = {(row["item"], row["label"]): row["probability"] for row in soft}
    for row in consensus:
        assert chances[row["item"], row["label"]] == pytest.approx(row["confidence"], abs=1e-5)
        assert sum(chances[row["item"], label] for label in range(3)) == pytest.approx(1)
    assert [row["worker"] for row in workers if row["status"] == "banned"] == [99]
    assert [(row["kind"], row["worker"]) for row in alerts] == [("spam", 99)]


def test_it_gives_what_the_command_does(desk):
    labels = pd.DataFrame(crowd())
    labels.to_csv("labels.csv", index=False)
    desk.run("replay labels.csv --out out --batch")
    found, written = aggregate(labels).consensus, pd.read_csv("out/consensus.csv")
    pd.testing.assert_frame_equal(found, written.assign(view=""), check_dtype=False, atol=1e-6)


def test_the_aggregator_s_results_are_shaped_as_crowd_kit_s():
    labels, model = pd.DataFrame(crowd()), Aggregator(n_iter=100)
    found, chances = model.fit_predict(labels), model.probas_
    assert (found.name, found.index.name, found.dtype, found.index.dtype) == (
        *("agg_label", "task", "int64", "int64"),
    )
    assert found.tolist() == aggregate(labels).consensus["label"].tolist()
    assert (chances.columns.name, chances.columns.tolist()) == ("label", [0, 1, 2])
    assert chances.idxmax(axis=1).equals(found)
    assert model.priors_.tolist() == pytest.approx([0.4, 0.3, 0.3], abs=0.02)
    assert model.errors_.loc[(0, 1), 1] > 0.8 > 0.5 > model.errors_.loc[(99, 1), 1]
    gold = pd.Series({found.index[0]: 5})
    with pytest.warns(UserWarning, match="nobody gave the class '5'"):
        assert Aggregator().fit_predict_proba(labels, gold).iloc[0].tolist() == [0, 0, 0, 1]


def test_the_aggregator_reads_only_its_three_columns_and_can_be_copied():
    labels = pd.DataFrame(crowd(40)).assign(item="one", view=lambda x: x.index % 2, answer="x")
    model = Aggregator().fit(labels)
    assert len(model.labels_) == 40
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert other.labels_.equals(model.labels_) and other.errors_.equals(model.errors_)
        assert len(other.fit_predict_proba(labels.head(12))) == 2
    assert copy.deepcopy(Aggregator(scale="numeric").fit(labels)).labels_.dtype == float


@both
def test_numbered_members_and_tags_come_back_as_numbers(library):
    names = {"item": [1, 1, 2, 2], "worker": [*"abab"]}
    pairs = names | {"left": [7, 7, 8, 8], "right": [8, 8, 9, 9], "label": [7, 7, 9, 9]}
    found = aggregate(library.DataFrame(pairs), scale="pair")
    assert [row["label"] for row in rows(found.consensus)] == [7, 9]
    assert "tie" in {row["label"] for row in rows(found.soft_labels)}
    tags = aggregate(library.DataFrame(names | {"label": [[1, 2]] * 4}), scale="tags")
    assert rows(tags.consensus)[0]["label"] == [1, 2]


def test_with_polars_the_index_is_a_column():
    labels = pl.DataFrame(crowd(20))
    assert Aggregator().fit_predict(labels).schema == {"task": pl.Int64, "agg_label": pl.Int64}
    assert Aggregator().fit_predict_proba(labels.lazy()).columns == ["task", "0", "1", "2"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.Series([1, 1, None, 2]), [1, 2]),
        (pd.Series([1, 1, None, 2], dtype="Int8"), [1, 2]),
        (pd.Series([True, True, True, False]), [True, False]),
        (pd.Series([0.5, 0.5, np.nan, 2.0]), [0.5, 2.0]),
        (pd.Series(["007", "007", None, "7a"]), ["007", "7a"]),
        (pd.Series(["b", "b", None, "a"], dtype="category"), ["b", "a"]),
        (pd.Series([3, 3, pd.NA, "x"], dtype=object), [3, "x"]),
    ],
)
def test_labels_keep_their_types_and_gaps_are_skips(column, expected):
    days = pd.to_datetime(["2024-01-01"] * 3 + ["2024-01-02"])
    labels = pd.DataFrame({"task": days, "worker": [*"abcd"], "label": column}).set_axis([*"wxyy"])
    found = Aggregator().fit_predict(labels)
    assert [(type(x), x) for x in found.tolist()] == [(type(x), x) for x in expected]
    assert found.index.tolist() == [days[0], days[3]]


@both
def test_numbers_tags_and_views(library):
    names = {"item": [1, 1, 1, 2], "worker": [*"abca"]}
    numbers = aggregate(library.DataFrame(names | {"label": [1, 2, 2, 8]}), scale="numeric")
    assert [row["label"] for row in rows(numbers.consensus)] == pytest.approx([1.7, 8], abs=0.4)
    tags = library.DataFrame(names | {"label": [["x", "y"], ["y", "x"], ["x", "y"], ["z"]]})
    assert list(rows(aggregate(tags, scale="tags").consensus)[0]["label"]) == ["x", "y"]
    views = library.DataFrame(names | {"label": [*"ppqq"], "view": [1, 1, 2, 2]})
    found = rows(aggregate(views, gold={(2, 2): "q"}).consensus)
    assert [(r["item"], r["view"], r["label"], r["gold"]) for r in found] == [
        *((1, 1, "p", False), (1, 2, "q", False), (2, 2, "q", True))
    ]


def test_a_wide_table_has_its_items_in_the_index():
    wide = pd.DataFrame({0: [1, 2, None], 1: [1, 2, 2], 2: [None, 2, 2]}, index=[*"xyz"])
    found = aggregate(wide, wide=True)
    assert found.consensus[["item", "label", "labels"]].values.tolist() == [
        *(["x", 1, 2], ["y", 2, 3], ["z", 2, 2])
    ]
    assert found.workers["worker"].tolist() == [0, 1, 2]


@both
def test_no_labels_give_empty_frames(library):
    empty = library.DataFrame(crowd()).head(0)
    assert [len(frame) for frame in aggregate(empty)] == [0] * 4
    assert len(Aggregator().fit_predict_proba(empty)) == 0


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"worker": ["a", None]}, {}, "row 1: worker is missing"),
        ({"label": ["1", "x"]}, {"scale": "numeric"}, "row 1: the scale is numeric"),
        ({"worker_kind": ["model", "cat"]}, {}, "row 1: worker_kind must be"),
        ({}, {"label": "tag"}, "no column 'tag' for label="),
        ({}, {"label": "item"}, "no item column.*name it with item="),
    ],
)
def test_a_fault_is_named_with_its_row(change, options, message):
    labels = pd.DataFrame({"item": [1, 1], "worker": ["a", "b"], "label": [1, 2]} | change)
    with pytest.raises(BadEvent, match=message):
        aggregate(labels, **options)


def test_a_worker_who_swaps_two_classes_is_corrected_and_not_left_out():
    labels = pd.DataFrame(crowd())
    swapper = labels["worker"] == 4
    labels.loc[swapper, "label"] = labels.loc[swapper, "label"].map({0: 1, 1: 0, 2: 2})
    found = aggregate(labels)
    assert found.workers.set_index("worker")["status"][[4, 99]].tolist() == ["biased", "banned"]
    assert found.alerts.set_index("kind")["worker"].to_dict() == {"bias": 4, "spam": 99}
