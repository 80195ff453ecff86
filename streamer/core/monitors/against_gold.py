"""A crowd that fails its gold far more often than its confidence allows.

The gold may be the hardest items, or wrong, or the crowd may be. Until the model can tell which,
the consensus of the other items stays as it is, and a person should look.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from streamer.core.api.fields import in_view, shown
from streamer.core.api.outputs import AlertKind
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.view import View
from streamer.core.fit.window import IndexedWindow
from streamer.core.kinds.fitting import Fit
from streamer.core.ledger.alerts import AlertBook, Subject
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import whole

_LEAST_FAILED = 3
_RAISED, _KEPT = (0.4, 0.01), (0.3, 0.05)  # the share failed, and the chance of so many
_LEAST_DOUBT = 0.1  # of the surest consensus
_LATEST = 500  # gold items
_LISTED, _NAMED = 20, 3


class _Failure(NamedTuple):
    item: str
    gold: str
    crowd: str


def report_conflict(
    alerts: AlertBook,
    ledger: Ledger,
    beliefs: Beliefs,
    view: View,
    gathered: IndexedWindow,
    fit: Fit,
) -> None:
    """Raise or resolve `crowd_against_gold`, by what a refit made of the gold items' votes."""
    register = ledger.register
    subject = Subject(AlertKind.CROWD_AGAINST_GOLD, view=view.name)
    tested = whole(beliefs.truths.has_gold)[gathered.cells] & (gathered.shares.voices > 1)
    failures, doubts = [], []
    for place in np.flatnonzero(tested)[-_LATEST:].tolist():
        cell, value = int(gathered.cells[place]), float(fit.value[place])
        truth = beliefs.known_value(cell, register.gold[cell].label)
        if register.gold[cell].outdated:
            continue
        if truth == truth and (cell in view.gold or cell not in register.rulings):
            doubts.append(max(1 - float(fit.uncorrected[place]), _LEAST_DOUBT))
            if not view.matches(value, truth):
                failures.append(_Failure(ledger.items[cell], view.spell(truth), view.spell(value)))
    failed, total = len(failures), len(doubts)
    share, p_value = _KEPT if subject in alerts.open else _RAISED
    if (
        failed < max(_LEAST_FAILED, share * total)
        or bdtrc(failed - 1, total, np.mean(doubts)) > p_value
    ):
        alerts.resolve(
            subject, f"The crowd's answer now matches {total - failed} of {total} gold items."
        )
    elif subject not in alerts.open or failed >= 1.5 * alerts.open[subject].evidence["failed"]:
        items = [each.item for each in failures[:_LISTED]]
        evidence = {"failed": failed, "gold_items": total, "items": items}
        alerts.fire(subject, _reason(failures, total, view.name), evidence)


def _reason(failures: list[_Failure], total: int, view: str) -> str:
    items = ", ".join(shown(each.item) for each in failures[:_NAMED])
    (gold, crowd), times = Counter(each[1:] for each in failures).most_common(1)[0]
    usual = (
        f" On {times}, gold says {shown(gold)} and the crowd {shown(crowd)}." if times > 1 else ""
    )
    return (
        f"The crowd's answer differs from gold on {len(failures)} of {total} items{in_view(view)}, "
        f"such as {items}.{usual} Check those answers, and whether the task shows the classes as "
        "the gold names them. If the gold is right, add a few dozen ordinary items, picked at "
        "random: they show whether the crowd is wrong on the rest too."
    )
