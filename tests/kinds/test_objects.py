import json
from random import Random
from statistics import fmean

import pytest

from streamer import BadEvent, Gold, Label, Project, Refresh, SetPolicy
from streamer.core.api.shapes import MAX_OBJECTS
from tests.kinds.jobs import finished, labels_of, named, project_of


def span(start, end, label=None):
    return {"start": start, "end": end} | ({"label": label} if label else {})


def box(x, y, width=100, height=100, label=None):
    return {"x": x, "y": y, "width": width, "height": height} | ({"label": label} if label else {})


def consensus_of(scale, *labels):
    return project_of(scale, [Label(1, n, label) for n, label in enumerate(labels)]).item(1)


def merged(scale, *labels):
    return json.loads(consensus_of(scale, *labels).label)


def test_each_tag_is_decided_by_itself():
    found = consensus_of("tags", ["a", "b"], ["b", "a", "x"], "a|c", ["a", "b", "c"], ["a", "c"])
    assert found.label == '["a","b","c"]'
    a, b, c = found.object_confidences
    assert a > max(b, c) and found.confidence < min(b, c)


@pytest.mark.parametrize("scale", ["tags", "spans", "boxes"])
def test_an_empty_list_is_an_answer(scale):
    found = consensus_of(scale, [], [], [])
    assert (found.label, found.labels, found.object_confidences) == ("[]", 3, ())


def test_boxes_are_averaged_and_a_stray_one_is_dropped():
    (found,) = merged("boxes", [box(8, 0)], [box(10, 0), box(500, 500)], [box(12, 0)], [box(10, 0)])
    assert found == box(10, 0)


def test_boxes_in_shares_of_an_image_keep_their_precision():
    (found,) = merged("boxes", *([box(x, 0.5, 0.02, 0.03)] for x in (0.101, 0.102, 0.103)))
    assert found == box(0.102, 0.5, 0.02, 0.03)


def test_two_objects_on_each_other_stay_two():
    both = [box(0, 0, label="horse"), box(5, 5, label="rider")]
    assert merged("boxes", both, both, both) == both
    nested = [span(0, 8, "LOC"), span(0, 14, "ORG")]
    assert merged("spans", nested, nested, nested) == nested


def test_a_spans_start_end_and_class_are_voted_on_apart():
    votes = [span(0, 9, "PER")], [span(4, 12, "PER")], [span(4, 9, "ORG")]
    assert merged("spans", *votes) == [span(4, 9, "PER")]


def test_a_word_backs_the_phrase_that_it_is_in():
    assert merged("spans", [span(10, 50)], [span(20, 24)], [span(10, 50)], []) == [span(10, 50)]


@pytest.mark.parametrize(
    ("scale", "words"),
    [("tags", "misses '"), ("spans", "spans too early"), ("boxes", "too wide")],
)
def test_a_bias_is_put_into_words(scale, words):
    (name,) = named(scale, "biased")
    assert words in finished(scale).worker(name).views[""].bias


def test_a_known_bias_is_taken_out_of_a_lone_label():
    project, (name,) = finished("spans"), named("spans", "biased")
    project.apply(Label("new", name, [span(16, 30, "cat")]))
    assert json.loads(project.item("new").label) == [span(20, 30, "cat")]
    project, (name,) = finished("boxes"), named("boxes", "biased")
    project.apply(Label("new", name, [box(85, 0, 130, label="cat")]))
    (found,) = json.loads(project.item("new").label)
    assert (found["x"], found["width"]) == pytest.approx((100, 100), abs=6)


@pytest.mark.parametrize("scale", ["tags", "spans", "boxes"])
def test_marking_nothing_is_named_in_the_ban(scale):
    (name,) = named(scale, "constant")
    assert "marked nothing on" in finished(scale).worker(name).reason


def test_where_most_items_are_empty_a_blank_worker_is_caught_on_the_rest():
    random, labels = Random(1), []
    for item in range(350):
        truth = random.sample("abcd", 1) if random.random() < 0.2 else []
        labels.append(Label(item, "blank", []))
        for worker in random.sample(range(6), 3):
            labels.append(Label(item, worker, truth if random.random() < 0.9 else []))
    project = project_of("tags", labels)
    assert [each.worker for each in project.workers() if each.banned_at] == ["blank"]


def test_precision_and_recall_tell_a_sparing_worker_from_an_eager_one():
    random, labels = Random(2), []
    rates = {"sparing": (0.6, 0), "eager": (1, 0.25), "a": (0.9, 0.02), "b": (0.9, 0.02)}
    for item in range(150):
        truth = random.sample("abcdef", 2)
        for worker, (finds, adds) in rates.items():
            tags = [t for t in "abcdef" if random.random() < (finds if t in truth else adds)]
            labels.append(Label(item, worker, tags))
    project = project_of("tags", labels)
    sparing, eager = (project.worker(name).views[""] for name in ("sparing", "eager"))
    assert (sparing.precision, sparing.recall) == pytest.approx((1, 0.6), abs=0.08)
    assert (eager.precision, eager.recall) == pytest.approx((2 / 3, 1), abs=0.08)
    assert not any(each.banned_at for each in project.workers())


def test_a_wrong_outline_costs_precision_and_recall():
    labels = [
        Label(item, worker, [span(0, 5 + (worker == 0 and item % 2), "PER")])
        for item in range(40)
        for worker in range(4)
    ]
    record = project_of("spans", labels).worker(0).views[""]
    assert (record.precision, record.recall) == pytest.approx((0.5, 0.5), abs=0.05)


def test_a_ban_on_crowded_labels_has_short_examples():
    full = [box(n * 20, 0, 10, 10, "car") for n in range(30)]
    labels = [
        Label(item, worker, [each | {"y": 20 * item} for each in full] if worker else [])
        for item in range(30)
        for worker in range(4)
    ]
    (alert,) = (each for each in project_of("boxes", labels).alerts() if each.kind == "spam")
    assert alert.evidence["examples"][0]["expected"] == "30 boxes (car)"


def test_gold_teaches_that_faint_objects_count():
    random, plain, faint = Random(3), box(0, 0), box(300, 300)
    labels = [
        Label(item, worker, [plain, faint] if random.random() < 0.3 else [plain])
        for item in range(60)
        for worker in range(8)
    ]

    def found(project):
        return sum(len(json.loads(project.item(n).label)) == 2 for n in range(25, 60))

    gold = [Gold(item, [plain, faint]) for item in range(25)]
    assert found(project_of("boxes", gold + labels)) > found(project_of("boxes", labels)) + 12


def test_gold_shows_what_every_worker_misses():
    labels = [Label(item, worker, ["plain"]) for item in range(60) for worker in range(4)]
    gold = [Gold(item, ["plain", "hidden"][: 1 + item % 2]) for item in range(40)]
    assert project_of("tags", labels).item(59).confidence > 0.95
    assert project_of("tags", labels + gold).item(59).confidence == pytest.approx(0.5, abs=0.2)


def test_errors_that_go_together_lower_the_confidence_of_whole_answers():
    def said_and_right(recalls):
        random, labels, truths = Random(4), [], {}
        for item in map(str, range(200)):
            recall, truths[item] = random.choice(recalls), sorted(random.sample("abcdefgh", 3))
            for worker in random.sample(range(8), 4):
                tags = [tag for tag in truths[item] if random.random() < recall]
                labels.append(Label(item, worker, tags))
        found = [*project_of("tags", labels).consensus()]
        right = fmean(json.loads(each.label) == truths[each.item] for each in found)
        return fmean(each.confidence for each in found), right

    said, right = said_and_right([0.8])
    assert said == pytest.approx(right, abs=0.08)
    assert said_and_right([0.95, 0.95, 0.5])[0] < said - 0.15


@pytest.mark.parametrize("scale", ["tags", "boxes"])
def test_a_stored_objects_confidence_does_not_depend_on_where_batches_end(scale):
    def stored(size):
        project, rows, labels = project_of(scale), {}, labels_of(scale)[:300]
        for start in range(0, len(labels), size):
            project.apply_many(labels[start : start + size], alerts_only=True)
            rows |= {each.item: each for each in project.take_changes().consensus}
        return rows

    rows = stored(7)
    assert rows == stored(300) and any(each.object_confidences for each in rows.values())


def test_opinions_keep_what_most_people_mark():
    labels = [Label(1, n, ["a", "b"] if n < 2 else ["a"]) for n in range(5)]
    found = project_of("tags", labels, subjective=True).item(1)
    assert (found.label, found.confidence) == ('["a"]', pytest.approx(3.5 / 6, abs=1e-3))


def test_a_label_may_have_as_many_objects_as_the_limit_and_no_more():
    full = [box(n % 50 * 20, n // 50 * 20, 10, 10) for n in range(MAX_OBJECTS)]
    project = project_of("boxes", [Label(1, worker, full) for worker in range(3)])
    assert len(project.item(1).object_confidences) == MAX_OBJECTS
    with pytest.raises(BadEvent, match="the limit is 2,000"):
        project.apply(Label(1, "w", [*full, box(5_000, 0)]))


def test_a_pile_of_boxes_is_matched_whole():
    pile = [box(n, 0, 400, 400) for n in range(40)]
    shifted = [each | {"x": each["x"] + 60} for each in pile]
    project = project_of("boxes", [Label(1, n, each) for n, each in enumerate([pile, shifted])])
    assert len(project.chances(1)) <= 40


def test_an_item_may_have_very_many_votes():
    labels = [Label(1, n, ["a"] if n % 5 else ["b"]) for n in range(150)]
    assert project_of("tags", labels).item(1).label == '["a"]'


@pytest.mark.parametrize(
    ("scale", "label", "cause"),
    [
        ("spans", [span(5, 2)], "end .2. must be after start .5."),
        ("boxes", [box(0, 0), box(0, 0, -3)], "number 2 .* above zero"),
        ("boxes", [box(float("nan"), 0)], "x must be a number"),
        ("boxes", [0, 0, 50, 50], "not an object"),
        ("spans", "PER", "not a JSON list"),
        ("tags", ["cat", "cow"], "unknown class 'cow'"),
    ],
)
def test_a_bad_label_is_refused_with_its_cause(scale, label, cause):
    with pytest.raises(BadEvent, match=cause):
        project_of(scale, classes=["cat", "dog"]).apply(Label(1, "w", label))


@pytest.mark.parametrize("label", [[0, 0, 50, 50], [box(0, 0)], ["a", "a"]])
def test_a_list_that_is_no_class_names_the_scale(label):
    with pytest.raises(BadEvent, match="--scale"):
        Project().apply(Label(1, "w", label))


def test_a_view_that_began_as_nominal_can_become_tags():
    votes = [["a", "b"], ["a", "c"], ["b", "c"], ["a", "b", "c"]]
    project = project_of("nominal", [Label(1, n, each) for n, each in enumerate(votes)])
    project.apply(SetPolicy({"scale": "tags"}))
    assert project.item(1).label == '["a","b","c"]'


def test_merged_classes_are_merged_inside_a_label():
    labels = [Label(1, n, [span(0, 4, name)]) for n, name in enumerate(["person", "PER", "person"])]
    project = project_of("spans", labels, merge={"classes": {"person": "PER"}})
    project.apply(Refresh())
    assert json.loads(project.item(1).label) == [span(0, 4, "PER")]
