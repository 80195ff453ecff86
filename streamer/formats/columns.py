"""Find the column that plays each role, by its name."""

import re
from collections.abc import Iterable, Sequence

from streamer.formats.reading import ALL_COLUMNS, BadFile, Options, listed

REQUIRED = ("item", "worker", "label")
SHARED = ("view", "topic", "project", "worker_kind", "worker_group", "system", "team", "guideline")
OPTIONAL = ("time", "seconds", *SHARED)  # the shared ones have few values

_LEFT_TEXT = "lefttext texta responsea answera outputa response1 answer1 output1"
_RIGHT_TEXT = "righttext textb responseb answerb outputb response2 answer2 output2"
# For each role: its usual names, then vaguer ones that count only if none of those is there.
# Any of them may end in "id" or "name".
_NAMES = {
    "item": (
        "item task",
        "id unit example instance sample object question doc document hit image img file url "
        "text sentence",
        "guid uuid filename",
    ),
    "worker": (
        "worker annotator rater labeler labeller coder judge performer contributor grader",
        "user reviewer assessor participant turker",
    ),
    "label": (
        "label answer response annotation judgment judgement",
        "class choice rating score grade vote value category",
        "winner preferred preference labels tag tags spans entities boxes annotations ranking "
        "transcript transcription",
    ),
    "truth": (
        "truth gold golden groundtruth truelabel goldlabel goldanswer correctanswer",
        "label answer class expected correct",
    ),
    "view": ("view", "question aspect dimension criterion"),
    "time": ("time", "timestamp datetime date createdat submittedat submitted submittime tstamp"),
    "seconds": ("seconds", "duration leadtime timespent timeontask worktime worktimeinseconds"),
    "topic": ("topic", ""),
    "project": ("project", ""),
    "worker_kind": ("workerkind annotatorkind raterkind", ""),
    "worker_group": ("workergroup annotatorgroup ratergroup", ""),
    "system": ("system",),
    "team": ("team", "vendor"),
    "guideline": ("guideline guidelineversion",),
    "strength": ("strength",),
    "left": ("left", "a first modela itema optiona systema model1 system1", _LEFT_TEXT),
    "right": ("right", "b second modelb itemb optionb systemb model2 system2", _RIGHT_TEXT),
    "left_text": (_LEFT_TEXT, "conversationa"),
    "right_text": (_RIGHT_TEXT, "conversationb"),
}
# "label_id" and "annotation_id" name the row, not the answer.
_ENDINGS = {
    "label": ("", "name"),
    "truth": ("",),
    "time": ("",),
    "seconds": ("",),
    "project": ("",),
    "left_text": ("",),
    "right_text": ("",),
}
_TIERS = {
    role: [
        {name + end for name in tier.split() for end in _ENDINGS.get(role, ("", "id", "name"))}
        for tier in tiers
    ]
    for role, tiers in _NAMES.items()
}


def key_of(name: str) -> str:
    """Return a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def can_name(role: str, name: str) -> bool:
    """Say whether a column of this name could play the role."""
    return any(key_of(name) in tier for tier in _TIERS[role])


def likeness(names: Iterable[str], options: Options) -> int:
    """Count the kinds of column that a row would name if it were the header, up to three."""
    keys = {key_of(name) for name in names}
    flags = {"item": [options.item], "worker": [options.worker], "label": options.label}
    found = 0
    for role in REQUIRED:
        known = set.union(*_TIERS[role], {key_of(flag) for flag in flags[role] if flag})
        found += not keys.isdisjoint(known | (_TIERS["truth"][0] if role == "label" else set()))
    return found


class Columns:
    """A header, and the roles that its columns have been given so far."""

    def __init__(self, file: str, names: Sequence[str], ignored: Iterable[str] = ()) -> None:
        self.file, self.names = file, names
        self.keys = [key_of(name) for name in names]
        self.roles = {at: "ignored" for name in ignored for at in self.called(name)}

    def has(self, *names: str) -> bool:
        """Say whether all these columns are there."""
        return all(key_of(name) in self.keys for name in names)

    def free(self) -> list[int]:
        """Return the named columns that have no role yet."""
        return [at for at, name in enumerate(self.names) if name and at not in self.roles]

    def take(self, role: str, *names: str) -> int | None:
        """Give the role to the first of these columns that is there."""
        for name in names:
            if found := self.called(name):
                return self._assign(role, found)
        return None

    def named(self, role: str, name: str) -> int:
        """Give the role to the column that the user named."""
        at = self.take(role, name)
        if at is None:
            raise BadFile(f"{self.file} has no column {name!r} for --{role} ({self.found()})")
        return at

    def find(self, role: str, flag: str | None = None, *, first: bool = False) -> int | None:
        """Give the role to the flag's column, or else to the only one that its name suggests."""
        if flag is not None:
            return self.named(role, flag) if flag else None
        for tier in _TIERS[role]:
            if found := [at for at in self.free() if self.keys[at] in tier]:
                return self._assign(role, found[:1] if first else found)
        return None

    def assign(
        self, options: Options, required: Sequence[str], optional: Sequence[str]
    ) -> dict[str, int]:
        """Find several roles. Those that a flag names go first, so no other takes their column."""
        flags = {role: getattr(options, role, None) for role in (*required, *optional)}
        # --project names a project, not a column, and the caller deals with --label's list.
        flags |= {role: None for role in ("project", "label") if role in flags}
        found = {}
        for role in sorted(flags, key=lambda role: flags[role] is None):
            if (at := self.find(role, flags[role])) is not None:
                found[role] = at
            elif role in required:
                raise self.missing(role)
        return found

    def missing(self, role: str) -> BadFile:
        """Return the error for a role that no column has."""
        is_named = self.roles or any(can_name(r, name) for r in REQUIRED for name in self.names)
        hint = "" if is_named else ", or add --no-header if that row is data"
        return BadFile(
            f"{self.file} has no {role} column ({self.found()}); name it with --{role}{hint}"
        )

    def found(self) -> str:
        """List the columns for a message."""
        return f"found: {listed(filter(None, self.names), ALL_COLUMNS)}"

    def describe(self) -> list[str]:
        """Say which column plays which role, and which play none."""
        by_role: dict[str, list[str]] = {}
        for at, role in self.roles.items():
            by_role.setdefault(role, []).append(self.names[at] or f"column {at + 1}")
        lines = ["; ".join(f"{role} = {listed(names, 40)}" for role, names in by_role.items())]
        if unused := [self.names[at] for at in self.free()]:
            lines.append(f"not used: {listed(unused)}")
        return lines

    def called(self, name: str) -> list[int]:
        """Return the columns of this very name, or else of one that is spelled like it."""
        exact = [at for at, own in enumerate(self.names) if own == name]
        key = key_of(name)
        return exact or [at for at, own in enumerate(self.keys) if key and own == key]

    def _assign(self, role: str, found: list[int]) -> int:
        names = [self.names[at] for at in found]
        if len(set(names)) < len(names):
            raise BadFile(f"{self.file} has two columns called {names[0]!r}; rename or remove one")
        if len(names) > 1:
            can_flag = role in Options.__struct_fields__ and role != "project"
            fix = f"choose one with --{role}" if can_flag else "rename or remove all but one"
            raise BadFile(f"{self.file}: the {role} could be any of {listed(names)}; {fix}")
        self.roles[found[0]] = role
        return found[0]
