"""The alerts about a worker that never ban: bias, drift and speeding."""

from math import exp

from streamer.core.api.fields import in_view
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.kinds.skill import Skill
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.entries import Worker
from streamer.core.monitors.watch import Monitors

_SAME_BIAS = ("pattern", "direction", "class")


def sentence_of(bias: str, view: str) -> str:
    """Return the start of a sentence about a bias."""
    return f"{bias[0].upper()}{bias[1:]}{in_view(view)}"


def report_bias(alerts: AlertBook, beliefs: Beliefs, worker: Worker, skill: Skill) -> None:
    """Raise, keep or resolve the alert on a worker's bias in one view."""
    view, bias = beliefs.views[skill.view], beliefs.look_for_bias(skill)
    subject = Subject(AlertKind.BIAS, worker.name, view.name)
    opened = alerts.open.get(subject)
    if view.row.subjective:
        for side in ("high", "low") if skill.bias else ():
            skill.bias = str(skill.bias).replace(f"too {side}", f"{side}er than others")
        alerts.resolve(subject, "The view is subjective, so a leaning is no fault.")
    elif bias is None:
        why = "The worker is banned." if worker.banned else "The labels no longer show this bias."
        alerts.resolve(subject, why)
    elif not opened or any(
        opened.evidence.get(key) != bias.evidence.get(key) for key in _SAME_BIAS
    ):
        reason = (
            f"{sentence_of(bias.sentence, view.name)}, over {skill.labels:,} labels. "
            "The consensus corrects for it."
        )
        alerts.fire(subject, reason, {"labels": skill.labels} | bias.evidence)


def report_speed(alerts: AlertBook, monitors: Monitors, worker: Worker) -> None:
    """Raise or resolve `speeding`."""
    speeds, subject = monitors.speeds, Subject(AlertKind.SPEEDING, worker.name)
    ratio, compared = exp(speeds.gap[worker.index]), speeds.compared[worker.index]
    if not speeds.active[worker.index]:
        if subject in alerts.open:
            alerts.resolve(subject, f"Now takes {ratio:.0%} of the peers' time.")
    elif subject not in alerts.open and not worker.banned:
        reason = (
            f"Takes {ratio:.0%} of the time that peers take on the same items, over "
            f"{compared:,} timed labels. Speed alone never bans."
        )
        alerts.fire(subject, reason, {"time_ratio": round(ratio, 3), "compared": compared})


def report_shift(alerts: AlertBook, monitors: Monitors, worker: Worker) -> int:
    """Report the change that has been found in a worker. Return how many judged labels it spans."""
    drifts, index, subject = monitors.drifts, worker.index, Subject(AlertKind.DRIFT, worker.name)
    drifts.shifted[index] = False
    drop, before, after = drifts.drop[index], drifts.before[index], drifts.after[index]
    reason = (
        f"Agreement with gold and peers has {'fallen' if drop else 'risen'} from "
        f"{before:.0%} to {after:.0%} over the last {drifts.ago[index]:,} judged labels."
    )
    evidence = {"direction": "drop" if drop else "rise", "judged": drifts.ago[index]}
    if not worker.banned and (drop or subject not in alerts.open):
        alerts.fire(
            subject, reason, evidence | {"before": round(before, 4), "after": round(after, 4)}
        )
    if not drop:  # good news needs no one to close it
        alerts.resolve(subject, reason)
    return drifts.ago[index]


def report_crowd_shift(alerts: AlertBook, monitors: Monitors) -> bool:
    """Report the start or the end of a crowd-wide drop, if there is one. Say whether one began."""
    if (found := monitors.crowd.turn()) is None:
        return False
    (before, after, workers), subject = found, Subject(AlertKind.DRIFT)
    if not monitors.crowd.dropped:
        alerts.resolve(subject, f"The crowd's accuracy is steady at {after:.0%}.")
        return False
    reason = (
        f"Accuracy has dropped across the crowd, from {before:.0%} to {after:.0%} "
        f"among {workers:,} workers. Check the task and its instructions. "
        "Labels given during the drop count against nobody."
    )
    alerts.fire(subject, reason, {"before": before, "after": after, "workers": workers})
    return True
