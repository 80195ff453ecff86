"""With `qualify`, a newcomer gets gold until they pass."""

import pytest

from streamer import BadEvent, Gold, Label, Override, UpdatePolicy
from tests.reviewing.jobs import CLASSES, restarted, run

TRUTH = {f"g{n}": CLASSES[n % 5] for n in range(30)}
GOLD = [Gold(item, label) for item, label in TRUTH.items()]


def take_test(project, worker, right):
    served = []
    while len(served) < 10:
        served.append(item := project.gold_for(worker))
        assert len(served) == 1 or project.worker(worker).qualification == "testing"
        wrong = CLASSES[(CLASSES.index(TRUTH[item]) + 1) % 5]
        project.apply(Label(item, worker, TRUTH[item] if len(served) <= right else wrong))
    return served


@pytest.mark.parametrize(("right", "state"), [(8, "passed"), (7, "failed"), (3, "failed")])
def test_ten_gold_tasks_decide(right, state):
    project = run(*GOLD, qualify={}, gold={"schedule": "off"})
    take_test(project, "new", right)
    for each in (project, restarted(project), restarted(project, rebuild=True)):
        record = each.worker("new")
        assert (record.qualification, record.gold_item) == (state, None)
        assert ("did not pass" in record.message) == (state == "failed")
        assert each.summary().qualifications == {state: 1}
    assert ("not_qualified" in {each.kind for each in project.alerts()}) == (state == "failed")


def test_a_person_can_let_them_try_again_on_other_gold():
    project = run(*GOLD, qualify={})
    first = take_test(project, "new", 6)
    project.apply(Override("new", "retry", "lead", "had a bad day"))
    assert project.worker("new").gold_to_qualify == 10 and not project.alerts()
    assert not {*first} & {*take_test(project, "new", 10)}
    assert project.worker("new").qualification == "passed"
    with pytest.raises(BadEvent, match="nothing to retry"):
        project.apply(Override("new", "retry", "lead", "again"))


def test_correcting_the_gold_that_failed_them_lets_them_pass():
    project = run(*GOLD, qualify={})
    missed = take_test(project, "new", 7)[-1]
    project.apply(Gold(missed, next(project.votes(missed)).label))
    assert project.worker("new").qualification == "passed" and not project.alerts()


def test_those_already_at_work_and_models_are_not_tested():
    project = run(*GOLD, Label("1", "old", "cat"), UpdatePolicy({"qualify": {}}))
    project.apply(Label("1", "prompt", "cat", worker_kind="model"))
    assert [each.qualification for each in project.workers()] == ["passed", None]
