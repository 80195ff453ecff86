"""The order in which an expert should take the items, and why each is there."""

import numpy as np

from streamer.arrays import Bools, Floats, Ints, Records
from streamer.core.api.fields import shown
from streamer.core.api.outputs import Consensus
from streamer.core.api.review import Doubt, ReviewItem
from streamer.core.dispatch.consensus import ConsensusTable
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.stopping import DISPUTED, EMPTY, OPEN, STATUS_MASK
from streamer.core.dispatch.text_learner import TextLearner
from streamer.core.fit.beliefs import Beliefs
from streamer.core.fit.rulings import NAMES, Reweightings, top_two_of
from streamer.core.fit.sides import dividing_cells
from streamer.core.fit.view import View
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import ints, whole

_DOUBTS = list(Doubt)
_PLACE = {doubt: place for place, doubt in enumerate(_DOUBTS)}
_REJECTED = "A label was rejected, and the item waits for another."

_NOTABLE = 0.5  # an odds ratio that a reviewer is told of
_MIN_RATIO = 0.05  # no model is taken to be surer than this
_PRIOR_LABELS = 10  # at chance, that a model's agreement is pooled with


def queue_of(
    ledger: Ledger,
    beliefs: Beliefs,
    consensus: ConsensusTable,
    learner: TextLearner,
    limit: int | None,
    only: Doubt | None = None,
) -> list[ReviewItem]:
    """Return the items that have a label, but neither a ruling nor gold that is in force.

    With `only`, those that have this doubt. A disputed item counts as that whatever else it is.
    """
    count = len(ledger.items)
    results = consensus.results.rows[:count]
    status = results["stage"] & STATUS_MASK
    doubt = np.full(count, _PLACE[Doubt.SETTLED])
    doubt[status == OPEN], doubt[status == DISPUTED] = _PLACE[Doubt.UNSURE], _PLACE[Doubt.DISPUTED]
    hints = ReviewHints(ledger, beliefs, results, learner)
    is_opinion = np.zeros(count, np.bool_)
    order, rival = hints.confidence.copy(), np.full(count, -1)
    for view in beliefs.views:
        if ledger.policy.is_subjective(view.name):
            is_opinion |= whole(ledger.cells.view)[:count] == view.index
            continue
        cells, rivals, worth = _divided(ledger, beliefs, view, results)
        doubt[cells], order[cells], rival[cells] = _PLACE[Doubt.MODELS], -worth, rivals
        cells = dividing_cells(ledger, beliefs, view)
        doubt[cells], order[cells] = _PLACE[Doubt.BLOCS], cells
    doubt[whole(beliefs.truths.has_gold)[:count]] = _PLACE[Doubt.SUSPECT_GOLD]
    cells = np.flatnonzero((status != EMPTY) & ~results["gold"] & ~results["ruled"])
    if only:
        is_it = status == DISPUTED if only is Doubt.DISPUTED else doubt == _PLACE[only]
        cells = cells[is_it[cells]]
    # A settled answer that is still unsure ranks with the open ones, and a rejected one comes last.
    stopping = ledger.policy.stopping
    is_unsure = hints.confidence < stopping.confidence
    is_unsure &= hints.is_doubted | (stopping.overlap_share is not None)
    rank = np.where(is_unsure, np.minimum(doubt, _PLACE[Doubt.UNSURE]), doubt)
    # Where there is no true answer, only how far people differ counts.
    is_opinion &= doubt != _PLACE[Doubt.SUSPECT_GOLD]
    rank[is_opinion] = _PLACE[Doubt.UNSURE]
    order[is_opinion] = results["confidence"][is_opinion] / STEPS
    is_rejected = whole(ledger.cells.newest)[:count] < whole(beliefs.truths.open_before)[:count]
    cells = cells[np.lexsort((order[cells], rank[cells], is_rejected[cells]))][:limit]
    found = []
    columns = cells.tolist(), doubt[cells].tolist(), rival[cells].tolist()
    for row, cell, place, other in zip(consensus.records(cells), *columns, strict=True):
        why = _DOUBTS[place]
        if is_opinion[cell]:
            reason = f"About {row.confidence:.0%} of people would give this answer."
        else:
            reason = _reason(ledger, cell, row, why, other) + hints.reason(cell)
        found.append(listed(row, why, _REJECTED if is_rejected[cell] else reason))
    return found


def listed(row: Consensus, doubt: Doubt, reason: str) -> ReviewItem:
    """Return a consensus as it is put before an expert."""
    shared = row.project, row.item, row.view, row.label, row.confidence, row.status
    return ReviewItem(*shared, doubt, reason)


def _divided(
    ledger: Ledger, beliefs: Beliefs, view: View, results: Records
) -> tuple[Ints, Ints, Floats]:
    """Return a view's cells that divide the candidates, with the rival and the worth of each."""
    is_own = whole(ledger.cells.view)[: len(results)] == view.index
    cells = np.flatnonzero(is_own & (results["stage"] != EMPTY))
    own = results[cells]
    if not view.book.classes() or np.isnan(own["runner_up"]).all():
        return cells[:0], cells[:0], np.zeros(0)
    rows = ledger.present(ledger.rows_of_view(view.index))
    rows = rows[ledger.is_counted(rows)]
    cell = np.searchsorted(cells, ints(ledger.votes.cell, rows))
    votes = cell, ints(ledger.votes.worker, rows), ints(beliefs.judgements.code, rows)
    sure, also = own["confidence"] / STEPS, own["runner_up_confidence"] / STEPS
    candidates = Reweightings(top_two_of(votes, own["value"], own["runner_up"], sure, also))
    rivals = candidates.rivals()
    return cells[rivals >= 0], rivals[rivals >= 0], candidates.worth()[rivals >= 0]


def _reason(ledger: Ledger, cell: int, row: Consensus, doubt: Doubt, rival: int) -> str:
    sure = f"{int(row.confidence * 100 + 1e-9)}% sure"
    match doubt:
        case Doubt.BLOCS:
            return "Groups of workers who err together differ here. Rulings show which is right."
        case Doubt.SUSPECT_GOLD:
            gold = shown(ledger.register.gold[cell].label)
            if ledger.register.gold[cell].outdated:
                return (
                    f"The gold answer {gold} is from an earlier guideline. Confirm or correct it."
                )
            return f"The gold answer is {gold}, but good workers fail it. Confirm or correct it."
        case Doubt.MODELS:
            other = shown(row.runner_up)
            return f"{NAMES[rival]} could make it {other}. A ruling helps with items like it."
        case Doubt.DISPUTED:
            return f"Disputed: {sure}, and no more labels will be bought."
        case Doubt.UNSURE:
            return f"Open: {sure}. More labels may settle it."
        case _:
            return f"Settled: {sure}."


class ReviewHints:
    """Each array has a place for each cell."""

    def __init__(
        self, ledger: Ledger, beliefs: Beliefs, results: Records, learner: TextLearner
    ) -> None:
        self._text, self._models = learner.odds_ratios(), _model_ratios(ledger, beliefs, results)
        ratio, sure = self._text * self._models, np.minimum(results["confidence"], STEPS - 0.5)
        self.confidence: Floats = sure * ratio / (sure * ratio + STEPS - sure)
        self.is_doubted: Bools = ratio < _NOTABLE

    def reason(self, cell: int) -> str:
        """Return the sentences to add to a cell's reason, each after a space."""
        by_text, by_model = (ratios[cell] < _NOTABLE for ratios in (self._text, self._models))
        text = " Items with such a text mostly get another answer." if by_text else ""
        return text + (" A model gives another answer." if by_model else "")


def _model_ratios(ledger: Ledger, beliefs: Beliefs, results: Records) -> Floats:
    """Return how far models' dissent multiplies the odds that people's answer is right.

    The ratio is 1 - kappa: the model's rate of dissent, over that with its labels on other items.
    So a model that guesses moves nothing. Models are one source, so their logs are averaged.
    """
    logs, models = np.zeros(len(results)), np.zeros(len(results))
    for model in beliefs.sources.models():
        rows = ledger.current(ledger.rows_by(model))
        cells = ints(ledger.votes.cell, rows)
        by_people = ~results["models_only"][cells] & ~np.isnan(results["value"][cells])
        for view in beliefs.views:
            own = by_people & (ints(ledger.cells.view, cells) == view.index)
            values, answers = beliefs.values_of(view, rows[own]), results["value"][cells[own]]
            differs = ~view.match_all(values, answers)
            others = np.argsort(np.arange(len(values)) * 0.618034 % 1)  # a fixed shuffle
            by_chance = np.count_nonzero(~view.match_all(values[others], answers))
            ratio = (differs.sum() + _PRIOR_LABELS) / (by_chance + _PRIOR_LABELS)
            logs[cells[own]] += differs * np.log(np.clip(ratio, _MIN_RATIO, 1))
            models[cells[own]] += 1
    ratios: Floats = np.exp(logs / np.maximum(models, 1))
    return ratios
