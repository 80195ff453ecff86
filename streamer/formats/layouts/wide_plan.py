"""Settle what a wide table's rows are, what names them, and which columns hold answers."""

import re
from collections import Counter

from streamer.formats.columns import REQUIRED, Columns, can_name, key_of
from streamer.formats.layouts import alike
from streamer.formats.layouts.alike import Sample, numbered_as, stem_of
from streamer.formats.reading import BadFile, Options, listed

_INDEX = ("", "index", "unnamed0")  # the names that pandas and R give to the rows' own
_ADDRESSES = ("email", "emailaddress", "username", "name", "prolificpid")  # of a form's respondent
_DIGITS = re.compile(r"\d+")


class WidePlan:
    """Building one gives the columns their roles, or raises BadFile naming the flag it needs."""

    def __init__(self, columns: Columns, sample: Sample, options: Options) -> None:
        self._columns, self._sample, self._options = columns, sample, options
        self._is_told = options.wide or options.rows is not None
        self.doubts: list[str] = []
        if not options.no_header and not options.label and self._header_is_data():
            raise BadFile(
                f"{columns.file} seems to have no header, since its first row "
                f"({listed(columns.names)}) is like the others. If each worker has a column, "
                "add --wide --no-header; if it is a header, name its workers with --label"
            )
        self.row_role = self._find_row_role()
        self.column_role = "worker" if self.row_role == "item" else "item"
        named = [columns.named(self.column_role, name) for name in options.label]
        found = columns.assign(options, (), ("view", "topic"))
        self.view, self.topic = found.get("view"), found.get("topic")
        self.key = self._find_key()  # none if rows have only their numbers
        self.workers_at = {} if named or self.row_role == "worker" else self._find_pairs()
        self.answers = named or list(self.workers_at) or self._find_answers()
        if self.workers_at:
            columns.roles.update(dict.fromkeys(self.workers_at.values(), "worker"))
        role = "label" if self.workers_at else self.column_role
        columns.roles.update(dict.fromkeys(self.answers, role))
        self.system = columns.find("system", options.system)
        called = Counter(columns.names[at] for at in self.answers)
        if twice := [name for name, count in called.items() if count > 1]:
            raise BadFile(f"{columns.file} has two columns called {twice[0]!r}; rename one")

    def _header_is_data(self) -> bool:
        corner, *names = (alike.plain(name) for name in self._columns.names)
        sample, names = self._sample, list(filter(None, names))
        if can_name("item", corner) or can_name("worker", corner) or not sample.rows:
            return False
        vocabulary = sample.vocabulary(range(1, len(sample.values)))
        are_amounts = all(map(alike.is_number, {*names, *vocabulary})) and "." in "".join(names)
        if not are_amounts and 2 * sum(name in vocabulary for name in names) <= len(names):
            return False
        if not corner:  # above a row index, or else a first worker's gap
            return not sample.is_unique(0)
        shapes = {_DIGITS.sub("0", cell) for cell in sample.column(0)}
        return not alike.counts_up(names) or _DIGITS.sub("0", corner) in shapes

    def _find_row_role(self) -> str:
        options, names, sample = self._options, self._columns.names, self._sample
        if options.rows or options.item or options.worker:
            is_worker = options.rows == "workers" if options.rows else not options.item
            return "worker" if is_worker else "item"
        # Whether a column of each role tells the rows apart. A reviewer's may stand beside items.
        are_keys = {
            role: [sample.is_unique(at) for at, name in enumerate(names) if can_name(role, name)]
            for role in ("item", "worker")
        }
        if any(are_keys["worker"]) or (are_keys["worker"] and not any(are_keys["item"])):
            return "worker"
        if options.no_header or any(can_name("item", n) or numbered_as("worker", n) for n in names):
            return "item"
        if sample.rows and all(numbered_as("worker", cell) for cell in sample.column(0)):
            return "worker"
        if all(numbered_as("item", name) for name in names[1:]):
            return "worker"
        if len(names) > 2 * len(sample.rows):
            self.doubts.append(
                "each row is taken as an item; if it is a worker, add --rows workers"
            )
        return "item"

    def _find_key(self) -> int | None:
        columns, sample, role = self._columns, self._sample, self.row_role
        if flag := getattr(self._options, role):
            return columns.named(role, flag)
        # A row is one item, so "id" and "text" name it equally well, unless one of them repeats.
        found = [at for at in columns.free() if can_name(role, columns.names[at])]
        if not found and role == "worker":
            found = [at for at in columns.free() if columns.keys[at] in _ADDRESSES]
        if not found:
            is_index = columns.keys[0] in _INDEX
            if 0 in columns.roles or not (is_index or self._is_told):
                if self._is_told and not any(map(sample.is_unique, columns.free())):
                    return None
                has_address = not set(_ADDRESSES[:3]).isdisjoint(columns.keys)
                if role == "item" and (has_address or can_name("time", columns.names[0])):
                    raise BadFile(
                        f"{columns.file} has no item column ({columns.found()}); if each row is "
                        "one worker's responses to a form, add --rows workers"
                    )
                raise columns.missing(role)
            if not is_index and self._first_holds_answers():
                return None
            found = [0]
        key = next(filter(sample.is_unique, found), found[0]) if self.view is None else found[0]
        columns.roles[key] = role
        return key

    def _first_holds_answers(self) -> bool:
        sample, others = self._sample, range(1, len(self._columns.names))
        if numbered_as(self.column_role, self._columns.names[0]):
            return True
        if self._is_numeric() and sample.numeric([0]):
            return not sample.is_unique(0) or not all(map(str.isdecimal, sample.values[0]))
        vocabulary = sample.vocabulary(others)
        if sample.is_unique(0) and not vocabulary.issuperset(sample.values[0]):
            return False
        return sample.is_within(0, vocabulary)

    def _find_pairs(self) -> dict[int, int]:
        """Return the column worker_1 for label_1 and so on, if workers are named in the cells."""
        columns = self._columns
        workers, labels = (
            {
                key_of(name).removeprefix(stem_of(name)): at
                for at in columns.free()
                if numbered_as(role, name := columns.names[at])
            }
            for role in ("worker", "label")
        )
        is_paired = workers.keys() == labels.keys()
        return {labels[end]: workers[end] for end in workers} if is_paired else {}

    def _find_answers(self) -> list[int]:
        columns, sample = self._columns, self._sample
        names = columns.names
        has_range = columns.has("min", "max")
        free = [
            at
            for at in columns.free()
            if not alike.is_beside_answers(names[at])
            and not (has_range and columns.keys[at] in ("min", "max"))
        ]
        sure, odd = self._family(free), list[int]()
        if not sure or self.row_role == "worker":
            self._check_one_task(free)
        if self._options.no_header and self.key is None:
            found = free
        elif sure and self.row_role == "item":
            found = sure
        elif self._is_numeric():
            found = sample.numeric(free)
        elif sure or (sure := self._numbered(free)):
            found = sample.alike(free, sure)
        elif self.row_role == "worker" and self._is_told:
            found, odd = sample.items(free)
        else:
            found = sample.alike(free)
        if len(found) < 2 and self._is_told:
            found = sample.numeric(free) if len(sample.rows) > 2 else free
        unlike = [names[at] for at in sorted(set(free) - set(found)) if sample.values[at]]
        fix = f"name the {self.column_role}s' columns with --label"
        if all(any(can_name(role, name) for name in names) for role in REQUIRED):
            fix += "; or if each row is one label, leave out --wide"
        if self._is_told and len(found) < min(2, len(free) or 1):
            raise BadFile(f"{columns.file} has no two columns with the same answers; {fix}")
        if not self._is_told and (len(found) < 2 or (unlike and not sure and len(found) < 3)):
            missing = columns.missing("worker" if self.row_role == "item" else "item")
            if not unlike:
                raise missing
            raise BadFile(
                f"{missing}. If each {self.column_role} has a column, add --wide and {fix}: "
                f"the answers in {listed(unlike)} are unlike the rest"
            )
        self.doubts += alike.doubts_of(self.column_role, unlike, [names[at] for at in odd])
        return found

    def _family(self, free: list[int]) -> list[int]:
        """Return the columns whose names alone show that they hold answers."""
        names = self._columns.names
        if self.row_role == "item":
            for role in ("worker", "label"):
                if len(found := [at for at in free if numbered_as(role, names[at])]) > 1:
                    return found
            return []
        return self._numbered(free)

    def _numbered(self, free: list[int]) -> list[int]:
        """Return the columns that differ only in their numbers, if most do."""
        found = max(self._by_stem(free).values(), key=len, default=[])
        return found if 2 * len(found) > len(free) > 1 else []

    def _by_stem(self, free: list[int]) -> dict[str, list[int]]:
        stems: dict[str, list[int]] = {}
        for at in free:
            name = self._columns.names[at]
            if stem := "#" if name.isdecimal() and not self._options.no_header else stem_of(name):
                stems.setdefault(stem, []).append(at)
        return stems

    def _check_one_task(self, free: list[int]) -> None:
        """Refuse a row that is a page of tasks, with numbered columns for each of their fields."""
        groups = [own for own in self._by_stem(free).values() if len(own) > 1]
        if len(groups) < 2 or len(set(map(len, groups))) > 1:
            return
        values = [own for own in map(self._sample.vocabulary, groups) if own]
        if values and not set.intersection(*values):
            firsts = listed(self._columns.names[own[0]] for own in groups)
            raise BadFile(
                f"{self._columns.file} seems to have several tasks in each row ({firsts} and so "
                "on), and their inputs cannot be told from their answers; give each task a row, or "
                "name the answers' columns with --label"
            )

    def _is_numeric(self) -> bool:
        return self._options.policy is not None and self._options.policy.scale == "numeric"
