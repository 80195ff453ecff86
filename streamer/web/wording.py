"""How figures and codes are spelled for people, on the page and in the terminal."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

from streamer.core.api.blocs import ModelReport
from streamer.core.api.outputs import ViewRecord, WorkerRecord
from streamer.core.api.teams import Work

ENGINE = "streamer"  # the name under which automatic decisions are recorded
NOTHING = "\N{EN DASH}"
# How the names of shares end, in evidence.
_SHARES = ("accuracy", "floor", "before", "after", "alike", "differs", "usual")
_MAX_DECIMALS = 12
# Spaces that a browser would drop or merge, and those that only look like a space.
_HIDDEN_SPACE = re.compile(r"^ +| +$| {2,}")
_ODD_SPACE = re.compile("[\xa0\u1680\u2000-\u200a\u202f\u205f\u3000]")

STRENGTHS = {1: "slightly", 2: "clearly", 3: "much"}  # better
KINDS = {
    "spam": "Spam",
    "bias": "Bias",
    "drift": "Drift",
    "speeding": "Speeding",
    "gold_failed": "Failed gold",
    "suspect_gold": "Suspect gold",
    "no_agreement": "No agreement",
    "ban_limit": "Ban limit",
    "bloc": "Bloc",
    "copies_model": "Copies a model",
    "crowd_against_gold": "Crowd against gold",
    "budget": "Budget",
    "decision": "Ban by a person",
    "not_qualified": "Not qualified",
    "old_guideline": "Old guideline",
    "gold_withheld": "Gold withheld",
    "subjective": "A matter of opinion",
}

ACTIONS = {
    "ban": "Ban",
    "hold": "Ban held",
    "unban": "Unban",
    "trust": "Trust",
    "untrust": "Trust removed",
    "undo": "Undone",
    "retry": "Another try",
}

DOUBTS = {
    "blocs": "Blocs differ",
    "suspect_gold": "Suspect gold",
    "models": "Methods differ",
    "disputed": "Disputed",
    "unsure": "Unsure",
    "settled": "Settled",
    "audit": "Audit",
}

HOLDS = {
    "shadow": "the policy is in shadow mode",
    "ban_limit": "too many workers were banned at once, so it waits for a person",
    "no_agreement": "the crowd does not agree enough to judge anyone",
    "crowd_drift": "the whole crowd's accuracy has dropped",
    "bloc": "no known answer shows yet which bloc is right",
    "model": "only a person may ban a model",
    "differs": "they differ from the others, but nothing shows that they ignore the items",
    "small_panel": "among so few raters, another ban waits for a person",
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
        return _three_digits(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(number, value))
    return str(value)


def _three_digits(value: float) -> str:
    size = math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0
    text = f"{value:z,.{min(max(2 - size, 0), _MAX_DECIMALS)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def money(amount: float) -> str:
    """Spell an amount in the policy's own currency, which streamer does not know."""
    return number(amount) if 0 < amount < 0.1 else f"{amount:,.2f}"


def name(text: str) -> str:
    """Spell a name so that two which differ only in their spaces do not look the same."""
    if text.isascii() and " " not in text:
        return text
    marked = _HIDDEN_SPACE.sub(lambda found: "\N{OPEN BOX}" * len(found[0]), text)
    return _ODD_SPACE.sub("\N{SHOULDERED OPEN BOX}", marked)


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
    return f"{within(low, low, high)} to {within(high, low, high)}"


def within(value: float, low: float, high: float) -> str:
    """Spell an estimate with no more decimals than its interval has."""
    decimals = max(1 - math.floor(math.log10(high - low)), 0) if high > low else 2
    return f"{value:z,.{decimals}f}"


def tally(counts: Mapping[Any, int]) -> str:
    """Spell counts by name, leaving out those of zero."""
    return ", ".join(f"{count:,} {noun}" for noun, count in counts.items() if count)


def counted(count: int, noun: str) -> str:
    """Spell a count with its noun, whose plural is regular."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def facts(evidence: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Spell the name and value of each count in an alert's or a decision's evidence."""
    return [
        (
            key.replace("_", " "),
            percent(value) if isinstance(value, float) and key.endswith(_SHARES) else number(value),
        )
        for key, value in evidence.items()
        if key != "examples" and value != ""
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


def duration(seconds: float | None) -> str:
    """Spell a length of time in the unit that suits it."""
    if seconds is None:
        return NOTHING
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{number(float(seconds) / size)} {unit}"


def period(since: float | None, until: float | None) -> str:
    """Spell a period, whose end is not a part of it."""
    start, end = (moment(each).replace(" 00:00:00 UTC", "") for each in (since, until))
    if start and end:
        return f"from {start}, before {end}"
    return f"from {start}" if start else f"before {end}" if end else "all time"


def with_interval(record: ViewRecord | WorkerRecord | Work | ModelReport) -> str:
    """Spell an accuracy and its interval."""
    if record.accuracy is None:
        return NOTHING
    low, high = percent(record.accuracy_low), percent(record.accuracy_high)
    return f"{percent(record.accuracy)} ({low} to {high})"


def beside_a_person(report: ModelReport) -> tuple[str, str]:
    """Spell a model's and a person's agreement with the rest; on grades, their correlations."""
    spell = percent if report.distance is None else alpha
    return spell(report.model_agreement), spell(report.person_agreement)


def judge_facts(report: ModelReport) -> list[tuple[str, str]]:
    """Return the title and value of each figure that a model has as a judge."""
    found = []
    if report.offset is not None:
        found.append(("offset", f"{report.offset:+z.2f}"))
    if report.distance is not None:
        gaps = f"{alpha(report.distance)}, against {alpha(report.constant_distance)} for a constant"
        found.append(("typical gap after the offset", gaps))
    elif report.constant_accuracy is not None:
        found.append(("one constant answer is right", percent(report.constant_accuracy)))
    if report.left_lean is not None:
        found.append(("lean to the left", f"{report.left_lean * 100:+z.0f} points"))
    if report.order_consistency is not None:
        same = f"{percent(report.order_consistency)} of {report.both_orders:,}"
        found.append(("same answer in both orders", same))
    if report.labels_saved is not None:
        found.append(("people's labels saved", percent(report.labels_saved)))
    return found


def diagnostics(
    view: ViewRecord, accuracy_means: str = "", subjective: bool = False
) -> list[tuple[str, str, str]]:
    """Return the title, value and meaning of each measure that the record has."""
    title = "Agreement with the others" if subjective else "Accuracy"
    rows = [(title, with_interval(view), f"{accuracy_means}with its 95% interval")]
    if view.precision is not None or view.recall is not None:
        rows.append(("Precision", percent(view.precision), "how much of what they mark is real"))
        rows.append(("Recall", percent(view.recall), "how much of what is real they mark"))
    title, lean = "Bias", "a steady lean, which the consensus corrects"
    if subjective:
        title, lean = "Leaning", "how their opinions differ; nothing is corrected"
    if view.offset is None or view.offset_low is None or view.offset_high is None:
        rows.append((title, view.bias or "none found", lean))
    else:
        sure = view.offset_low > 0 or view.offset_high < 0
        unreported = "an offset, too slight to alert on" if sure else "the offset may be chance"
        sign = "+" if view.offset > 0 else ""
        offset = f"{sign}{number(view.offset)} ({between(view.offset_low, view.offset_high)})"
        rows.append((title, view.bias or unreported, lean))
        rows.append(("Offset", offset, "answer minus consensus, with its 95% interval"))
    if subjective:  # the other measures are of errors
        return rows
    if view.too_high and view.too_low:
        high = percent(view.too_high / (view.too_high + view.too_low))
        rows.append(("Errors too high", high, "50% is even"))
    scores = [
        ("Bias score", view.bias_score, "from 0 for even errors to 0.69"),
        ("Spammer score", view.spammer_score, "near 0, the answers ignore the truth"),
        ("RandomSep", view.random_sep, "how far off the latest answers were; 0 is best"),
        ("UniformSep", view.uniform_sep, "over 1, wrong answers repeat a pattern"),
    ]
    return rows + [(title, number(v), meaning) for title, v, meaning in scores if v is not None]
