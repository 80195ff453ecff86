"""What /metrics holds."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamer.core.project import Project
from streamer.runtime.metrics import MAX_TEAMS, MAX_VIEWS, Metrics
from streamer.simulate.crowd import simulate
from tests.deploy.manifests import ROOT, output_of

# Names that users' dashboards and rules depend on. Add to this list; never take from it.
RELEASED = """
agreement alerts_total build_info commit_failures_total commit_seconds crowd_accuracy_ratio
delivered_total delivery_dropped_total delivery_failures_total events_total failed_projects
forwarded_total gold_coverage_ratio gold_items items labels_needed labels_saved labels_total
lag_events load_seconds open_alerts outbox_depth project_labels project_labels_accepted_total
projects_in_memory ready refit_seconds rejected_total unlisted_projects verdict_latency_seconds
workers blocs models held_bans rulings suspect_gold_items registered_items project_tasks
budget_tasks_left held_events checks rejected_labels qualifications team_workers team_banned_workers
team_labels team_accuracy_ratio team_accuracy_low_ratio team_accuracy_high_ratio team_accepted_ratio
"""


def summary_of(name, views=("",)):
    project = Project(name)
    for view in views:
        project.apply({"item": "i", "worker": "w", "label": "cat", "view": view})
    return project.summary()


def samples(metrics):
    families = text_string_to_metric_families(metrics.render()[0].decode())
    return [sample for family in families for sample in family.samples]


def values_of(label, metrics):
    return {sample.labels[label] for sample in samples(metrics) if label in sample.labels}


def test_the_released_names_are_exported_and_documented():
    exported = set(re.findall(r"# TYPE streamer_(\w+)", Metrics().render()[0].decode()))
    manual = (ROOT / "docs/metrics.md").read_text()
    assert exported == set(RELEASED.split())
    assert exported == set(re.findall(r"^\| `streamer_(\w+)`", manual, re.MULTILINE))


def test_a_crowd_is_exported_as_the_engine_sees_it():
    metrics, project = Metrics(), Project("pets")
    crowd = simulate(1, items=600, workers=20, gold_share=0.1, project="pets")
    outputs = [output for event in crowd.events for output in project.apply(event)]
    project.apply({"type": "refresh"})
    alerts = [output for output in outputs if hasattr(output, "resolves")]
    summary = project.summary()
    metrics.project(summary, labels=5, alerts=alerts)
    metrics.project(summary, labels=2)

    def value(name, **labels):
        return metrics.registry.get_sample_value(name, {"project": "pets", **labels})

    banned = sum(worker.status == "banned" for worker in project.workers())
    raised = sum((alert.kind, alert.state) == ("spam", "firing") for alert in alerts)
    settled = sum(row.status == "settled" for row in project.consensus())
    assert value("streamer_workers", status="banned") == banned > 0
    assert value("streamer_alerts_total", kind="spam") == raised > 0
    assert value("streamer_items", status="settled") == settled > 0
    assert value("streamer_project_labels_accepted_total") == 7
    assert value("streamer_gold_coverage_ratio") == pytest.approx(0.1, abs=0.07)
    assert 0 < value("streamer_agreement", view=next(iter(summary.views))) < 1


def test_models_rulings_and_the_budget_are_exported():
    metrics, project = Metrics(), Project("pets", {"cost": {"budget_labels": 5}})
    for event in (
        {"type": "item", "item": "i"},
        {"item": "i", "worker": "w", "label": "cat"},
        {"item": "i", "worker": "prompt", "label": "dog", "worker_kind": "model"},
        {"type": "ruling", "item": "i", "label": "cat"},
    ):
        project.apply(event)
    metrics.project(project.summary())
    found = {sample.name.removeprefix("streamer_"): sample.value for sample in samples(metrics)}
    expected = {"models": 1, "rulings": 1, "registered_items": 1, "blocs": 0}
    assert (expected | {"project_tasks": 2, "budget_tasks_left": 3}).items() <= found.items()


def test_any_project_name_stays_one_label_value():
    name = 'a"} 1\nstreamer_ready{x="\\ é😀'
    metrics = Metrics()
    metrics.project(summary_of(name))
    assert values_of("project", metrics) == {name}
    output_of("promtool", "check", "metrics", stdin=metrics.render()[0].decode())


def test_projects_past_the_cap_are_counted_but_have_no_series():
    metrics = Metrics(max_projects=2)
    for name in "abcdd":
        metrics.project(summary_of(name), labels=1)
    assert values_of("project", metrics) == {"a", "b"}
    assert metrics.registry.get_sample_value("streamer_unlisted_projects") == 2
    assert metrics.registry.get_sample_value("streamer_labels_total") == 5


def test_a_dropped_project_frees_its_place():
    metrics = Metrics(max_projects=1)
    for name in "abc":
        metrics.project(summary_of(name))
    metrics.drop_project("a")
    assert values_of("project", metrics) == {"b"}
    metrics.drop_project("c")
    assert metrics.registry.get_sample_value("streamer_unlisted_projects") == 0


def test_views_are_capped():
    metrics = Metrics()
    metrics.project(summary_of("a", views=[f"v{n}" for n in range(3 * MAX_VIEWS)]))
    assert len(values_of("view", metrics)) == MAX_VIEWS


def test_only_the_largest_teams_have_series():
    metrics, project = Metrics(), Project("pets")
    for n in range(2 * MAX_TEAMS):
        for item in range(1 + n // MAX_TEAMS):
            project.apply({"item": item, "worker": n, "label": "cat", "team": f"t{n}"})
    metrics.project(project.summary())
    metrics.teams("pets", project.work().teams)
    assert values_of("team", metrics) == {f"t{n}" for n in range(MAX_TEAMS, 2 * MAX_TEAMS)}


def test_a_partition_that_moved_leaves_no_series():
    metrics = Metrics()
    for number in (1, 11):
        metrics.partition(number, lag=5)
        metrics.outbox(number, "kafka", 3)
    metrics.drop_partition(1)
    assert values_of("partition", metrics) == {"11"}


def test_a_clock_that_runs_ahead_gives_no_negative_latency():
    metrics = Metrics()
    metrics.verdicts([-30.0, 0.25])
    assert metrics.registry.get_sample_value("streamer_verdict_latency_seconds_sum") == 0.25
