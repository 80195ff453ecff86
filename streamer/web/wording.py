"""How figures and codes are spelled for people, on the page and in the terminal."""

import math
import time
from collections.abc import Mapping
from typing import Any

from streamer.core.api.outputs import ViewRecord, WorkerRecord

NOTHING = "\N{EN DASH}"
_SHARES = ("accuracy", "floor", "before", "after")  # how their names end, in evidence

KINDS = {
    "spam": "Spam",
    "bias": "Bias",
    "drift": "Drift",
    "speeding": "Speeding",
    "gold_failed": "Failed gold",
    "suspect_gold": "Suspect gold",
    "no_agreement": "No agreement",
    "ban_limit": "Ban limit",
}

HOLDS = {
    "shadow": "the policy is in shadow mode",
    "ban_limit": "too many workers were banned at once, so it waits for a person",
    "no_agreement": "the crowd does not agree enough to judge anyone",
    "crowd_drift": "the whole crowd's accuracy has dropped",
}


def number(value: object) -> str:
    """Spell a count with separators and a measure with about three digits; leave text alone."""
    if value is None:
        return NOTHING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(number, value))
    return str(value)


def percent(share: float | None) -> str:
    """Spell a share as a whole percentage. Only all is 100%, and only nothing is 0%."""
    if share is None:
        return NOTHING
    if 0.995 <= share < 1:
        return ">99%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def confidence(share: float) -> str:
    """Spell a confidence rounded down, so that an open item never seems to have met its target."""
    return percent(share) if share >= 0.995 else f"{math.floor(share * 100 + 1e-9)}%"


def alpha(agreement: float | None) -> str:
    """Spell an agreement to two decimals."""
    return NOTHING if agreement is None else f"{agreement:z.2f}"


def between(low: float, high: float) -> str:
    """Spell an interval with enough decimals to show two digits of its width."""
    decimals = max(1 - math.floor(math.log10(high - low)), 0) if high > low else 2
    return " to ".join(f"{round(end, decimals) + 0.0:,.{decimals}f}" for end in (low, high))


def tally(counts: Mapping[Any, int]) -> str:
    """Spell counts by name, leaving out those of zero."""
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def counted(count: int, noun: str) -> str:
    """Spell a count with its noun, whose plural ends in "s"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def facts(evidence: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Spell the name and value of each count in an alert's or a decision's evidence."""
    return [
        (
            name.replace("_", " "),
            percent(value)
            if isinstance(value, float) and name.endswith(_SHARES)
            else number(value),
        )
        for name, value in evidence.items()
        if name != "examples" and value != ""
    ]


def examples(evidence: Mapping[str, Any]) -> list[str]:
    """Spell each example item in an alert's or a decision's evidence, the latest last."""
    return [
        f"{each.get('item')}{f' ({view})' if (view := each.get('view')) else ''}: "
        f"answered {number(each.get('label'))}, expected {number(each.get('expected'))}"
        for each in evidence.get("examples", ())
    ]


def moment(epoch_s: float | None) -> str:
    """Spell a time in UTC."""
    return "" if epoch_s is None else time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(epoch_s))


def with_interval(record: ViewRecord | WorkerRecord) -> str:
    """Spell an accuracy and its interval."""
    low, high = percent(record.accuracy_low), percent(record.accuracy_high)
    return f"{percent(record.accuracy)} ({low} to {high})"


def diagnostics(view: ViewRecord, is_numeric: bool = False) -> list[tuple[str, str, str]]:
    """Return the title, value and meaning of each measure that fits the view's scale."""
    right = "answers within the tolerance, " if is_numeric else ""
    rows = [
        ("Accuracy", with_interval(view), f"{right}with its 95% interval"),
        ("Bias", view.bias or "none found", "a steady lean, which the consensus corrects"),
    ]
    if view.offset is not None and view.offset_low is not None and view.offset_high is not None:
        offset = f"{view.offset:+.3g} ({between(view.offset_low, view.offset_high)})"
        rows.append(("Offset", offset, "answer minus truth, with its 95% interval"))
    if view.too_high and view.too_low:
        high = percent(view.too_high / (view.too_high + view.too_low))
        rows.append(("Errors too high", high, "50% is even"))
    scores = [
        ("Bias score", view.bias_score, "from 0 for even errors to 0.69"),
        ("Spammer score", view.spammer_score, "near 0, the answers ignore the truth"),
        ("RandomSep", view.random_sep, "mean squared error, in steps"),
        ("UniformSep", view.uniform_sep, "over 1, wrong answers repeat a pattern"),
    ]
    return rows + [(title, number(v), meaning) for title, v, meaning in scores if v is not None]
