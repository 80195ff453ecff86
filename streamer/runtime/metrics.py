"""Every Prometheus metric that streamer exports. docs/metrics.md lists them for users."""

from collections import Counter as Tally
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib.metadata import version
from itertools import islice
from threading import Lock
from typing import get_args

from msgspec import Struct, field
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from streamer.core.api.outputs import (
    Alert,
    AlertKind,
    ItemStatus,
    Qualification,
    Summary,
    WorkerStatus,
)
from streamer.core.api.teams import TeamWork
from streamer.store.base import HeldProject

MAX_PROJECTS = 200  # with series of their own, per process
MAX_VIEWS = 10  # with series of their own, per project
MAX_TEAMS = 20  # the same; those with the most labels

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class _Project(Struct):
    """What is exported of one project."""

    summary: Summary
    labels: int = 0
    alerts: Tally[AlertKind] = field(default_factory=Tally)
    teams: list[TeamWork] = []


def _per_view(summary: Summary, measure: str) -> dict[str, float]:
    views = islice(summary.views.items(), MAX_VIEWS)
    return {name: value for name, view in views if (value := getattr(view, measure)) is not None}


_PROJECT_GAUGES: dict[str, tuple[str, Callable[[Summary], float | None]]] = {
    "streamer_project_labels": ("Labels that the project holds.", lambda s: s.labels),
    "streamer_labels_needed": ("Labels that open items still need.", lambda s: s.plan.labels),
    "streamer_labels_saved": ("Tasks saved against the fixed overlap.", lambda s: s.labels_saved),
    "streamer_gold_items": ("Items with a gold answer.", lambda s: s.gold_items),
    "streamer_blocs": ("Groups of workers who err together.", lambda s: s.blocs),
    "streamer_models": ("Workers that are models.", lambda s: s.models),
    "streamer_held_bans": ("Bans that wait for a person.", lambda s: s.held),
    "streamer_rulings": ("Items that an expert has ruled on.", lambda s: s.rulings),
    "streamer_checks": ("Rulings and rejections that were picked at random.", lambda s: s.checks),
    "streamer_rejected_labels": ("Labels that a reviewer has rejected.", lambda s: s.rejections),
    "streamer_suspect_gold_items": ("Gold that the crowd disputes.", lambda s: s.suspect_gold),
    "streamer_registered_items": ("Items that can be handed out.", lambda s: s.registered),
    "streamer_project_tasks": ("Tasks that have been done.", lambda s: s.tasks),
    "streamer_budget_tasks_left": ("Tasks that the budget still buys.", lambda s: s.tasks_left),
    "streamer_gold_coverage_ratio": (
        "Share of labels that were given on gold items.",
        lambda s: s.gold_labels / max(s.labels, 1),
    ),
}
# Each has one more label. Every status and kind is exported, so that a first ban shows as a rise.
_SPLIT_GAUGES: dict[str, tuple[str, str, Callable[[Summary], Mapping[str, float]]]] = {
    "streamer_workers": (
        "Workers by status.",
        "status",
        lambda s: {status: s.workers.get(status, 0) for status in WorkerStatus},
    ),
    "streamer_qualifications": (
        "Workers by where they stand in the entry test.",
        "state",
        lambda s: {state: s.qualifications.get(state, 0) for state in get_args(Qualification)},
    ),
    "streamer_items": (
        "Items by status, each view counted apart.",
        "status",
        lambda s: {status: s.items.get(status, 0) for status in ItemStatus},
    ),
    "streamer_open_alerts": (
        "Alerts that are firing, by kind.",
        "kind",
        lambda s: {kind: s.open_alerts.get(kind, 0) for kind in AlertKind},
    ),
    "streamer_agreement": (
        "Krippendorff's alpha at the last refit.",
        "view",
        lambda s: _per_view(s, "agreement"),
    ),
    "streamer_crowd_accuracy_ratio": (
        "Estimated accuracy of the crowd's labels.",
        "view",
        lambda s: _per_view(s, "crowd_accuracy"),
    ),
}
# By the field of TeamWork that each shows.
_TEAM_GAUGES = {
    "workers": ("streamer_team_workers", "A team's workers."),
    "banned": ("streamer_team_banned_workers", "Those of them who are banned."),
    "labels": ("streamer_team_labels", "A team's labels."),
    "accuracy": ("streamer_team_accuracy_ratio", "Estimated accuracy of a team's labels."),
    "accuracy_low": ("streamer_team_accuracy_low_ratio", "The low end of its 95% interval."),
    "accuracy_high": ("streamer_team_accuracy_high_ratio", "The high end of its 95% interval."),
    "accepted_share": ("streamer_team_accepted_ratio", "Share accepted at the first check."),
}


class _Projects(Collector):
    """Series that carry a project's name, built at each scrape from its latest summary.

    The first `limit` projects to be seen have series. When one is dropped, the next moves up.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._projects: dict[str, _Project] = {}
        self._lock = Lock()

    def update(self, summary: Summary, labels: int, alerts: Iterable[Alert]) -> None:
        with self._lock:
            project = self._projects.setdefault(summary.project, _Project(summary))
            project.summary = summary
            project.labels += labels
            project.alerts.update(alert.kind for alert in alerts if alert.state == "firing")

    def set_teams(self, name: str, teams: Iterable[TeamWork]) -> None:
        largest = sorted((team for team in teams if team.team), key=lambda team: -team.labels)
        with self._lock:
            if project := self._projects.get(name):
                project.teams = largest[:MAX_TEAMS]

    def drop(self, name: str) -> None:
        with self._lock:
            self._projects.pop(name, None)

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            projects = dict(islice(self._projects.items(), self._limit))
            unlisted = len(self._projects) - len(projects)
        yield GaugeMetricFamily(
            "streamer_unlisted_projects", "Projects past the cap, with no series.", unlisted
        )
        labels = CounterMetricFamily(
            "streamer_project_labels_accepted", "Labels accepted, by project.", labels=["project"]
        )
        alerts = CounterMetricFamily(
            "streamer_alerts", "Alerts raised, by kind.", labels=["project", "kind"]
        )
        for name, project in projects.items():
            labels.add_metric([name], project.labels)
            for kind in AlertKind:
                alerts.add_metric([name, kind], project.alerts[kind])
        yield from (labels, alerts)
        for metric, (meaning, read) in _PROJECT_GAUGES.items():
            family = GaugeMetricFamily(metric, meaning, labels=["project"])
            for name, project in projects.items():
                if (amount := read(project.summary)) is not None:
                    family.add_metric([name], amount)
            yield family
        for metric, (meaning, label, split) in _SPLIT_GAUGES.items():
            family = GaugeMetricFamily(metric, meaning, labels=["project", label])
            for name, project in projects.items():
                for part, value in split(project.summary).items():
                    family.add_metric([name, part], value)
            yield family
        for figure, (metric, meaning) in _TEAM_GAUGES.items():
            family = GaugeMetricFamily(metric, meaning, labels=["project", "team"])
            for name, project in projects.items():
                for team in project.teams:
                    if (amount := getattr(team, figure)) is not None:
                        family.add_metric([name, team.team], amount)
            yield family


class Metrics:
    """One process's metrics, in a registry of their own. Any thread may call any method."""

    def __init__(self, max_projects: int = MAX_PROJECTS) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, registry=registry)

        def timer(name: str, meaning: str) -> Histogram:
            return Histogram(name, meaning, buckets=_SECONDS, registry=registry)

        self.api_pid: int | None = None  # if HTTP is served by a process of its own
        ProcessCollector(registry=registry)
        ProcessCollector("streamer_api", lambda: self.api_pid or "none", registry=registry)
        build = gauge("streamer_build_info", "The running version.", "version")
        build.labels(version("streamer")).set(1)
        self._ready = gauge("streamer_ready", "1 while the consumer can use the log and the store.")
        self._projects = _Projects(max_projects)
        registry.register(self._projects)

        self._events = counter("streamer_events_total", "Records read from the log.")
        self._labels = counter("streamer_labels_total", "Labels accepted.")
        self._rejected = counter("streamer_rejected_total", "Events refused, each with a reason.")
        self._forwarded = counter("streamer_forwarded_total", "Events sent on to their partition.")
        self._commit_failures = counter("streamer_commit_failures_total", "Commits that failed.")
        self._verdict = timer("streamer_verdict_latency_seconds", "From a label to its commit.")
        self._commit = timer("streamer_commit_seconds", "Writing one batch to the store.")
        self._refit = timer("streamer_refit_seconds", "Refitting one project.")
        self._load = timer("streamer_load_seconds", "Loading one project from the store.")

        self._lag = gauge("streamer_lag_events", "Records not yet committed.", "partition")
        self._in_memory = gauge("streamer_projects_in_memory", "Projects loaded.", "partition")
        self._failed = gauge("streamer_failed_projects", "Projects that are held.", "partition")
        self._waiting = gauge("streamer_held_events", "Events of held projects.", "partition")
        self._outbox = gauge(
            "streamer_outbox_depth", "Outputs not yet delivered.", "partition", "destination"
        )

        self._delivered = counter("streamer_delivered_total", "Outputs delivered.", "destination")
        self._delivery_failures = counter(
            "streamer_delivery_failures_total", "Attempts to deliver that failed.", "destination"
        )
        self._dropped = counter(
            "streamer_delivery_dropped_total", "Outputs given up on.", "destination"
        )

    def render(self) -> tuple[bytes, str]:
        """Return the body and the content type of /metrics."""
        return generate_latest(self.registry), CONTENT_TYPE_PLAIN_0_0_4

    def follow_ready(self, ready: Callable[[], bool]) -> None:
        """Ask `ready` at each scrape."""
        self._ready.set_function(ready)

    def committed(
        self, seconds: float, *, events: int = 0, rejected: int = 0, forwarded: int = 0
    ) -> None:
        """Count a batch that is safely in the store."""
        self._commit.observe(seconds)
        self._events.inc(events)
        self._rejected.inc(rejected)
        self._forwarded.inc(forwarded)

    def commit_failed(self) -> None:
        """Count a commit that was refused, fenced or timed out."""
        self._commit_failures.inc()

    def verdicts(self, latencies_s: Iterable[float]) -> None:
        """Record how long each label took from the log to the store."""
        for seconds in latencies_s:
            self._verdict.observe(max(seconds, 0.0))  # the producer's clock may be ahead

    def refit(self, seconds: float) -> None:
        """Record the pause for one refit."""
        self._refit.observe(seconds)

    def loaded(self, seconds: float) -> None:
        """Record the pause for bringing one project into memory."""
        self._load.observe(seconds)

    def project(self, summary: Summary, labels: int = 0, alerts: Iterable[Alert] = ()) -> None:
        """Show a project's current state, and count the labels and alerts of its last batch."""
        self._labels.inc(labels)
        self._projects.update(summary, labels, alerts)

    def teams(self, project: str, teams: Iterable[TeamWork]) -> None:
        """Show the teams of a project that is shown."""
        self._projects.set_teams(project, teams)

    def drop_project(self, name: str) -> None:
        """Remove the series of a project that was deleted or now runs elsewhere."""
        self._projects.drop(name)

    def partition(
        self,
        number: int,
        lag: int = 0,
        projects_in_memory: int = 0,
        held: Collection[HeldProject] = (),
    ) -> None:
        """Show the state of a partition that this process owns."""
        self._lag.labels(number).set(lag)
        self._in_memory.labels(number).set(projects_in_memory)
        self._failed.labels(number).set(len(held))
        self._waiting.labels(number).set(sum(project.events for project in held))

    def drop_partition(self, number: int) -> None:
        """Remove the series of a partition that has moved away."""
        for gauge in (self._lag, self._in_memory, self._failed, self._waiting, self._outbox):
            gauge.remove_by_labels({"partition": str(number)})

    def outbox(self, partition: int, destination: str, depth: int) -> None:
        """Show what waits for a destination, which is a short name and never a URL."""
        self._outbox.labels(partition, destination).set(depth)
        for counter in (self._delivered, self._delivery_failures, self._dropped):
            counter.labels(destination)  # start at zero, or rate() would miss the first failure

    def delivered(self, destination: str, count: int) -> None:
        """Count outputs that a destination has accepted."""
        self._delivered.labels(destination).inc(count)

    def delivery_failed(self, destination: str) -> None:
        """Count an attempt that will be repeated."""
        self._delivery_failures.labels(destination).inc()

    def delivery_dropped(self, destination: str, count: int) -> None:
        """Count outputs that will never reach a destination."""
        self._dropped.labels(destination).inc(count)
