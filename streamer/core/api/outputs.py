"""What the engine publishes and what people read. Each is a frozen value that encodes as JSON."""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from streamer.core.api.events import Item, Prior, Reject, Ruling
from streamer.core.api.policy import Policy, Scale, WorkerKind


class WorkerStatus(StrEnum):
    """What is known of a worker."""

    NEW = "new"  # too little evidence
    OK = "ok"
    WATCH = "watch"  # evidence is building, or a ban is held
    BIASED = "biased"
    BANNED = "banned"


class ItemStatus(StrEnum):
    """Whether an item needs more labels."""

    OPEN = "open"
    SETTLED = "settled"
    DISPUTED = "disputed"  # still unsure, and more labels are not allowed or unlikely to help


class AlertKind(StrEnum):
    """The rule that raised an alert."""

    SPAM = "spam"
    BIAS = "bias"
    DRIFT = "drift"
    SPEEDING = "speeding"
    GOLD_FAILED = "gold_failed"
    SUSPECT_GOLD = "suspect_gold"
    NO_AGREEMENT = "no_agreement"
    BAN_LIMIT = "ban_limit"
    BLOC = "bloc"
    COPIES_MODEL = "copies_model"
    CROWD_AGAINST_GOLD = "crowd_against_gold"
    BUDGET = "budget"
    SUBJECTIVE = "subjective"  # a view looks like a matter of opinion
    GOLD_WITHHELD = "gold_withheld"  # it has no text or link, where other tasks have
    DECISION = "decision"  # a person has banned a worker
    NOT_QUALIFIED = "not_qualified"
    OLD_GUIDELINE = "old_guideline"  # a worker still follows an earlier version


Hold = Literal[
    "shadow", "ban_limit", "small_panel", "differs", "no_agreement", "crowd_drift", "bloc", "model"
]


Qualification = Literal["testing", "passed", "failed"]


class Alert(Struct, frozen=True, kw_only=True):
    """A condition that began or ended. An ending has its own id, and names the start's."""

    id: str
    project: str
    kind: AlertKind
    state: Literal["firing", "resolved"] = "firing"
    resolves: str | None = None
    worker: str | None = None
    view: str | None = None
    item: str | None = None
    event: int  # how many events had changed the project
    time: float | None = None  # the latest time that any label had given
    reason: str
    evidence: dict[str, Any] = {}  # counts, and "examples": [{item, view, label, expected}]


class Consensus(Struct, frozen=True, gc=False):
    """The best answer for one item and view."""

    project: str
    item: str
    view: str
    label: str
    confidence: float
    labels: int  # withdrawn votes count too
    status: ItemStatus
    needs: int = 0  # further labels that an open item is expected to take
    low: float | None = None  # 95% interval of a number, or of the score
    high: float | None = None
    gold: bool = False
    runner_up: str | None = None
    runner_up_confidence: float | None = None
    ruled: bool = False
    models_only: bool = False  # no person's vote counts in it
    object_confidences: tuple[float, ...] = ()  # where the label is a list, in its order
    score: float | None = None  # on grades, the mean that people would give; `low` to `high`


class Vote(Struct, frozen=True, gc=False):
    """One worker's answer, beside the consensus."""

    item: str
    view: str
    worker: str
    label: str
    consensus: str
    agrees: bool | None  # None if nobody else has labelled the item, and its answer is not known
    counted: bool  # false if the worker is banned, or the vote is rejected or outdated
    weight: float  # what it adds to the consensus, where a typical independent vote adds 1
    time: float | None = None
    id: str | None = None


class ItemDetail(Struct, frozen=True, kw_only=True):
    """All that is known of one item and view."""

    item: str
    view: str
    scale: Scale
    consensus: Consensus | None
    why: str  # a sentence on its status
    votes: list[Vote]
    chances: dict[str, float]  # of each class, tag or object
    shares: dict[str, float] = {}  # the chance that one more person gives each class or tag
    about: Item | None = None
    pair: tuple[str, str] | None = None
    ruling: Ruling | None = None
    gold: str | None = None
    suspect_gold: bool = False
    rejections: tuple[Reject, ...] = ()  # of the votes that do not count for that reason
    strengths: dict[str, int] = {}  # of a pair's votes, by worker: 1 slightly, 2 clearly, 3 much


class Decision(Struct, frozen=True, kw_only=True):
    """One entry in a worker's history."""

    action: Literal["ban", "hold", "unban", "trust", "untrust", "undo", "retry"]
    by: str  # a person, or "streamer"
    reason: str
    event: int
    labels: int  # how many labels the worker had given
    time: float | None = None
    evidence: dict[str, Any] = {}


class ViewRecord(Struct, frozen=True, kw_only=True):
    """A worker's skill and bias in one view. What does not fit the scale is None."""

    labels: int
    accuracy: float  # on numbers, the share of labels within the tolerance
    accuracy_low: float
    accuracy_high: float
    confusion: dict[str, dict[str, float]] = {}  # soft counts: truth, then label; sparse
    bias: str | None = None  # a sentence, while the worker is biased in this view
    too_high: float | None = None  # Beta parameters of the direction of errors
    too_low: float | None = None
    offset: float | None = None  # in steps or units, with its 95% interval
    offset_low: float | None = None
    offset_high: float | None = None
    random_sep: float | None = None
    uniform_sep: float | None = None
    spammer_score: float | None = None
    bias_score: float | None = None
    precision: float | None = None  # where a label is a set
    recall: float | None = None


class WorkerRecord(Struct, frozen=True, kw_only=True):
    """Everything that is published about a worker. Intervals are 95%."""

    project: str
    worker: str
    status: WorkerStatus
    labels: int
    scored: int  # labels that gold or peers have judged
    accuracy: float  # mean of Beta(alpha, beta), from gold and weighted soft labels
    accuracy_low: float
    accuracy_high: float
    alpha: float
    beta: float
    gold_right: int
    gold_wrong: int
    gold_alpha: float  # Beta posterior from gold alone
    gold_beta: float
    risk: float  # how far the evidence has come towards a ban, from 0 to 1
    forecast: float  # chance that the next label is right
    gold_due: bool = False
    gold_item: str | None = None  # a gold item that the worker has not seen, when one is due
    banned_at: int | None = None  # labels given at the first ban; it stays after an unban
    reason: str = ""
    held: Hold | None = None  # why a ban that the evidence supports is not in force
    trusted: bool = False
    views: dict[str, ViewRecord] = {}
    history: tuple[Decision, ...] = ()
    curve: tuple[tuple[int, float, float, float], ...] = ()  # labels, accuracy then, low, high
    kind: WorkerKind = "person"
    group: str | None = None
    bloc: str | None = None
    prior: Prior | None = None
    decisions: int = 0  # how many have ever been made about the worker
    message: str = ""  # what the worker may be told; `reason` may hold a private note
    team: str | None = None
    qualification: Qualification | None = None  # None unless the policy has `qualify`
    gold_to_qualify: int = 0  # tasks that are still wanted


class Plan(Struct, frozen=True, kw_only=True):
    """What it takes to finish the items that are open, or have no label yet."""

    items: int = 0
    labels: int = 0
    new_workers: int = 0
    labels_low: int = 0  # the range that `labels` is likely to fall in
    labels_high: int = 0
    unlabelled: int = 0  # of the items: announced, and not yet begun
    present_labels: int = 0  # of the labels, those that the present workers can still give


class ViewSummary(Struct, frozen=True, kw_only=True):
    """One view's crowd."""

    scale: Scale
    classes: tuple[str, ...]  # in order; none on numbers
    labels: int
    agreement: float | None  # Krippendorff's alpha at the last refit
    crowd_accuracy: float
    edge_accuracy: float  # the lowest accuracy that the false-ban budget protects
    best_workers: tuple[str, ...]
    confusion: dict[str, dict[str, float]] = {}  # a typical worker's chances: truth, then label
    confidence: float | None = None  # the mean over its items: the share expected to be right
    tolerance: float | None = None  # on numbers, how near an answer must be to count as right
    subjective: bool = False


class Summary(Struct, frozen=True, kw_only=True):
    """A project at a glance."""

    project: str
    events: int
    labels: int
    skips: int
    gold_items: int
    gold_labels: int  # labels given on gold items
    labels_saved: int  # on finished items, against the policy's `cost.overlap`; 0 without one
    refits: int
    items: dict[ItemStatus, int]
    workers: dict[WorkerStatus, int]
    open_alerts: dict[AlertKind, int]
    views: dict[str, ViewSummary]
    plan: Plan
    first_gold_item: str | None  # the gold to serve a worker who has no record yet, if any is due
    policy: Policy
    tasks: int = 0  # each is one worker's labels on one item, in all its views
    distinct_items: int = 0  # with a label; `items` counts each view
    rulings: int = 0
    suspect_gold: int = 0
    blocs: int = 0
    models: int = 0
    held: int = 0  # workers whose ban is held
    registered: int = 0  # items that have been announced
    tasks_left: int | None = None  # that the policy's budget still buys
    progress: tuple[tuple[int, int, int, float | None], ...] = ()  # labels, items, finished, alpha
    checks: int = 0  # random rulings and rejections
    rejections: int = 0
    qualifications: dict[Qualification, int] = {}  # workers
    guideline: str | None = None  # the version in force
    systems: int = 0  # how many are named
    teams: int = 0


class Grade(Struct, frozen=True):
    """An item's overall grade, from its views."""

    item: str
    grade: float


class Relabel(Struct, frozen=True):
    """An item whose answer rests on labels, gold or a ruling from before a change of guidelines."""

    item: str
    view: str
    label: str
    guideline: str  # the version that its answer followed; empty before the first
    changed_in: str  # the latest version that concerns it
    basis: Literal["labels", "gold", "ruling"]


class ItemRemoved(Struct, frozen=True):
    """An item and view that no longer has a consensus: its labels were all taken back."""

    project: str
    item: str
    view: str


class WorkerErased(Struct, frozen=True):
    """A worker whose record and alerts must be removed from every store."""

    project: str
    worker: str


class ProjectDeleted(Struct, frozen=True):
    """A project whose records must be removed. Its items and workers are announced just before."""

    project: str


Output = Alert | Consensus | WorkerRecord | ItemRemoved | WorkerErased | ProjectDeleted


class Task(Struct, frozen=True, kw_only=True):
    """An announced item, as a router needs to know it."""

    item: str
    priority: float = 0.0
    topic: str = ""
    text: str = ""
    url: str = ""
    workers: tuple[str, ...] = ()  # all who have labelled or skipped it, in any view
    needs: int = 0  # further labels, in its neediest view; 0 once it is finished or gone
    labels: int = 0  # the fewest votes that count in a view that is open
    gold: bool = False
    models_only: bool = False


class Changes(Struct, frozen=True):
    """The current form of every record that may differ since changes were last taken."""

    workers: list[WorkerRecord]
    consensus: list[Consensus]
    postponed: list[str] = []  # workers whose records have changed too, and were not built
