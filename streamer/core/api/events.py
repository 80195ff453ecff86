"""Everything that can change a result.

Building an event checks it and puts its fields in canonical form, so `Label(7, "w1", 3)` equals
`Label("7", "w1", "3")`. A bad field raises BadEvent.
"""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import force_setattr

from streamer.core.api.fields import BadEvent, answer_of, name_of, seconds_of, shown, time_of
from streamer.core.api.limits import MAX_ITEM_CHARS, MAX_NAME_CHARS, MAX_NOTE_CHARS
from streamer.core.api.policy import Policy, parse_policy

DEFAULT_PROJECT = "default"
Action = Literal["ban", "unban", "trust"]

_LIMITS = {"item": MAX_ITEM_CHARS, "reason": MAX_NOTE_CHARS}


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

    def __post_init__(self) -> None:
        if not self._is_plain():
            self._require("item", "worker")
            force_setattr(self, "label", answer_of("label", self.label))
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
    """The known answer for an item. A later one corrects it; a label of None withdraws it."""

    item: str
    label: str | None
    view: str = ""

    def __post_init__(self) -> None:
        self._require("item")
        self._allow("view", "")
        force_setattr(self, "label", answer_of("label", self.label))


class Retract(BaseEvent, frozen=True, tag="retract"):
    """Take labels back.

    With `id`: that label, for good, even before it comes. With `item` and `worker`: that vote, in
    `view` or else in every view. With `item` alone: the item and all its labels, for good.
    """

    id: str | None = None
    item: str | None = None
    worker: str | None = None
    view: str | None = None

    def __post_init__(self) -> None:
        self._require()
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


class Override(BaseEvent, frozen=True, tag="override"):
    """A person's decision about a worker, with who made it and why."""

    worker: str
    action: Action
    by: str
    reason: str
    time: float | None = None

    def __post_init__(self) -> None:
        self._require("worker", "by", "reason")
        force_setattr(self, "time", time_of(self.time))
        if self.action not in get_args(Action):
            raise BadEvent(f"action must be ban, unban or trust, not {shown(self.action)}")


class Refresh(BaseEvent, frozen=True, tag="refresh"):
    """Refit the models now."""


class Erase(BaseEvent, frozen=True, tag="erase"):
    """Forget a worker: their name, votes, record and alerts."""

    worker: str

    def __post_init__(self) -> None:
        self._require("worker")


class DeleteProject(BaseEvent, frozen=True, tag="delete_project"):
    """Forget everything about the project."""


Event = Label | Gold | Retract | SetPolicy | Override | Refresh | Erase | DeleteProject

_TYPES: dict[str, type[Event]] = {kind.__struct_config__.tag: kind for kind in get_args(Event)}


def parse_event(fields: Mapping[str, Any], project: str = DEFAULT_PROJECT) -> Event:
    """Build the event that a JSON object describes; `project` applies if it names none.

    Unknown fields are ignored. `task` stands for `item`, and in gold `truth` stands for `label`.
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
            project=project,
        )
    kind = _TYPES.get(tag) if isinstance(tag, str) else None
    if kind is None:
        raise BadEvent(f"type must be one of {', '.join(_TYPES)}, not {shown(tag)}")
    values: dict[str, Any] = {name: get(name) for name in kind.__struct_fields__}
    values["project"] = project
    if "item" in values:
        values["item"] = item
    if kind is Gold and "label" not in fields:
        if "truth" not in fields:
            raise BadEvent("gold has no label; send null to withdraw it")
        values["label"] = fields["truth"]
    return kind(**values)
