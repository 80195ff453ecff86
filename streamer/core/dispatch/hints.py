"""What items' text and models' labels say of people's answers. It only orders the review queue."""

import numpy as np

from streamer.arrays import Bools, Floats, Records
from streamer.core.dispatch.results import STEPS
from streamer.core.dispatch.text_learner import TextLearner
from streamer.core.fit.beliefs import Beliefs
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import ints

_NOTABLE = 0.5  # an odds ratio that a reviewer is told of
_MIN_RATIO = 0.05  # no model is taken to be surer than this
_PRIOR_LABELS = 10  # at chance, that a model's agreement is pooled with


class Hints:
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
