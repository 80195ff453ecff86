"""Which clusters are real objects.

Each cluster is real or a decoy, and each vote marks it or not: a two-class Dawid-Skene model. Only
clusters that someone marked are seen, so the counts are scaled up by the chance of being seen.
Without that, a lone mark looks like a decoy and every worker's recall looks too high.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from streamer.arrays import Bools, Floats, Ints, sums
from streamer.core.kinds.objects.layout import Layout
from streamer.core.kinds.objects.rates import BY_CLASS, Rates

_FIRST_RECALL, _FIRST_SLIP = 0.7, 0.02


class Slots(NamedTuple):
    """The couples of a worker and a class that a layout's looks need."""

    of_look: Ints
    skill: Ints  # (slot,)
    of_class: Ints


class Presence(NamedTuple):
    """What the votes say of each cluster. Gold is not applied."""

    log_odds: Floats  # (cluster,)
    chance: Floats
    said: Floats  # (look,) its part of the log odds
    unseen_real: Floats  # (cluster,) the chance that nobody would mark a real one like it
    unseen_decoy: Floats


def slots_of(layout: Layout) -> Slots:
    """Return the slots. Gold's looks have no weight, and borrow the first skill's."""
    cluster, vote, _ = layout.looks
    width = int(layout.classes.max(initial=0)) + 1
    keys = np.maximum(layout.skill, 0)[vote] * width + layout.class_of[cluster]
    keys, of_look = np.unique(keys, return_inverse=True)
    return Slots(of_look, keys // width, keys % width)


def first_guess(layout: Layout) -> Presence:
    """Return a start for a fit that trusts the votes alone."""
    voters = np.maximum(layout.voters, 1)[layout.home]
    share = np.clip(1.5 * (layout.finders - 0.5) / (voters - 0.5), 0.3, 1) * (layout.finders > 0)
    chance = np.where(layout.finders == 1, 0.3, share)
    unseen = (1 - _FIRST_RECALL) ** voters, (1 - _FIRST_SLIP) ** voters
    return Presence(chance, chance, chance, *unseen)


def weigh(layout: Layout, slots: Slots, rates: Rates) -> Presence:
    """Return each cluster's chance of being real."""
    cluster, vote, mark_look = layout.looks
    weight, slot, count = layout.weight[vote], slots.of_look, layout.clusters
    missed, ignored = np.log1p(-rates.recall)[slot], np.log1p(-rates.slip)[slot]
    said = weight * np.where(
        layout.found, np.log(rates.recall / rates.slip)[slot], missed - ignored
    )
    log_odds = rates.prior[slot[mark_look[layout.founder]]] + sums(cluster, said, count)
    unseen = (np.exp(sums(cluster, weight * each, count)) for each in (missed, ignored))
    return Presence(log_odds, expit(log_odds) * (layout.finders > 0), said, *unseen)


def borderline(layout: Layout, rates: Rates) -> Floats:
    """Return the least chance of a span or box, however many votes left it out.

    Stray marks seldom coincide. Where they do, the crowd sees faint things and disagrees on whether
    they count, and only gold can say. Such a thing is given up to an even chance.
    """
    stray: Floats = (1 - rates.crowd_slip) ** (2 * layout.finders * (layout.finders + 1))
    return (1 - stray) / 2


def truth_of(layout: Layout, presence: Presence) -> Floats:
    """Return each cluster's chance of being real, with gold applied."""
    return np.where(layout.has_gold[layout.home], layout.in_gold, presence.chance)


def judged(layout: Layout) -> Bools:
    """Return, by vote, whether there is gold or a peer to judge it by."""
    found: Bools = ((layout.peers > 0) | layout.has_gold[layout.cell]) & ~layout.is_gold
    return found


def count(layout: Layout, slots: Slots, presence: Presence, votes: Bools) -> Floats:
    """Return (slot, BY_CLASS): what these votes add to the counts."""
    cluster, vote, _ = layout.looks
    real, seen = truth_of(layout, presence), layout.finders > 0
    reals = np.where(layout.in_gold, 1.0, real / np.maximum(1 - presence.unseen_real, 0.02))
    decoys = seen * (1 - real) / np.maximum(1 - presence.unseen_decoy, 1e-3)
    found, used = layout.found, votes[vote]
    fooled = (1 - real)[cluster] * found
    columns = (reals[cluster], real[cluster] * found, np.maximum(decoys[cluster], fooled), fooled)
    counts = np.empty((len(slots.skill), BY_CLASS))
    for at, column in enumerate(columns):
        counts[:, at] = sums(slots.of_look, column * used, len(counts))
    return counts
