"""The per-project settings that change results. Every part has a default."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from streamer.core.api.fields import BadEvent, answer_of, name_of, shown
from streamer.core.api.limits import MAX_CLASSES, MAX_NAME_CHARS, MAX_VIEWS

Scale = Literal[
    "nominal", "ordinal", "numeric", "tags", "spans", "boxes", "pair", "ranking", "text"
]
WorkerKind = Literal["person", "model"]
Share = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Positive = Annotated[float, Meta(gt=0, le=1e15)]
Classes = Annotated[tuple[str | int | float | bool, ...], Meta(max_length=MAX_CLASSES)]

DEFAULT_METHOD = "default"


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the policy file. A misspelled key is an error, never a silent default."""


class BanPolicy(Section, frozen=True):
    """When a worker is banned."""

    budget: Annotated[float, Meta(ge=1e-12, le=0.5)] = 0.01  # chance of ever banning a good worker
    attention: Share = 0.7  # an acceptable worker attends at least this share of the time
    accuracy_floor: Share | None = None  # a worker proven to be under this on gold is banned
    shadow: bool = False  # report, but do not ban
    limit_share: Annotated[float, Meta(gt=0, le=1)] = 0.5  # of the workers active in the window
    limit_count: Count = 10
    limit_window: Count = 10_000  # labels


class StoppingPolicy(Section, frozen=True):
    """When an item needs no more labels."""

    confidence: Share = 0.92
    min_labels: Count = 2
    max_labels: Count = 12
    tolerance: Positive | None = None  # numbers only; by default it follows the items' spread
    # One label from a proven worker finishes an item, but for this share of them and those in doubt
    overlap_share: Annotated[float, Meta(ge=0, le=1)] | None = None


class GoldPolicy(Section, frozen=True):
    """When a worker's next task should be gold."""

    schedule: Literal["adaptive", "periodic", "initial", "off"] = "adaptive"
    budget: Share = 0.05  # the share of labels that may be gold
    initial: Count = 10  # gold tasks for each worker under the "initial" schedule
    salt: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] = ""  # varies the timing


class QualifyPolicy(Section, frozen=True):
    """What a newcomer must show on gold before they get real work."""

    gold: Annotated[int, Meta(ge=1, le=1_000)] = 10  # tasks
    accuracy: Annotated[float, Meta(gt=0, le=1)] = 0.8


class TextPolicy(Section, frozen=True):
    """How two labels that are free text are compared."""

    ignore: tuple[Literal["case", "punctuation", "accents"], ...] = ("case", "punctuation")
    unit: Literal["words", "characters"] = "words"


class RoutingPolicy(Section, frozen=True):
    """How tasks are handed out."""

    reserve_s: Annotated[float, Meta(gt=0, le=31_536_000)] = 600.0  # how long a task is kept
    one_source: bool = False  # one bloc, or models alone, may give all of an item's labels
    relabel: bool = False  # hand out again what was answered under an earlier guideline


class CostPolicy(Section, frozen=True):
    """What labels cost, and how many may be bought."""

    price: Positive | None = None  # of one task: a worker's labels on an item, in all its views
    budget_labels: Count | None = None
    budget_money: Positive | None = None  # needs a price
    overlap: Count | None = None  # labels an item without streamer: the baseline of a saving


class WorkerPolicy(Section, frozen=True):
    """What one worker is, where their labels do not say."""

    kind: WorkerKind | None = None
    group: Annotated[str, Meta(max_length=MAX_NAME_CHARS)] | None = None


class MergePolicy(Section, frozen=True):
    """Other spellings, each with the name that it stands for."""

    classes: dict[str, str] = {}
    workers: dict[str, str] = {}


class ViewPolicy(Section, frozen=True):
    """One view's scale and classes, where they differ from the project's."""

    scale: Scale | None = None
    classes: Classes | None = None
    tolerance: Positive | None = None
    subjective: bool | None = None
    text: TextPolicy | None = None


class Policy(Section, frozen=True):
    """A project's whole policy. A policy event replaces the one before it."""

    scale: Scale = "nominal"
    classes: Classes = ()
    method: str = DEFAULT_METHOD
    overall: Literal["sum", "regression"] = "sum"
    overall_view: str = "overall"  # gold in this view teaches the regression
    views: Annotated[dict[str, ViewPolicy], Meta(max_length=MAX_VIEWS)] = {}
    bans: BanPolicy = field(default_factory=BanPolicy)
    stopping: StoppingPolicy = field(default_factory=StoppingPolicy)
    gold: GoldPolicy = field(default_factory=GoldPolicy)
    routing: RoutingPolicy = field(default_factory=RoutingPolicy)
    cost: CostPolicy = field(default_factory=CostPolicy)
    workers: dict[str, WorkerPolicy] = {}
    merge: MergePolicy = field(default_factory=MergePolicy)
    subjective: bool = False  # there is no true answer: report what people think
    qualify: QualifyPolicy | None = None
    text: TextPolicy = field(default_factory=TextPolicy)

    def scale_of(self, view: str) -> Scale:
        """Return the scale that a view is on."""
        own = self.views.get(view)
        if own and own.scale:
            return own.scale
        return "numeric" if self.teaches_overall(view) else self.scale

    def teaches_overall(self, view: str) -> bool:
        """Say whether a view's gold holds overall grades, for the regression to learn from."""
        return self.overall == "regression" and view == self.overall_view

    def classes_of(self, view: str) -> list[str]:
        """Return a view's declared classes in order; none if they are to be discovered."""
        own = self.views.get(view)
        declared = own.classes if own and own.classes is not None else self.classes
        return [answer_of("a class", name) or "" for name in declared]

    def is_subjective(self, view: str) -> bool:
        """Say whether a view asks for opinions, and has no true answer."""
        own = self.views.get(view)
        return self.subjective if own is None or own.subjective is None else own.subjective

    def text_of(self, view: str) -> TextPolicy:
        """Return how a view's texts are compared."""
        own = self.views.get(view)
        return own.text if own and own.text else self.text

    def tolerance_of(self, view: str) -> float | None:
        """Return how near a numeric consensus must be to the truth, if the policy says."""
        own = self.views.get(view)
        return own.tolerance if own and own.tolerance else self.stopping.tolerance


def parse_policy(settings: Mapping[str, Any] | Policy) -> Policy:
    """Return a checked policy, or raise BadEvent naming the setting that is wrong."""
    plain = msgspec.to_builtins(settings) if isinstance(settings, Policy) else settings
    try:
        policy = msgspec.convert(plain, Policy)
    except msgspec.ValidationError as error:
        raise BadEvent(f"policy: {str(error).replace('$.', '')}") from None
    if policy.stopping.min_labels > policy.stopping.max_labels:
        raise BadEvent("policy: stopping.min_labels is above stopping.max_labels")
    if policy.cost.budget_money and not policy.cost.price:
        raise BadEvent("policy: cost.budget_money needs cost.price")
    for names in (policy.merge.classes, policy.merge.workers):
        for other, name in names.items():
            if not name.strip() or name in names or len(name) > MAX_NAME_CHARS:
                raise BadEvent(f"policy: merge must lead {shown(other)} to a final name")
    for view in {"", *policy.views}:
        name_of("policy: a view's name", view, MAX_NAME_CHARS, may_be_empty=True)
        classes = policy.classes_of(view)
        if "" in classes or len(set(classes)) < len(classes):
            raise BadEvent("policy: classes must be distinct and not empty")
    return policy
