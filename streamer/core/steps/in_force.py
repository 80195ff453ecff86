"""Work out which of a cell's votes, gold and rulings are in force."""

from itertools import chain
from math import isnan

import numpy as np

from streamer.core.ledger.entries import Pair
from streamer.core.ledger.guidelines import changes_seen, last_concerning
from streamer.core.ledger.table import ints, whole
from streamer.core.parts import Parts


def index_truth(parts: Parts, cell: int, pair: Pair | None = None) -> None:
    """Follow a cell's gold and ruling. Gold from before a change that concerns it is not served."""
    register, view = parts.ledger.register, parts.beliefs.view_of(cell)
    parts.beliefs.set_truth(cell, pair)
    gold = register.gold.get(cell)
    is_served = cell in view.gold and not parts.ledger.policy.teaches_overall(view.name)
    if gold and register.guidelines:
        needed = last_concerning(register.guidelines, view.name, [gold.label])
        is_served &= changes_seen(register)[gold.guideline] >= needed
    parts.scheduler.stock(cell, is_served and gold is not None)


def mark_outdated(parts: Parts, cell: int, coming: tuple[int, str] | None = None) -> bool:
    """Mark a cell's answers that are from before a change which its newest answer follows.

    `coming` is the version and label of a vote that is about to be added. Say whether that is.
    """
    ledger, register, votes = parts.ledger, parts.ledger.register, parts.ledger.votes
    if not register.guidelines:
        return False
    rows, gold, ruled = ledger.rows_in(cell), register.gold.get(cell), register.rulings.get(cell)
    seen = np.array(changes_seen(register))
    answers = [coming] if coming else []
    truths = [(gold.guideline, gold.label)] if gold and not gold.suspect else []
    truths += [(ruled.guideline, ruled.ruling.label or "")] if ruled else []
    answers += [each for each in truths if not isnan(parts.beliefs.known_value(cell, each[1]))]
    of_votes = seen[ints(votes.guideline, rows)]
    newest = max([of_votes.max(initial=0), *(seen[x] for x, _ in answers)])
    labels = chain((label for _, label in answers), map(parts.beliefs.label_of, rows.tolist()))
    needed = last_concerning(register.guidelines[:newest], ledger.place_of(cell)[1], labels)
    whole(votes.outdated)[rows] = of_votes < needed
    for known in (gold, ruled):
        if known and known.outdated != (seen[known.guideline] < needed):
            known.outdated, parts.agenda.changed_gold = not known.outdated, True
            index_truth(parts, cell)
    return bool(coming and seen[coming[0]] < needed)
