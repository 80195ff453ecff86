"""Each method, chosen by the policy, as a project's refit."""

import numpy as np
import pytest

from streamer import BadEvent, Gold, Label, Project, Refresh, SetPolicy
from streamer.methods import METHODS
from tests.methods.crowds import FITS, crowd, panel


def policy(name, scale):
    classes = [] if scale == "numeric" else list(range(5))
    return {"method": name, "scale": scale, "classes": classes, "bans": {"shadow": True}}


def feed(project, votes, view=""):
    for item in np.flatnonzero(~np.isnan(votes.gold)):
        project.apply(Gold(item, votes.gold[item], view))
    for item, worker, value in zip(votes.item, votes.worker, votes.value, strict=True):
        project.apply(Label(item, worker, value, view))
    project.apply(Refresh())


def published(project, items, view=""):
    return [float(project.item(str(item), view).label) for item in range(items)]


@pytest.mark.parametrize(("name", "scale"), FITS)
def test_after_a_refresh_the_consensus_is_the_methods_and_survives_a_restart(name, scale):
    votes, truth = crowd(scale, items=120, overlap=4, spammers=5)
    missed = np.abs(np.bincount(votes.item, votes.value) / np.bincount(votes.item) - truth)
    easy = missed.argsort()[:10]  # a project keeps gold that the crowd fails from a method
    votes.gold[easy] = truth[easy]
    project = Project(policy=policy(name, scale))
    feed(project, votes)
    expected = METHODS[name].fit(votes).value
    assert published(project, votes.items) == pytest.approx(expected, abs=1e-3)
    assert list(Project.restore(project.snapshot()).consensus()) == list(project.consensus())


def test_multi_view_trusts_each_worker_where_they_are_good():
    truth = [0, 1, 2, 3, 4] * 4
    noise = [(label + 1 + place % 4) % 5 for place, label in enumerate(truth)]
    project = Project(policy=policy("multi-view", "nominal"))
    feed(project, panel([[*truth, 1], [*noise, 2], truth, truth], "nominal"), "colour")
    feed(project, panel([[*noise, 1], [*truth, 2], truth, truth], "nominal"), "shape")
    assert [project.item("20", view).label for view in ("colour", "shape")] == ["1", "2"]


def test_a_new_policy_changes_the_method():
    project = Project(policy=policy("mean", "numeric"))
    feed(project, panel([[1], [2], [9]], "numeric"))
    assert published(project, 1) == [4]
    project.apply(SetPolicy(policy("median", "numeric")))
    project.apply(Refresh())
    assert published(project, 1) == [2]


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "glad", "scale": "numeric"},
        {"method": "glad", "views": {"size": {"scale": "numeric"}}},
    ],
)
def test_a_policy_whose_method_does_not_fit_a_view_is_refused(settings):
    with pytest.raises(BadEvent, match=r"does not fit the numeric scale.*vancouver"):
        Project(policy=settings)
