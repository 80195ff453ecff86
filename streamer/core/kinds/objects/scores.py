"""Judge each vote by gold or by its peers, for the worker's record and for the ban test.

The ban test needs a label's chance from a typical worker and from the worker's habits. Both are
given relative to one reference: the same number of marks, put down with the item ignored. A habit
is then only a distribution of the number of marks, and a thousand marks do not underflow.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit

from streamer.arrays import Bools, Floats, sums
from streamer.core.kinds.barring import Barring
from streamer.core.kinds.objects import outlines as outlining
from streamer.core.kinds.objects.layout import Layout
from streamer.core.kinds.objects.outlines import Outlines
from streamer.core.kinds.objects.presence import Presence, Slots
from streamer.core.kinds.objects.rates import Rates

# A worker is more thorough on some items than on others: shifts of the log odds of finding an
# object, and their chances. Without this, one hurried page of text would outweigh many good ones.
_DILIGENCE = np.array([-3.5, -1.5, 0.0, 1.5])[:, None]
_LOG_SHARES = np.log([0.03, 0.17, 0.55, 0.25])[:, None]
_LARGEST_LOG = 60.0


class Scores(NamedTuple):
    """By vote."""

    right: Floats  # expected F1
    leave_one_out: Floats  # the same with the vote itself left out
    certainty: Floats


class Judging:
    """What the others say of each look, with the vote that it belongs to left out."""

    def __init__(self, layout: Layout, slots: Slots, rates: Rates, presence: Presence) -> None:
        self._layout, self._slots, self._rates = layout, slots, rates
        cluster, vote, _ = layout.looks
        on_gold = layout.has_gold[layout.cell]
        barred = Barring(layout.source[vote], cluster).sums
        backs = layout.found & (layout.weight[vote] > 0)
        finders = layout.finders[cluster] - barred(backs.astype(np.float64))
        self._known = np.where(on_gold[vote], layout.in_gold[cluster], finders > 0)  # (look,)
        by_peers = presence.log_odds[cluster] - barred(presence.said)
        self._real = np.where(on_gold[vote], 1.0, expit(by_peers)) * self._known
        seen = self._known | backs
        self._truth = np.where(on_gold[vote], self._real, expit(by_peers + presence.said) * seen)
        self.blind = (1 - rates.crowd_recall) ** layout.peers * ~on_gold  # (vote,)
        self.expected = self._by_vote(self._real)  # objects that the others see
        self.extra = self._by_vote(layout.found & ~self._known)  # marks that they lack
        doubt = self._by_vote(2 * self._real * (1 - self._real)) / (1 + self.expected)
        self.certainty = (1 - self.blind) * np.maximum(1 - doubt, 0.1)

    def scores(self, outlines: Outlines) -> Scores:
        """Return how good each vote is."""
        layout = self._layout
        cluster, _, mark_look = layout.looks
        truth, hit = outlining.with_gold(layout, outlines), np.zeros(len(cluster))
        hit[mark_look] = layout.hits(truth.edges, truth.classes)
        return Scores(self._f1(self._truth, hit), self._f1(self._real, hit), self.certainty)

    def typical(self, luck: Floats, extra: Floats, recall: Floats | None = None) -> Floats:
        """Return each vote's chance from a worker who attends, over that from the reference.

        `luck` is, by cluster, the chance that a blind mark falls on it. `extra` is, by vote, the
        mean number of marks that the others lack. `recall` is by slot; the crowd's by default.
        """
        layout, rates, slot = self._layout, self._rates, self._slots.of_look
        cluster, vote, _ = layout.looks
        recall = rates.typical_recall if recall is None else recall
        finds = expit(logit(recall) + _DILIGENCE)[:, slot]
        marks = self._real * finds + (1 - self._real) * rates.typical_slip[slot]
        covered = self._by_vote(luck[cluster] * self._known)
        lucky = luck[cluster] / np.maximum(covered, 1)[vote]
        logs = np.log(np.where(layout.found, marks / lucky, 1 - marks)) * self._known
        matched = np.array([self._by_vote(each) for each in logs]) + _LOG_SHARES
        best = matched.max(axis=0)
        logs = best + np.log(np.exp(matched - best).sum(axis=0))
        # The number of extra marks is geometric, and they fall where the others have none.
        elsewhere = extra / (1 + extra) / np.maximum(1 - covered, 0.25)
        logs += self.extra * np.log(elsewhere) - np.log1p(extra)
        logs += gammaln(self.extra + 1) - gammaln(layout.size + 1)
        found: Floats = np.exp(np.clip(logs, -_LARGEST_LOG, _LARGEST_LOG))
        return found

    def _f1(self, real: Floats, hit: Floats) -> Floats:
        size = self._layout.size
        nothing = np.exp(self._by_vote(np.log1p(-np.minimum(real, 1 - 1e-12)))) * (size == 0)
        both = 2 * self._by_vote(real * hit) + nothing
        found: Floats = np.minimum(both / np.maximum(size + self._by_vote(real) + nothing, 1e-9), 1)
        return found

    def _by_vote(self, values: Floats | Bools) -> Floats:
        return sums(self._layout.looks[1], values, len(self._layout.cell))
