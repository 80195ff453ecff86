"""What is known of a worker from another project."""

import pytest

from streamer import Erase, Gold, Label, Prior, Project, Refresh
from tests.web.support import crowd

PRIORS = [Prior("strong", 0.98, 500, "last-year"), Prior("weak", 0.3, 500, "last-year")]


@pytest.fixture
def project():
    project = Project()
    project.apply_many([*crowd(), Refresh(), *PRIORS])
    return project


@pytest.mark.parametrize("order", [1, -1])
def test_a_prior_sets_the_weight_of_a_workers_first_label(project, order):
    project = Project.restore(project.snapshot())
    project.apply_many([Label("a", "strong", "owl"), Label("a", "weak", "dog")][::order])
    weights = {vote.worker: vote.weight for vote in project.votes("a")}
    assert weights["strong"] > 1.5 * weights["weak"]
    assert project.item("a").label == "owl"
    project.apply(Refresh())
    assert project.item("a").label == "owl"


def test_a_poor_prior_brings_gold_sooner(project):
    names = {f"p{n}": (0.98, 0.3)[n % 2] for n in range(16)}
    project.apply_many(Gold(f"g{n}", "cat") for n in range(20))
    project.apply_many(Prior(name, accuracy, 500) for name, accuracy in names.items())
    waits = {}
    for turn in range(60):
        for name in names:
            if gold := project.gold_for(name):
                waits.setdefault(name, turn)
            project.apply(Label(gold or f"{name}-{turn}", name, "cat"))
    good, poor = (sum(waits.get(name, 60) for name in list(names)[side::2]) for side in (0, 1))
    assert poor < good / 2


def test_a_prior_is_no_evidence_and_is_erased_with_its_worker(project):
    project.apply_many([Label(c.item, "weak", c.label) for c in project.consensus()])
    record = project.worker("weak")
    assert (record.status, record.risk < 0.1, record.prior) == ("ok", True, PRIORS[1])
    project.apply_many([Erase("weak"), Erase("strong")])
    assert not any(b"last-year" in page for page in project.snapshot().values())
