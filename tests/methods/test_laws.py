"""What holds for every method on every scale that it fits."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict, replace

from streamer.core.api.fields import BadEvent
from streamer.core.api.limits import MAX_MAGNITUDE
from streamer.methods import METHODS, find_method
from tests.methods.crowds import FITS, crowd, panel, votes_of

pytestmark = pytest.mark.filterwarnings("error")
every_method = pytest.mark.parametrize(("name", "scale"), FITS)
BASELINES = {"majority", "mean", "median"}


def fit(name, votes):
    return find_method(name, votes.scale).fit(votes)


def on(*scales):
    return pytest.mark.parametrize(("name", "scale"), [f for f in FITS if f[1] in scales])


@every_method
def test_renumbering_workers_and_items_changes_nothing(name, scale):
    votes, _ = crowd(scale)
    random = np.random.default_rng(1)
    items, workers = random.permutation(votes.items), random.permutation(votes.workers)
    plain = fit(name, votes)
    moved = fit(name, replace(votes, item=items[votes.item], worker=workers[votes.worker]))
    assert moved.value[items] == pytest.approx(plain.value)
    assert moved.confidence[items] == pytest.approx(plain.confidence)
    assert moved.weight[workers] == pytest.approx(plain.weight)
    assert (moved.excluded[workers] == plain.excluded).all()


@on("nominal")
def test_renaming_nominal_classes_changes_nothing(name, scale):
    votes, _ = crowd(scale)
    names = np.array([3.0, 0, 4, 2, 1])
    renamed = fit(name, replace(votes, value=names[votes.value.astype(int)]))
    assert (renamed.value == names[fit(name, votes).value.astype(int)]).all()


@on("ordinal")
def test_reversing_the_scale_reverses_the_answer(name, scale):
    votes, _ = crowd(scale, overlap=4)
    assert (
        fit(name, replace(votes, value=4 - votes.value)).value == 4 - fit(name, votes).value
    ).all()


@on("numeric")
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e9, 0), (1, 1e6)])
def test_the_unit_of_numbers_does_not_matter(name, scale, factor, shift):
    votes, _ = crowd(scale)
    plain, moved = fit(name, votes), fit(name, replace(votes, value=votes.value * factor + shift))
    assert (moved.value - shift) / factor == pytest.approx(plain.value, abs=1e-4)
    assert moved.confidence == pytest.approx(plain.confidence, abs=1e-4)


@every_method
def test_the_same_votes_give_the_same_bytes_and_are_left_alone(name, scale):
    votes, _ = crowd(scale)
    for array in (votes.item, votes.worker, votes.value, votes.gold):
        array.flags.writeable = False
    np.testing.assert_equal(asdict(fit(name, votes)), asdict(fit(name, votes)))


@every_method
@pytest.mark.parametrize("labels", [[0, 1, 2, 3, 4, 2, 2, 1], [3] * 8])
def test_a_unanimous_crowd_is_believed_and_kept(name, scale, labels):
    found = fit(name, panel([labels] * 3, scale))
    assert found.value == pytest.approx(labels)
    assert found.confidence.min() > 0.9
    assert not found.excluded.any()


@every_method
def test_a_lone_vote_is_the_answer(name, scale):
    rows = [(item, item, label) for item, label in enumerate([3, 1, 1, 1])]
    assert fit(name, votes_of(rows, scale)).value == pytest.approx([3, 1, 1, 1])
    assert fit(name, votes_of(rows[:1], scale)).value == pytest.approx([3])


@every_method
def test_no_votes_give_no_items(name, scale):
    found = fit(name, votes_of([], scale, workers=2))
    assert (found.value.shape, found.weight.shape) == ((0,), (2,))


@every_method
def test_gold_overrules_the_crowd(name, scale):
    found = fit(name, panel([[1, 2, 3]] * 3, scale, gold={0: 4}))
    assert (found.value[0], found.confidence[0]) == (4, 1)


@every_method
def test_a_worker_without_votes_changes_nothing(name, scale):
    votes, _ = crowd(scale)
    wider = fit(name, replace(votes, workers=votes.workers + 1))
    assert wider.value == pytest.approx(fit(name, votes).value)
    assert not wider.excluded[-1]


@pytest.mark.parametrize(("name", "scale"), [f for f in FITS if f[0] not in BASELINES])
def test_random_workers_weigh_least_and_the_baseline_is_beaten(name, scale):
    votes, truth = crowd(scale, items=1000, spammers=5)
    found = fit(name, votes)
    plain = fit("mean" if scale == "numeric" else "majority", votes)
    assert found.weight[:5].max() < found.weight[5:].min()
    assert not found.excluded[5:].any()
    assert np.mean((found.value - truth) ** 2) < 0.8 * np.mean((plain.value - truth) ** 2)


@every_method
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(data=st.data())
def test_any_votes_give_a_finite_answer_on_the_scale(name, scale, data):
    classes = data.draw(st.integers(1, 6))
    labels = st.integers(0, classes - 1)
    if scale == "numeric":
        labels |= st.floats(-MAX_MAGNITUDE, MAX_MAGNITUDE)
    ballots = data.draw(
        st.lists(st.dictionaries(st.integers(0, 5), labels, min_size=1), min_size=1)
    )
    gold = data.draw(st.dictionaries(st.integers(0, len(ballots) - 1), labels, max_size=2))
    rows = [(i, w, label) for i, counter in enumerate(ballots) for w, label in counter.items()]
    votes = votes_of(rows, scale, classes, gold)
    found = fit(name, votes)
    assert found.value.shape == found.confidence.shape == (votes.items,)
    assert found.weight.shape == found.excluded.shape == (votes.workers,)
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()
    assert np.isfinite(found.weight).all() and (found.weight >= 0).all()
    if scale == "numeric":
        assert np.isfinite(found.value).all() and np.isfinite(found.error).all()
    else:
        assert set(found.value) <= set(range(classes))


@on("nominal", "ordinal")
def test_a_thousand_classes_and_workers_need_no_dense_table(name, scale):
    votes, truth = crowd(scale, items=2000, workers=1000, spammers=100, classes=1000)
    tracemalloc.start()
    found = fit(name, votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1000 * 1000  # less than one float for each worker and class
    assert np.mean(found.value == truth) > (0.4 if name in ("mean", "vancouver") else 0.85)


def test_a_method_that_does_not_fit_is_refused_with_those_that_do():
    with pytest.raises(BadEvent) as refusal:
        find_method("glad", "numeric")
    assert str(refusal.value) == (
        "method 'glad' does not fit the numeric scale; "
        "choose from default, mean, median, vancouver, truth-discovery, srdf, multi-view"
    )


def test_an_unknown_method_is_refused_with_those_that_fit():
    with pytest.raises(BadEvent, match=r"'Dawid' is not known.*majority.*dawid-skene"):
        find_method("Dawid", "nominal")


def test_every_published_name_stays():
    names = "majority mean median vancouver truth-discovery dawid-skene glad srdf itsc-td"
    assert set(METHODS) >= {*names.split(), "multi-view", "swf-td"}


@pytest.mark.parametrize(("name", "scale"), [f for f in FITS if f[1] != "numeric"])
@pytest.mark.parametrize("classes", [2, 4])
def test_a_little_gold_on_the_crowds_mistakes_does_not_turn_it(name, scale, classes):
    votes, truth = crowd(scale, seed=classes, items=400, workers=12, classes=classes)
    hard = votes.item < 20  # nearly everyone gives these the same wrong answer
    misled = hard & (np.arange(len(hard)) % 7 > 0)
    votes = replace(votes, value=np.where(misled, (truth[votes.item] + 1) % classes, votes.value))
    plain = np.mean((fit(name, votes).value == truth)[20:])
    for count in (1, 5, 20):
        gold = np.where(np.arange(votes.items) < count, truth, np.nan)
        found = fit(name, replace(votes, gold=gold))
        assert np.mean((found.value == truth)[20:]) >= plain - 0.02
