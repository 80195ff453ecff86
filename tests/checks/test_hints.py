"""Items' text and models' labels order the review queue, and touch nothing else."""

import random
import subprocess
import sys

import pytest
from msgspec import msgpack

from streamer import Erase, Item, Label, Project, Refresh
from streamer.core.api.events import Reject

CLASSES = ["cat", "dog", "fox"]
PAGE = "derived/text-learner"


def job(telling=True, items=600, model_accuracy=None):
    """Return events with one label an item, a fifth of them wrong, and those items."""
    chance, events, wrong = random.Random(0), [], set()
    for n in range(items):
        truth = label = chance.choice(CLASSES)
        if chance.random() < 0.2:
            label = chance.choice([name for name in CLASSES if name != truth])
            wrong.add(f"i{n}")
        words = [f"word{chance.randrange(200)}" for _ in range(6)]
        words += [f"{truth}{chance.randrange(8)}" for _ in range(3 * bool(telling))]
        if telling is not None:
            events.append(Item(f"i{n}", text=" ".join(words)))
        events.append(Label(f"i{n}", f"w{n % 6}", label))
        if model_accuracy:
            guess = truth if chance.random() < model_accuracy else chance.choice(CLASSES)
            events.append(Label(f"i{n}", "model", guess, worker_kind="model"))
    return [*events, Refresh()], wrong


def run(events):
    project = Project(policy={"classes": CLASSES})
    assert not project.apply_many(events, alerts_only=True).refused
    return project


def pointed_at(project, words):
    return [row.item for row in project.review() if words in row.reason]


@pytest.fixture(scope="module")
def learned():
    return run(job()[0])


def test_text_puts_mistakes_at_the_head_of_the_queue(learned):
    head = learned.review(60)
    assert sum(row.item in job()[1] for row in head) >= 48
    assert "such a text" in head[0].reason


def test_text_that_comes_after_its_labels_is_learned():
    events, wrong = job()
    project = run([*sorted(events, key=lambda event: type(event) is Item), Refresh()])
    assert sum(row.item in wrong for row in project.review(60)) >= 48


def test_text_that_says_nothing_is_not_memorised_and_points_at_nothing():
    assert pointed_at(run(job(telling=False)[0]), "such a text") == []


def test_text_changes_no_answer_and_no_record(learned):
    plain = run([Item(e.item) if type(e) is Item else e for e in job()[0]])
    assert list(plain.consensus()) == list(learned.consensus())
    assert list(plain.workers()) == list(learned.workers())
    assert PAGE not in plain.snapshot()


def test_a_restart_or_a_rebuild_keeps_what_was_learned(learned):
    events, wrong = job()
    resumed = Project.restore(run(events[:701]).snapshot())
    for event in events[701:]:
        resumed.apply(event)
    assert resumed.snapshot()[PAGE] == learned.snapshot()[PAGE]
    assert b"word" not in learned.snapshot()[PAGE]
    rebuilt = Project.restore(learned.snapshot(), rebuild=True)
    assert sum(row.item in wrong for row in rebuilt.review(60)) >= 48


def test_an_erased_workers_labels_leave_the_weights(learned):
    def classifiers(project):
        return msgpack.decode(project.snapshot()[PAGE])["classifiers"]

    erased = Project.restore(learned.snapshot())
    erased.apply_many([Erase("w0"), Refresh()])
    never = run([event for event in job()[0] if getattr(event, "worker", "") != "w0"])
    assert classifiers(erased) == classifiers(never) != classifiers(learned)


def test_without_text_river_is_not_imported():
    program = """
import sys, streamer
project = streamer.Project()
project.apply_many(streamer.Item(n, url="https://example.org") for n in range(300))
project.apply_many([*(streamer.Label(n, n % 5, n % 2) for n in range(300)), streamer.Refresh()])
assert project.review() and "river" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("accuracy", [0.9, 0.001])
def test_a_models_dissent_is_heeded_only_if_it_does_better_than_guess(accuracy):
    events, wrong = job(telling=None, model_accuracy=accuracy)
    project = run(events)
    pointed = pointed_at(project, "A model gives")
    if accuracy > 0.5:
        assert len(wrong.intersection(pointed)) > 0.9 * len(wrong)
        assert sum(row.item in wrong for row in project.review(60)) >= 36
    else:
        assert pointed == []
    assert not any(project.is_banned(f"w{n}") for n in range(6))


def test_a_rejected_item_waits_at_the_end_of_the_queue_until_it_is_labelled_again():
    project = run([*(Label(n, n % 3, CLASSES[n % 2]) for n in range(30)), Reject(7, 1), Refresh()])
    assert pointed_at(project, "rejected") == [project.review()[-1].item] == ["7"]
    project.apply(Label(7, 2, "cat"))
    assert pointed_at(project, "rejected") == []


def test_opinions_are_queued_by_how_far_people_differ_and_get_no_hints():
    project = Project(policy={"subjective": True})
    project.apply_many(job(items=150, model_accuracy=0.9)[0])
    project.apply_many([*(Label("i0", f"w{n}", CLASSES[n % 3]) for n in range(6)), Refresh()])
    queue = project.review()
    assert [row.confidence for row in queue] == sorted(row.confidence for row in queue)
    assert len(pointed_at(project, "would give this answer")) == 150
    assert PAGE not in project.snapshot()
