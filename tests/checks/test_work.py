"""Teams and workers in a period, and the mistakes that may be shown to them."""

import random

import msgspec
import pytest

from streamer import BadEvent, Erase, Gold, Label, Project, Refresh, Ruling
from streamer.core.api.events import Reject
from streamer.core.api.teams import Confusion

DAY = 86_400.0
MONDAY = 1_772_409_600.0  # 2026-03-02
KINDS = {  # a right and a wrong label, and what else a label needs
    "nominal": ("cat", "dog", {}),
    "ordinal": ("1", "5", {}),
    "numeric": ("10", "90", {}),
    "tags": ('["a"]', '["b"]', {}),
    "spans": ([{"start": 0, "end": 4}], [{"start": 10, "end": 14}], {}),
    "pair": ("x", "y", {"left": "x", "right": "y"}),
}


def run(*events, policy=None):
    project = Project(policy=policy)
    assert not project.apply_many([*events, Refresh()]).refused
    return project


def two_weeks():
    """Ann and Bo of North label for two weeks, and Cy of South for the second."""
    shifts = [("ann", "north", 0), ("bo", "north", 0), ("cy", "south", 7)]
    return [
        Label(f"{worker}{day}", worker, "cat", time=MONDAY + day * DAY, seconds=day + 1, team=team)
        for worker, team, first in shifts
        for day in range(first, 14)
    ]


def test_a_period_holds_its_start_and_not_its_end_and_counts_what_has_no_time():
    project = run(*two_weeks(), Label("late", "ann", "dog"))
    week = project.work(MONDAY, MONDAY + 7 * DAY)
    [north] = week.teams
    assert (north.team, north.workers, north.labels, week.untimed) == ("north", 2, 14, 1)
    assert (north.seconds, north.median_seconds) == (56, 4)
    assert [(each.team, each.labels) for each in project.work().teams] == [
        ("north", 29),
        ("south", 7),
    ]
    assert [each.worker for each in project.work(team="south").workers] == ["cy"]
    [[_, _, workers, *_]] = project.vote_columns(since=MONDAY + 13 * DAY, team="north")
    assert workers.tolist() == ["ann", "bo"]
    assert project.work(since=MONDAY + 99 * DAY).teams == Project().work().teams == []
    with pytest.raises(BadEvent, match="since must come before until"):
        project.work(MONDAY, MONDAY - 1)


@pytest.mark.parametrize("scale", KINDS)
def test_checks_and_mistakes_are_counted_on_every_scale(scale):
    right, wrong, fields = KINDS[scale]
    given = {"good": right, "fixed": wrong, "rejected": wrong, "unchecked": right}
    labels = [Label(item, "w", label, **fields) for item, label in given.items()]
    checks = Ruling("good", right), Ruling("fixed", right), Reject("rejected", "w", reason="Blurry")
    project = run(*labels, *checks, policy={"scale": scale})
    [work] = project.work().workers
    assert (work.checked, work.accepted) == (3, 1)
    found = [(each.item, each.found_by, each.reason) for each in project.feedback("w").mistakes]
    assert found == [("rejected", "rejection", "Blurry"), ("fixed", "ruling", "")]


def test_rework_is_not_accepted_at_first_check_but_a_withdrawn_rejection_is_no_check():
    project = run(
        Label("a", "w", "dog"), Label("b", "w", "dog"), Reject("a", "w"), Reject("b", "w")
    )
    project.apply_many(
        [Label("a", "w", "cat"), Ruling("a", "cat"), Reject("b", "w", withdraw=True)]
    )
    [work] = Project.restore(project.snapshot()).work().workers
    assert (work.checked, work.accepted) == (1, 0)
    project.apply(Erase("w"))
    assert (project.work().workers, project.feedback("w")) == ([], None)


def test_a_tasks_views_count_its_time_once_and_models_are_in_no_team():
    labels = [Label("a", "w", "cat", view, seconds=30, team="t") for view in ("size", "kind")]
    project = run(*labels, Label("a", "m", "cat", "size", worker_kind="model", team="t"))
    [team] = project.work().teams
    assert (team.workers, team.labels, team.seconds) == (1, 2, 30)


def test_a_teams_interval_holds_where_its_worst_worker_gets_most_of_the_gold():
    held = 0
    for seed in range(12):
        chance, events, right = random.Random(seed), [], 0
        for worker, accuracy, tested in (("a", 0.95, 0.1), ("b", 0.9, 0.1), ("c", 0.6, 0.6)):
            for n in range(150):
                truth, other = chance.sample(["cat", "dog", "fox"], 2)
                right += (is_right := chance.random() < accuracy)
                events += [Gold(f"{worker}{n}", truth)] * (chance.random() < tested)
                events.append(Label(f"{worker}{n}", worker, truth if is_right else other, team="t"))
        project = run(*events, policy={"bans": {"shadow": True}})
        [team] = project.work().teams
        held += team.accuracy_low <= right / 450 <= team.accuracy_high
        assert team.accuracy_high - team.accuracy_low < 0.25
    assert held >= 11
    for work in project.work().workers:
        assert work.accuracy == pytest.approx(project.worker(work.worker).accuracy, abs=2e-4)


def test_feedback_has_no_gold_no_name_and_no_private_note():
    gold = [Gold("secret", "cat"), Gold("half-secret", "big", "size"), Gold("secret-too", "cat")]
    labels = [Label(item, "w", "dog") for item in ("secret", "half-secret", "secret-too", "a")]
    rulings = [
        Ruling(i, "cat", by="Grace", reason="Private") for i in ("secret", "half-secret", "a")
    ]
    project = run(*gold, *labels, *rulings, Reject("secret-too", "w", by="Grace", reason="secret"))
    feedback = project.feedback("w")
    assert (feedback.labels, feedback.wrong) == (4, 1)
    assert feedback.confusions == [Confusion("", "dog", "cat", 1)]
    shown = msgspec.json.encode([feedback, project.team_report("")])
    assert not any(word in shown for word in (b"secret", b"Grace", b"Private"))


@pytest.mark.parametrize(
    ("others", "subjective", "wrong"),
    [("person", False, 1), ("model", False, 0), ("person", True, 0)],
)
def test_only_other_people_show_a_mistake_and_only_where_there_is_a_truth(
    others, subjective, wrong
):
    labels = [
        Label(n, f"o{k}", "ab"[n % 2], worker_kind=others) for n in range(40) for k in range(5)
    ]
    policy = {"subjective": subjective, "stopping": {"confidence": 0.6}}
    project = run(*labels, Label(0, "w", "b"), policy=policy)
    assert project.feedback("w").wrong == wrong


def test_a_teams_report_covers_its_last_week_beside_the_one_before():
    checks = Ruling("ann8", "dog"), Reject("bo9", "bo", reason="Blurry"), Ruling("ann1", "cat")
    project = run(*two_weeks(), *checks)
    report = project.team_report("north")
    assert (report.since, report.until) == (MONDAY + 7 * DAY, MONDAY + 14 * DAY)
    assert (report.total.accepted_share, report.previous.accepted_share) == (0, 1)
    assert report.days == {f"2026-03-{day:02}": 2 for day in range(9, 16)}
    assert (report.confusions, report.rejections) == (
        [Confusion("", "cat", "dog", 1)],
        {"Blurry": 1},
    )
    assert [each.worker for each in report.workers] == ["ann", "bo"]
    assert project.team_report("south", MONDAY, MONDAY + DAY).total.labels == 0
    assert project.team_report("nobody") is None
