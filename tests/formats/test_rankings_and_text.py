import json

import pytest

from streamer import Item, Policy, parse_policy
from streamer.formats.files import open_answers
from streamer.formats.reading import BadFile
from tests.formats.reading import read
from tests.formats.test_kinds import lines
from tests.formats.test_label_studio_kinds import annotation, as_csv, export, hook, labels_in
from tests.formats.test_platforms import by_view, scales, table

RANKING, TEXT = Policy(scale="ranking"), Policy(scale="text")
TIED = '["c",["a","b"]]'


@pytest.mark.parametrize(
    ("value", "label"),
    [
        (["c", "a", "b"], '["c","a","b"]'),
        ("c, a, b", '["c","a","b"]'),
        (["c", ["a", "b"]], TIED),
        ("c > a = b", TIED),
        ({"a": 2, "b": 2, "c": 1}, TIED),
        ([{"value": name, "rank": 1 + (name < "c")} for name in "abc"], TIED),
        ({"rank": [2, 2, 1], "value": ["a", "b", "c"]}, TIED),
    ],
)
def test_a_ranking_keeps_its_order_and_its_ties(value, label):
    record = {"item": "i", "worker": "w", "label": value}
    for text in (lines(record), table(record, record.values())):
        assert read(text, policy=RANKING).votes == [("i", "w", label)]
    assert (
        read(table(["item", "truth"], ["i", value]), open_answers, policy=RANKING).gold[0][2]
        == label
    )


@pytest.mark.parametrize(
    "spell", [list, lambda names: [{"value": x, "rank": n} for n, x in enumerate(names, 1)]]
)
def test_argilla_s_rankings_are_told_from_its_tags_and_have_their_texts(spell):
    record = {"id": "r", "prompt": "Greet", "a": "Hi", "b": "No", "tags.responses": [["a"], []]}
    record["order.responses"] = [spell("ab"), spell("ba")]
    found = read(lines(record | {f"{v}.responses.users": ["ana", "bo"] for v in ("order", "tags")}))
    assert scales(found) == {"order": "ranking", "tags": "tags"}
    assert [label for view, label in by_view(found) if view == "order"] == [
        '["a","b"]',
        '["b","a"]',
    ]
    [item] = [event for event in found.events if isinstance(event, Item)]
    assert (item.text, item.texts) == ("Greet", {"a": "Hi", "b": "No"})


def test_label_studio_s_ranker_is_a_ranking_unless_it_has_buckets():
    value = {"ranker": {"order": ["b", "a"]}}
    ranked = {"from_name": "order", "type": "ranker", "value": value}
    data = {"found": [{"id": "a", "title": "Hi"}, {"id": "b", "body": "No"}]}
    from_file = read(export(annotation(ranked), data=data))
    assert scales(from_file) == {"order": "ranking"}
    assert [e.texts for e in from_file.events if isinstance(e, Item)] == [{"a": "Hi", "b": "No"}]
    for events in (
        from_file.events,
        hook(ranked).events,
        read(as_csv({"order": json.dumps([value])})).events,
    ):
        assert labels_in(events)["7", "order"] == '["b","a"]'
    buckets = hook(ranked | {"value": {"ranker": {"good": ["a"], "bad": ["b"]}}})
    assert buckets.out_of_scope == {"ranker with buckets": 1}


@pytest.mark.parametrize("cell", ["[noise] well | then", '["hi"]', "a" * 20_000, "{}"])
def test_text_is_taken_as_it_is(cell):
    assert (
        read(table(["item", "worker", "transcript"], ["i", "w", cell]), policy=TEXT).votes[0][2]
        == cell
    )


ROWS = [
    (
        item,
        f"w{worker}",
        {
            "said": f"it | was {item} or {worker}",
            "clear": "yn"[item * worker % 2],
            "comment": f"note {item} {worker}" * (item == worker),
        },
    )
    for item in range(4)
    for worker in range(3)
]


def mturk():
    return table(
        ["HITId", "WorkerId", *(f"Answer.{v}" for v in ROWS[0][2])],
        *([i, w, *x.values()] for i, w, x in ROWS),
    )


def toloka():
    header = ["INPUT:audio", "ASSIGNMENT:worker_id", *(f"OUTPUT:{v}" for v in ROWS[0][2])]
    return table(header, *([i, w, *x.values()] for i, w, x in ROWS))


def volunteers():
    rows = (
        [w, i, [{"task": view, "value": value} for view, value in x.items()]] for i, w, x in ROWS
    )
    return table(["user_name", "subject_ids", "annotations"], *rows)


def argilla():
    return lines(
        *(
            {"id": i, "fields": {}, "responses": {v: [{"user_id": w, "value": x[v]}] for v in x}}
            for i, w, x in ROWS
        )
    )


def label_studio():
    def result(view, value):
        kind, key = ("choices", "choices") if view == "clear" else ("textarea", "text")
        return {"from_name": view, "type": kind, "value": {key: [value]}}

    tasks = (
        {"id": i, "annotations": [{"completed_by": w, "result": [result(*y) for y in x.items()]}]}
        for i, w, x in ROWS
    )
    return json.dumps(list(tasks))


def label_studio_csv():
    return as_csv(*({"id": i, "annotator": w} | x for i, w, x in ROWS))


@pytest.mark.parametrize(
    "platform", [mturk, toloka, volunteers, argilla, label_studio, label_studio_csv]
)
def test_text_is_read_when_it_is_asked_for_and_a_comment_box_is_not(platform):
    said = [x["said"] for _, _, x in ROWS]
    for policy in (TEXT, parse_policy({"views": {"said": {"scale": "text"}}})):
        found = read(platform(), policy=policy)
        assert [label for view, label in by_view(found) if view == "said"] == said
        assert {label.view for label in found.labels} == {"said", "clear"}
        assert scales(found).get("clear", policy.scale) == "nominal"
    if platform is label_studio_csv:  # it cannot tell free text from the task's data
        with pytest.raises(BadFile, match="--scale text"):
            read(platform())
        return
    unasked = read(platform())
    assert {label.view for label in unasked.labels} == {"clear"}
    assert "--scale text" in unasked.how
