"""Everything that can change a result.

Building an event checks it and puts its fields in canonical form, so `Label(7, "w1", 3)` equals
`Label("7", "w1", "3")`. A bad field raises BadEvent.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal, cast, get_args

from msgspec import Struct, to_builtins
from msgspec.structs import force_setattr, replace

from streamer.core.api.fields import BadEvent, label_of, name_of, seconds_of, shown, time_of
from streamer.core.api.limits import (
    MAX_CLASS_CHARS,
    MAX_CLASSES,
    MAX_ITEM_CHARS,
    MAX_NAME_CHARS,
    MAX_NOTE_CHARS,
    MAX_TEXT_CHARS,
    MAX_VIEWS,
)
from streamer.core.api.policy import Policy, Scale, ViewPolicy, WorkerKind, parse_policy

DEFAULT_PROJECT = "default"
PART_SEPARATOR = "#"  # item "7#2" is a part of item "7", and is deleted with it
Action = Literal["ban", "unban", "trust", "untrust", "undo", "retry"]
AUDIT_REASON = "random audit"  # what the rulings on streamer's own sample give as their reason

_LIMITS = {
    "item": MAX_ITEM_CHARS,
    "url": MAX_ITEM_CHARS,
    "file": MAX_ITEM_CHARS,
    "reason": MAX_NOTE_CHARS,
    "note": MAX_NOTE_CHARS,
    "message": MAX_NOTE_CHARS,
    "text": MAX_TEXT_CHARS,
    "left_text": MAX_TEXT_CHARS,
    "right_text": MAX_TEXT_CHARS,
    "left": MAX_CLASS_CHARS,
    "right": MAX_CLASS_CHARS,
}
_MAX_COUNT = 1_000_000_000
_MAX_TEXTS = 100
_STRENGTHS = (1, 2, 3)  # slightly, clearly, much


class BaseEvent(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type", gc=False):
    """What every event has: the project that it belongs to."""

    project: str = DEFAULT_PROJECT

    def __post_init__(self) -> None:
        self._require()

    def _require(self, *fields: str) -> None:
        for field in ("project", *fields):
            text = name_of(field, getattr(self, field), _LIMITS.get(field, MAX_NAME_CHARS))
            force_setattr(self, field, text)

    def _allow(self, field: str, absent: str | None) -> None:
        limit = _LIMITS.get(field, MAX_NAME_CHARS)
        text = name_of(field, getattr(self, field), limit, may_be_empty=True)
        force_setattr(self, field, text or absent)

    def _allow_times(self, *fields: str) -> None:
        for field in fields:
            force_setattr(self, field, time_of(getattr(self, field)))

    def _allow_flags(self, *fields: str) -> None:
        for field in fields:
            value = getattr(self, field)
            if not isinstance(value, bool | None):
                raise BadEvent(f"{field} must be true or false, not {shown(value)}")
            force_setattr(self, field, bool(value))

    def _allow_names(self, field: str, most: int, limit: int) -> None:
        names = getattr(self, field)
        if not isinstance(names, list | tuple) or len(names) > most:
            raise BadEvent(f"{field} must be a list of at most {most:,} names, not {shown(names)}")
        texts = (name_of(f"one of {field}", name, limit, may_be_empty=True) for name in names)
        force_setattr(self, field, tuple(dict.fromkeys(texts)))

    def _allow_expected_label(self) -> None:
        if (expect := getattr(self, "expect")) is not None:  # noqa: B009
            force_setattr(self, "expect", label_of("expect", expect) or "")

    def _require_words(self, *fields: str) -> None:
        self._require(*fields)
        for field in fields:
            if getattr(self, field).isspace():
                raise BadEvent(f"{field} is blank")

    def _require_number(self, field: str, low: float, high: float, kind: type = float) -> None:
        value = getattr(self, field)
        if (
            isinstance(value, bool)
            or not isinstance(value, Real)
            or not low <= float(value) <= high
        ):
            raise BadEvent(f"{field} must be a number from {low:g} to {high:g}, not {shown(value)}")
        force_setattr(self, field, kind(value))


class Label(BaseEvent, frozen=True, tag="label"):
    """A worker's answer about an item. A label of None is a skip."""

    item: str
    worker: str
    label: str | None
    view: str = ""
    time: float | None = None  # epoch seconds
    seconds: float | None = None  # time on task
    topic: str = ""
    id: str | None = None  # the source's name for this label; its views may share one
    worker_kind: WorkerKind | None = None  # None leaves it as it is: at first, a person
    worker_group: str | None = None  # workers known to share a source
    left: str | None = None  # a pair's members, as they were shown
    right: str | None = None
    id_created: float | None = None  # for a source that reuses names: when it made this id
    item_created: float | None = None  # and this item
    strength: int | None = None  # of a preference: 1 slightly, 2 clearly, 3 much
    system: str | None = None  # what produced the item, such as a model under test
    team: str | None = None  # who employs the worker; it only groups reports
    guideline: str | None = None  # the version that the worker followed; None is the one in force

    def __post_init__(self) -> None:
        if self.strength is not None or not self.system is self.team is self.guideline is None:
            for field in ("system", "team", "guideline"):
                self._allow(field, None)
            if self.strength is not None:
                if isinstance(self.strength, bool) or self.strength not in _STRENGTHS:
                    raise BadEvent(f"strength must be 1, 2 or 3, not {shown(self.strength)}")
                force_setattr(self, "strength", int(self.strength))
        if not self.id_created is self.item_created is None:
            self._allow_times("id_created", "item_created")
        if not self.worker_kind is self.worker_group is self.left is self.right is None:
            for field in ("worker_kind", "worker_group", "left", "right"):
                self._allow(field, None)
            if self.worker_kind:
                force_setattr(self, "worker_kind", self.worker_kind.strip().lower())
            if self.worker_kind not in (None, *get_args(WorkerKind)):
                raise BadEvent(
                    f"worker_kind must be person or model, not {shown(self.worker_kind)}"
                )
        if not self._is_plain():
            self._require("item", "worker")
            force_setattr(self, "label", label_of("label", self.label))
            self._allow("view", "")
            self._allow("topic", "")
            self._allow("id", None)
        if self.time is not None:
            force_setattr(self, "time", time_of(self.time))
        if self.seconds is not None:
            force_setattr(self, "seconds", seconds_of(self.seconds))

    def _is_plain(self) -> bool:
        """Say at a tenth of the cost of the full check that the text fields are canonical."""
        label = self.label
        if not (self.project and self.item and self.worker and label and self.id != ""):
            return False
        try:
            own_id = "" if self.id is None else self.id
            text = "".join(
                (self.project, self.item, self.worker, label, self.view, self.topic, own_id)
            )
        except TypeError:
            return False
        return len(text) <= MAX_NAME_CHARS and text.isascii() and not label.isspace()


class Gold(BaseEvent, frozen=True, tag="gold"):
    """The known answer for an item. A later one corrects it; a label of None withdraws it.

    With `claim`, a label's id, it is only that label's word: the item is gold while all its claims
    agree, and a retraction of the id withdraws the claim.
    """

    item: str
    label: str | None
    view: str = ""
    claim: str | None = None
    claimed_at: float | None = None  # of two versions of a claim, the later stands
    id_created: float | None = None  # as in a Label
    item_created: float | None = None
    by: str = ""
    expect: str | None = (
        None  # the gold that the sender saw, "" for none; refused if it has changed
    )

    def __post_init__(self) -> None:
        self._require("item")
        self._allow("view", "")
        self._allow("by", "")
        self._allow_expected_label()
        self._allow("claim", None)
        self._allow_times("claimed_at", "id_created", "item_created")
        force_setattr(self, "label", label_of("label", self.label))


class Ruling(BaseEvent, frozen=True, tag="ruling"):
    """An expert's final answer for an item. A label of None withdraws it."""

    item: str
    label: str | None
    view: str = ""
    by: str = ""
    reason: str = ""
    time: float | None = None
    random: bool = False  # the item was picked without regard to its labels
    drawn: bool = False  # and by streamer, which then knows what was passed over
    expect: str | None = None  # the ruling that the sender saw, as for Gold

    def __post_init__(self) -> None:
        self._require("item")
        for field in ("view", "by", "reason"):
            self._allow(field, "")
        self._allow_flags("random", "drawn")
        self._allow_expected_label()
        force_setattr(self, "label", label_of("label", self.label))
        force_setattr(self, "time", time_of(self.time))
        # A stored audit, and a file from `streamer review --audit`, say so only in the reason.
        if self.drawn or self.reason.startswith(AUDIT_REASON):
            force_setattr(self, "random", True)
            force_setattr(self, "drawn", True)


class Reject(BaseEvent, frozen=True, tag="reject"):
    """A reviewer says that a worker's label is wrong, without giving the right one.

    The vote stops counting until the worker gives another answer.
    """

    item: str
    worker: str
    view: str = ""
    by: str = ""
    reason: str = ""
    random: bool = False  # as in a Ruling
    drawn: bool = False
    time: float | None = None
    withdraw: bool = False  # take the rejection back

    def __post_init__(self) -> None:
        self._require("item", "worker")
        for field in ("view", "by", "reason"):
            self._allow(field, "")
        self._allow_flags("random", "drawn", "withdraw")
        force_setattr(self, "random", self.random or self.drawn)
        force_setattr(self, "time", time_of(self.time))


class Guideline(BaseEvent, frozen=True, tag="guideline"):
    """The instructions have changed, for some classes and views or else for all."""

    version: str
    note: str = ""
    classes: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    time: float | None = None

    def __post_init__(self) -> None:
        self._require("version")
        self._allow("note", "")
        self._allow_names("classes", MAX_CLASSES, MAX_CLASS_CHARS)
        self._allow_names("views", MAX_VIEWS, MAX_NAME_CHARS)
        force_setattr(self, "time", time_of(self.time))


class Item(BaseEvent, frozen=True, tag="item"):
    """An item to be labelled, and what an expert needs to see it. A later one replaces it."""

    item: str
    views: tuple[str, ...] = ()  # none means the policy's, or else the unnamed one
    topic: str = ""
    priority: float = 0.0  # the highest is handed out first
    text: str = ""
    url: str = ""
    width: float = 0.0  # of its image, in pixels, if that is known
    height: float = 0.0
    percent: bool = False  # its boxes are in percent of the image, not in pixels
    item_created: float | None = None  # as in a Label; it then adds to the earlier one
    file: str = ""  # the path of its image or sound, as its source gave it
    system: str = ""  # what produced it, such as a model under test
    left_text: str = ""  # the two answers that a pair compares; `text` is their prompt
    right_text: str = ""
    left: str = ""  # the names of those two; by default, as the item's first label has them
    right: str = ""
    texts: dict[str, str] = {}  # for a ranking: each answer, by its name

    def __post_init__(self) -> None:
        self._require("item")
        self._allow_times("item_created")
        for field in ("width", "height"):
            self._require_number(field, 0, _MAX_COUNT)
        self._allow_flags("percent")
        for field in ("topic", "text", "url", "file", "system", "left_text", "right_text"):
            self._allow(field, "")
        if self.left or self.right:
            self._require("left", "right")
        if not isinstance(texts := cast(object, self.texts), Mapping) or len(texts) > _MAX_TEXTS:
            raise BadEvent(f"texts must be an object of at most {_MAX_TEXTS} texts by name")
        checked = {
            name_of("a name in texts", name, MAX_CLASS_CHARS): name_of(
                "one of texts", text, MAX_TEXT_CHARS, may_be_empty=True
            )
            for name, text in texts.items()
        }
        force_setattr(self, "texts", checked)
        self._require_number("priority", -_MAX_COUNT, _MAX_COUNT)
        self._allow_names("views", MAX_VIEWS, MAX_NAME_CHARS)
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise BadEvent(f"url must start with http:// or https://, not {shown(self.url)}")

    def added_to(self, earlier: "Item | None") -> "Item":
        """Return an earlier description of the same item, with what this one adds."""
        if earlier is None:
            return self
        given = set(self.__struct_fields__) - {"project", "item", "views", "topic", "priority"}
        news = {name: getattr(self, name) for name in given if getattr(self, name)}
        views = tuple(dict.fromkeys((*earlier.views, *self.views)))[:MAX_VIEWS]
        return replace(earlier, views=views, **news)


class Prior(BaseEvent, frozen=True, tag="prior"):
    """What is known of a worker from elsewhere. It is never evidence for a ban."""

    worker: str
    accuracy: float
    labels: int  # that the accuracy rests on
    source: str = ""

    def __post_init__(self) -> None:
        self._require("worker")
        self._allow("source", "")
        self._require_number("accuracy", 0, 1)
        self._require_number("labels", 0, _MAX_COUNT, int)


class Retract(BaseEvent, frozen=True, tag="retract"):
    """Take labels back.

    With `id`: that label, for good, even before it comes. With `item` and `worker`: that vote, in
    `view` or else in every view. With `item` alone: the item and all its labels, for good.
    With `deleted_at`, the id or the item may be used again for something that is created later.
    """

    id: str | None = None
    item: str | None = None
    worker: str | None = None
    view: str | None = None
    deleted_at: float | None = None

    def __post_init__(self) -> None:
        self._require()
        self._allow_times("deleted_at")
        for field in ("id", "item", "worker"):
            self._allow(field, None)
        if self.view is not None:
            self._allow("view", "")
        if self.id is None and self.item is None:
            raise BadEvent("a retraction needs an id, or an item")


class SetPolicy(BaseEvent, frozen=True, tag="policy"):
    """Replace the project's policy."""

    policy: Policy

    def __post_init__(self) -> None:
        self._require()
        force_setattr(self, "policy", parse_policy(self.policy))


class UpdatePolicy(BaseEvent, frozen=True, tag="policy_update"):
    """Change some of the policy's settings, and leave the rest. None restores a default."""

    changes: dict[str, Any]

    def __post_init__(self) -> None:
        self._require()
        if not isinstance(changes := cast(object, self.changes), Mapping):
            raise BadEvent(f"changes must be an object of settings, not {shown(changes)}")

    def applied_to(self, policy: Policy) -> Policy:
        """Return the policy with the changes, or raise BadEvent."""
        return parse_policy(_patched(to_builtins(policy), self.changes))


def _patched(settings: object, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings with a JSON merge patch applied (RFC 7386)."""
    merged = dict(settings) if isinstance(settings, Mapping) else {}
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _patched(merged.get(key), value) if isinstance(value, Mapping) else value
    return merged


class DeclareView(BaseEvent, frozen=True, tag="view"):
    """Put a view on a scale, unless the policy gives it one of its own or it already has labels."""

    view: str
    scale: Scale

    def __post_init__(self) -> None:
        self._require()
        self._allow("view", "")
        if self.scale not in get_args(Scale):
            raise BadEvent(f"scale must be {', '.join(get_args(Scale))}, not {shown(self.scale)}")

    def applied_to(self, policy: Policy) -> Policy:
        """Return the policy with this view in it."""
        own = policy.views.get(self.view, ViewPolicy())
        if own.scale or policy.scale_of(self.view) == self.scale:
            return policy
        own = replace(own, scale=self.scale, classes=own.classes or ())
        return parse_policy(replace(policy, views=policy.views | {self.view: own}))


class Dropped(BaseEvent, frozen=True, tag="dropped"):
    """Something that a source sent and no event could hold. It is rejected, and so is listed."""

    reason: str

    def __post_init__(self) -> None:
        self._require("reason")


class Override(BaseEvent, frozen=True, tag="override"):
    """A person's decision about a worker, with who made it and why.

    `undo` takes the last such decision back. `retry` lets them try to qualify again.
    """

    worker: str
    action: Action
    by: str
    reason: str  # for the team alone
    time: float | None = None
    message: str = ""  # what a banned worker may be told
    expect: int | None = None  # the record's `decisions`; if they have changed, it is refused

    def __post_init__(self) -> None:
        self._require("worker")
        self._require_words("by", "reason")
        self._allow("message", "")
        if self.expect is not None:
            self._require_number("expect", 0, _MAX_COUNT, int)
        force_setattr(self, "time", time_of(self.time))
        if self.action not in get_args(Action):
            actions = ", ".join(get_args(Action))
            raise BadEvent(f"action must be one of {actions}, not {shown(self.action)}")


class Refresh(BaseEvent, frozen=True, tag="refresh"):
    """Refit the models now."""


class Erase(BaseEvent, frozen=True, tag="erase"):
    """Forget a worker: their name, votes, record and alerts."""

    worker: str

    def __post_init__(self) -> None:
        self._require("worker")


class DeleteProject(BaseEvent, frozen=True, tag="delete_project"):
    """Forget everything about the project."""


Event = (
    Label
    | Gold
    | Ruling
    | Reject
    | Guideline
    | Item
    | Prior
    | Retract
    | SetPolicy
    | UpdatePolicy
    | DeclareView
    | Dropped
    | Override
    | Refresh
    | Erase
    | DeleteProject
)

_TYPES: dict[str, type[Event]] = {kind.__struct_config__.tag: kind for kind in get_args(Event)}


def parse_event(fields: Mapping[str, Any], project: str = DEFAULT_PROJECT) -> Event:
    """Build the event that a JSON object describes; `project` applies if it names none.

    Unknown fields are ignored. `task` stands for `item`, `vendor` for `team`, and in gold `truth`
    for `label`.
    """
    get = fields.get
    tag, item = get("type"), get("item")
    if item is None:
        item = get("task")
    if get("project") is not None:
        project = fields["project"]
    if tag is None or tag == "label":
        if "label" not in fields:
            raise BadEvent("label is missing; send null for a skip")
        return Label(
            item,  # type: ignore[arg-type]  # checked by the event
            get("worker", ""),
            fields["label"],
            get("view", ""),
            get("time"),
            get("seconds"),
            get("topic", ""),
            get("id"),
            get("worker_kind"),
            get("worker_group"),
            get("left"),
            get("right"),
            get("id_created"),
            get("item_created"),
            get("strength"),
            get("system"),
            get("team", get("vendor")),
            get("guideline"),
            project=project,
        )
    kind = _TYPES.get(tag) if isinstance(tag, str) else None
    if kind is None:
        raise BadEvent(f"type must be one of {', '.join(_TYPES)}, not {shown(tag)}")
    values: dict[str, Any] = {name: get(name) for name in kind.__struct_fields__}
    values["project"] = project
    if kind in (Item, Guideline):  # their lists and numbers have defaults
        required = kind.__struct_fields__[0]
        values = {k: v for k, v in values.items() if v is not None or k == required}
    if "item" in values:
        values["item"] = item
    if kind in (Gold, Ruling) and "label" not in fields:
        if "truth" not in fields:
            raise BadEvent(f"{tag} has no label; send null to withdraw it")
        values["label"] = fields["truth"]
    return kind(**values)
