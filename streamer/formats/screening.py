"""Tell an export's questions from its comment boxes, logs and hidden fields, by their answers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from streamer.core.api.events import Label
from streamer.core.api.fields import NOTHING, BadEvent, label_of
from streamer.core.api.limits import MAX_CLASS_CHARS, MAX_VIEWS
from streamer.core.api.policy import Policy
from streamer.formats.reading import BadFile, Reader, Row

_COMMENT = re.compile(r"comment|feedback|remark|(?<![a-z])(notes?|logs?)(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_SAMPLE_ANSWERS = 5_000  # in each view
_FEW_ANSWERS = 6  # fewer may all differ by chance
_REPEATS_THAT_TELL = 50  # second answers; people who really judge do not agree in all of so many
_FEW_CLASSES = 10
_FREE_TEXT = "seems to be free text"


class BadAnswer(BadEvent):
    """An answer that no label can hold. It is no fault if its view turns out to be no question."""

    def __init__(self, view: str, cause: BadEvent) -> None:
        super().__init__(f"{view}: {cause}" if view else str(cause))
        self.view = view


def fault_of(answer: str | None, view: str) -> BadAnswer | None:
    """Return why an answer cannot be a label, if it cannot."""
    try:
        label_of("label", answer)
    except BadEvent as error:
        return BadAnswer(view, error)
    return None


def is_comment(view: str) -> bool:
    """Say whether a field's name is that of a comment box or a log."""
    return bool(_COMMENT.search(view))


class _Answers:
    """One view's first answers, and counts of all."""

    def __init__(self) -> None:
        self.first: list[tuple[str, str, str]] = []  # item, worker, answer
        self.given = self.empty = self.refused = self.long = 0

    def repeats(self, by: int) -> tuple[int, int]:
        """Count the answers that follow another on their item (0) or by their worker (1).

        Return that, and how many of them are the same as the one before.
        """
        last: dict[str, str] = {}
        same = 0
        for entry in self.first:
            same += last.get(entry[by]) == entry[2]
            last[entry[by]] = entry[2]
        return len(self.first) - len(last), same


class QuestionScreen:
    """Watches a pass over an export, and then says which of its views are no questions."""

    def __init__(self, reader: Reader, policy: Policy | None, *, is_chosen: bool) -> None:
        self._reader, self._policy, self._is_chosen = reader, policy or Policy(), is_chosen
        self._views: dict[str, _Answers] = {}

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows, noting their answers."""
        views = self._views
        for row in rows:
            event = row[1]
            if isinstance(event, Label | BadAnswer) and len(views) <= MAX_VIEWS:
                own = views.get(event.view) or views.setdefault(event.view, _Answers())
                if isinstance(event, BadAnswer):
                    own.refused += 1
                elif event.label == NOTHING:
                    own.empty += 1
                elif event.label is not None:
                    own.given += 1
                    own.long += len(event.label) > MAX_CLASS_CHARS
                    if own.given <= _SAMPLE_ANSWERS:
                        own.first.append((event.item, event.worker, event.label))
            yield row

    def others(self, file: str) -> list[str]:
        """Return the views to leave out, and tell the reader. Raise BadFile if none has answers."""
        reader, views = self._reader, self._views
        left_out = reader.notes.left_out
        answered = [view for view in views if views[view].given or views[view].refused]
        if not answered and left_out.total() and any(own.empty for own in views.values()):
            what = "; ".join(f"{count:,} {what}" for what, count in left_out.items() if count)
            raise BadFile(f"{file} has no answers that can be read (left out: {what})")
        if self._is_chosen or not reader.has_comments or len(views) > MAX_VIEWS:
            return []
        most = max((views[view].given for view in answered), default=0)
        causes = {view: cause for view in views if (cause := self._cause(view, most))}
        if causes.keys() >= set(answered):  # the only answers that there are
            causes = {view: why for view, why in causes.items() if is_comment(view)}
        if causes.keys() >= set(answered):
            return []
        for view, cause in causes.items():
            count = views[view].given + views[view].refused
            fix = "add --scale text" if cause == _FREE_TEXT else "name it with --label"
            left_out[f"answers in {view}, which {cause}; to read it, {fix}"] += count
            if "same" in cause:
                reader.doubts.append(f"{view} is left out, since it {cause}; see --label")
        self._keep_classes([view for view in answered if view not in causes])
        return list(causes)

    def _cause(self, view: str, most: int) -> str:
        own, scale = self._views[view], self._policy.scale_of(view)
        if view in self._reader.scales or view in self._policy.views:
            return ""
        if not own.given and not own.refused:
            return "" if own.empty and scale != "nominal" else "has none"
        if own.refused + own.long * (scale != "text") > own.given / 2:
            return "seems to be a log"
        counts = Counter(answer for _, _, answer in own.first)
        singles = sum(count == 1 for count in counts.values()) / len(own.first)
        (on_item, same_on_item), (by_worker, same_by_worker) = own.repeats(0), own.repeats(1)
        are_numbers = all(map(_NUMBER.fullmatch, counts))
        if is_comment(view) and not are_numbers and (singles > 0.1 or 2 * own.given < most):
            return "seems to be a comment box"
        is_unlike = singles > 0.6 and 5 * same_on_item <= on_item and own.given >= _FEW_ANSWERS
        if is_unlike and (
            scale == "nominal" or (scale in ("ordinal", "numeric") and not are_numbers)
        ):
            return "seems to be a log of numbers" if are_numbers else _FREE_TEXT
        if not self._reader.has_hidden_fields:
            return ""
        is_item_s_own = (
            len(counts) == own.given - on_item > 3 and on_item > 3 and scale == "nominal"
        )
        if same_on_item == on_item and (on_item >= _REPEATS_THAT_TELL or is_item_s_own):
            return "is the same in all answers on an item"
        if same_by_worker == by_worker >= 2 * _FEW_ANSWERS and len(counts) > 1:
            return "is the same in all of a worker's answers"
        return ""

    def _keep_classes(self, views: list[str]) -> None:
        """With --scale text, a choice beside the text is still a choice."""
        choices = []
        for view in views:
            first = self._views[view].first
            if len({answer for _, _, answer in first}) <= min(_FEW_CLASSES, len(first) / 4):
                choices.append(view)
        if self._policy.scale == "text" and len(choices) < len(views):
            for view in choices:
                self._reader.scales.setdefault(view, "nominal")
