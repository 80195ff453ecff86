from random import Random
from statistics import fmean

import pytest
from msgspec.structs import replace
from rapidfuzz.distance import Levenshtein

from streamer import BadEvent, Erase, Gold, Label, Refresh, Ruling, SetPolicy
from streamer.core.api.limits import MAX_TEXT_CHARS
from streamer.simulate.crowd import simulate
from tests.kinds.jobs import crowd_of, finished, labels_of, named, project_of


def consensus_of(*texts, **policy):
    return project_of("text", [Label(1, n, x) for n, x in enumerate(texts)], **policy).item(1)


def words(text):
    return text.lower().rstrip(".").split()


def error_rate(text, truth):
    return Levenshtein.distance(words(text), words(truth)) / len(words(truth))


def honest_labels(items, **options):
    crowd = simulate(2, scale="text", items=items, workers=10, spammers=0, biased=0, **options)
    return crowd, [each for each in crowd.events if isinstance(each, Label)]


def test_the_consensus_may_be_a_text_that_nobody_wrote():
    found = consensus_of(
        "the quick brown fax jumps", "a quick brown fox", "the quack brown fox jumps"
    )
    assert found.label == "the quick brown fox jumps"
    the, _, brown, *_ = found.object_confidences
    assert len(found.object_confidences) == 5 and found.confidence < the < brown


def test_words_that_the_most_central_text_lacks_are_put_in():
    texts = [
        "a b c d e f g h",
        "a x c d so so e f g h",
        "a b c d so so e f y z",
        "q r c d so so e f g h",
    ]
    assert consensus_of(*texts).label == "a b c d so so e f g h"


def test_the_case_punctuation_and_line_breaks_of_most_are_kept():
    texts = ["dear anna hello", "Dear Anna,\nhello!", "Dear Anna,\nhello.", "Dear anna, hello!"]
    assert consensus_of(*texts[1:], texts[0]).label == "Dear Anna,\nhello!"


@pytest.mark.parametrize(
    ("ignored", "variant"),
    [("case", "CAFÉ NOIR"), ("punctuation", "café, noir!"), ("accents", "cafe noir")],
)
def test_the_policy_says_what_is_ignored(ignored, variant):
    def accuracy(project):
        return project.worker("w").views[""].accuracy

    events = [each for n in range(9) for each in (Gold(n, "café noir"), Label(n, "w", variant))]
    project = project_of("text", events, text={"ignore": [ignored]})
    lenient = accuracy(project)
    project.apply(SetPolicy({"scale": "text", "text": {"ignore": []}}))
    assert lenient > 0.85 and accuracy(project) < 0.6


def test_characters_are_voted_on_where_the_policy_says_so():
    found = consensus_of(
        "今日は良い天器です",
        "京日は良い天気です",
        "今日は好い天気です",
        text={"unit": "characters"},
    )
    assert found.label == "今日は良い天気です" and len(found.object_confidences) == 9


@pytest.mark.parametrize("text", ["...", '["a", "b"]', "cat|dog", "007", "[laughs] yes"])
def test_any_text_stays_as_it_was_written(text):
    assert consensus_of(text, text, text).label == text


def test_gold_may_look_like_a_list():
    project = project_of("text", [Label(1, "w", "[laughs] yes"), Gold(1, "[laughs] yes")])
    assert project.chances(1) == {} and project.detail(1).consensus.label == "[laughs] yes"


def test_a_label_may_be_as_long_as_the_limit_and_no_longer():
    random = Random(1)
    text = " ".join(str(random.randrange(10**4, 10**5)) for _ in range(MAX_TEXT_CHARS // 6))
    assert consensus_of(text, text[6:], text[:-6]).label == text
    for start in "a[":
        with pytest.raises(BadEvent, match="the limit is 50,000"):
            project_of("text").apply(Label(1, "w", start + "a" * MAX_TEXT_CHARS))


def test_an_item_may_have_very_many_votes():
    assert consensus_of(*["a b c" if n % 5 else f"x{n} b" for n in range(90)]).label == "a b c"


def test_a_workers_accuracy_is_one_less_their_word_error_rate():
    project, truth = finished("text"), crowd_of("text").truth
    for name in named("text", "honest", "biased"):
        own = [each for each in labels_of("text") if each.worker == name]
        rate = fmean(error_rate(each.label, truth[each.item, ""]) for each in own)
        assert project.worker(name).views[""].accuracy == pytest.approx(1 - rate, abs=0.05)


def test_words_are_right_about_as_often_as_their_confidence_says():
    truth, found = crowd_of("text").truth, []
    for each in finished("text").consensus():
        true = words(truth[each.item, ""])
        found += zip(each.object_confidences, [x in true for x in words(each.label)], strict=True)
    found.sort()
    for part in (found[: len(found) // 10], found[len(found) // 10 :]):
        said, right = map(fmean, zip(*part, strict=True))
        assert said == pytest.approx(right, abs=0.1)


def test_each_way_of_not_listening_is_banned_and_named():
    (crowd, labels), random = honest_labels(60), Random(1)
    habits = {
        "wrote 'no speech' on": lambda: "no speech",
        "look like gibberish": lambda: "".join(random.choices("xyzq ", k=30)) + "q",
        "no better than another item's text": lambda: random.choice(labels).label,
    }
    planted = [
        Label(item, name, x()) for item, _ in [*crowd.truth][:20] for name, x in habits.items()
    ]
    project = project_of("text", labels + planted)
    reasons = {each.worker: each.reason for each in project.workers() if each.banned_at}
    assert reasons.keys() == habits.keys() and all(name in reasons[name] for name in habits)


def test_where_most_answers_are_the_same_only_the_one_who_always_gives_it_is_banned():
    random, labels = Random(1), []
    for item in range(250):
        truth = "none" if random.random() < 0.7 else f"code{item}"
        labels.append(Label(item, "idle", "none"))
        for worker in random.sample(range(6), 3):
            labels.append(
                Label(item, worker, truth if random.random() < 0.9 else f"x{worker}{item}")
            )
    assert [each.worker for each in project_of("text", labels).workers() if each.banned_at] == [
        "idle"
    ]


def test_a_worker_who_stops_early_is_told_by_how_much():
    (name,) = named("text", "biased")
    assert "% fewer words" in finished("text").worker(name).views[""].bias


@pytest.mark.parametrize("noisy", [False, True])
def test_someone_who_pastes_a_models_transcript_is_found(noisy):
    (crowd, labels), random = honest_labels(150), Random(1)
    if noisy:  # no two people give the same text
        labels = [replace(x, label=f"{x.label} {x.worker} {x.worker}") for x in labels]
    by_model = {
        item: " ".join(x if random.random() < 0.85 else "uh" for x in words(truth))
        for (item, _), truth in crowd.truth.items()
    }
    paster = labels[0].worker
    labels = [replace(x, label=by_model[x.item]) if x.worker == paster else x for x in labels]
    models = [Label(item, "asr", text, worker_kind="model") for item, text in by_model.items()]
    alerts = project_of("text", models + labels).alerts()
    assert [each.worker for each in alerts if each.kind == "copies_model"] == [paster]


def test_gold_shows_what_every_worker_mishears():
    labels = [Label(n, worker, f"plain text {n}") for n in range(60) for worker in range(4)]
    gold = [Gold(n, f"{['plain', 'plane'][n % 2]} text {n}") for n in range(40)]
    assert project_of("text", labels).item(59).confidence > 0.92
    assert project_of("text", labels + gold).item(59).confidence == pytest.approx(0.5, abs=0.2)


def test_opinions_are_not_merged():
    texts = ["a fine film", "a dull book", "the fine book", "a fine film"]
    found = consensus_of(*texts, subjective=True)
    assert (found.label, found.confidence) == ("a fine film", 0.5)


def test_an_erased_workers_words_leave_the_project():
    labels = [Label(n, w, f"take {n} of {w % 2}") for n in range(6) for w in range(3)]
    own = [Label(n, "anna", f"take {n} Zebrastrasse") for n in range(8)]
    project = project_of("text", [*own, *labels, Gold(1, "take one"), Ruling(2, "take two")])
    assert any(b"Zebrastrasse" in page for page in project.snapshot().values())
    project.apply_many([Erase("anna"), Refresh()])
    assert not any(b"ebrastrasse" in page for page in project.snapshot().values())
    assert [project.item(n).label for n in range(3)] == ["take 0 of 0", "take one", "take two"]
