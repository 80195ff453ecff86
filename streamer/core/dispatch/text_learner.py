"""Predict an item's class from its text, to point a reviewer at unlikely answers.

Each view has a softmax regression from river, over hashed words. It predicts an answer before it
learns from it, so the prediction owes nothing to that answer. It only orders the review queue: no
confidence, record or ban depends on it.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from math import nan
from typing import Any
from zlib import crc32

import numpy as np
from msgspec import Struct, msgpack

from streamer.arrays import Floats
from streamer.core.dispatch.consensus import ConsensusTable
from streamer.core.fit.view import View
from streamer.core.kinds.optional import Composite
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import Float32, Table, whole

_MAX_CLASSES = 32  # time and memory grow with the classes
_BUCKETS = 2**15  # words are hashed, so that the weights are bounded and hold no text
_MAX_CHARS = 1_000  # of a text
_RATE = 1.0  # for features of unit length
_MIN_ITEMS = 100  # with text, before river is imported: fewer teach it nothing
_MAX_PER_UPDATE = 10_000  # items, the latest first; the rest wait, so that no refit takes long
_LATEST = 200  # announced items, of which one must have text
_TRUST_FROM = 5_000  # predictions
_TRUSTS = np.linspace(0, 0.95, 20)
_PAGE = "derived/text-learner"


class Predictions(Table):
    """One row for each cell, once there is text."""

    BLANK = {"value": nan, "chance": nan}

    value: Float32  # the class that was learned
    chance: Float32  # that it was given just before; NaN if the text had been learned already
    base_rate: Float32  # its share of the answers until then


class _Classifier(Struct):
    """One view's numbers, by class."""

    weights: dict[int, dict[int, float]] = {}  # and then by bucket
    counts: dict[int, int] = {}


class _Stored(Struct):
    classifiers: dict[int, _Classifier]
    cells: int
    predictions: dict[str, bytes]


class TextLearner:
    """Learns from the answers in force, at each refit."""

    def __init__(self, ledger: Ledger, consensus: ConsensusTable) -> None:
        self._ledger, self._consensus = ledger, consensus
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next update learns again from the answers that then stand."""
        self._classifiers: dict[int, _Classifier] = {}  # by view
        self._predictions = Predictions()

    def update(self, view: View) -> None:
        """Predict, and then learn, a view's answers that are new or have changed."""
        examples = self._examples(view)
        if len(examples) < (1 if view.index in self._classifiers else _MIN_ITEMS):
            return
        from river import feature_extraction, linear_model, optim  # a second

        own, table = self._classifiers.setdefault(view.index, _Classifier()), self._predictions
        words: Any = feature_extraction.BagOfWords()
        model: Any = linear_model.SoftmaxRegression(optim.SGD(_RATE))
        for code, weights in own.weights.items():
            model.weights[code].update(weights)
        table.reserve(len(self._ledger.items))
        counts = Counter(own.counts)
        for cell, text in examples:
            code = int(self._consensus.results.value[cell])
            features = _features(words.transform_one(text[:_MAX_CHARS]))
            table.chance[cell] = nan
            if table.value[cell] != table.value[cell] and 0 < counts[code] < counts.total():
                table.chance[cell] = model.predict_proba_one(features)[code]
                table.base_rate[cell] = counts[code] / counts.total()
            model.learn_one(features, code)
            table.value[cell] = code
            counts[code] += 1
        own.weights = {code: dict(weights) for code, weights in model.weights.items()}
        own.counts = dict(counts)

    def odds_ratios(self) -> Floats:
        """Return for each cell how far its text multiplies the odds that its answer is right.

        Predictions are mixed with the base rates, in the proportion that has predicted a view's
        answers best. So text that says nothing about the answers moves nothing.
        """
        ratios = np.ones(len(self._ledger.items))
        rows = self._predictions.rows[: len(ratios)]
        usable = ~np.isnan(rows["chance"])
        usable &= rows["value"] == whole(self._consensus.results.value)[: len(rows)]
        for view in self._classifiers:
            cells = np.flatnonzero(usable & (whole(self._ledger.cells.view)[: len(rows)] == view))
            base = rows["base_rate"][cells].astype(np.float64)
            gain = rows["chance"][cells] - base
            mixes = base[-_TRUST_FROM:] + _TRUSTS[:, None] * gain[-_TRUST_FROM:]
            chance = base + _TRUSTS[np.log(mixes).sum(axis=1).argmax()] * gain
            ratios[cells] = chance / (1 - chance) / (base / (1 - base))
        return ratios

    def pages(self) -> Iterator[tuple[str, bytes]]:
        """Yield its page of a snapshot, if it has learned anything."""
        if self._classifiers:
            cells = 1 + int(np.flatnonzero(~np.isnan(whole(self._predictions.value)))[-1])
            stored = _Stored(self._classifiers, cells, self._predictions.dump(0, cells))
            yield _PAGE, msgpack.encode(stored)

    def load(self, pages: Mapping[str, bytes]) -> None:
        """Put back what `pages` gave."""
        if _PAGE in pages:
            stored = msgpack.decode(pages[_PAGE], type=_Stored)
            self._classifiers = stored.classifiers
            self._predictions.reserve(stored.cells)
            self._predictions.load(stored.predictions)

    def nbytes(self) -> int:
        """Return roughly how much memory it takes."""
        tables = (each for own in self._classifiers.values() for each in own.weights.values())
        return self._predictions.rows.nbytes + 80 * sum(map(len, tables))

    def _examples(self, view: View) -> list[tuple[int, str]]:
        """Return the cells with text whose answer, from people or gold, has not been learned."""
        ledger, catalogue = self._ledger, self._ledger.catalogue
        if not any(about.text for about in islice(reversed(catalogue.values()), _LATEST)):
            return []
        if ledger.policy.is_subjective(view.name):  # no answer is wrong
            return []
        is_one_class = not (isinstance(view.model, Composite) or view.model.tolerance)
        if not (is_one_class and 2 <= len(view.book.classes()) <= _MAX_CLASSES):
            return []
        results = self._consensus.results.rows[: len(ledger.items)]
        learned, known = np.full(len(results), nan), whole(self._predictions.value)[: len(results)]
        learned[: len(known)] = known
        wanted = ((results["voices"] > 0) & ~results["models_only"]) | results["ruled"]
        wanted &= (results["value"] != learned) & ~np.isnan(results["value"])
        wanted &= whole(ledger.cells.view)[: len(results)] == view.index
        cells = np.flatnonzero(wanted)[-_MAX_PER_UPDATE:].tolist()
        described = ((cell, catalogue.get(ledger.items[cell])) for cell in cells)
        return [(cell, about.text) for cell, about in described if about and about.text]


def _features(words: Mapping[str, int]) -> dict[int, float]:
    """Return the words' buckets and one for the intercept, as a vector of unit length."""
    buckets = dict.fromkeys([_BUCKETS, *(crc32(word.encode()) % _BUCKETS for word in words)])
    return dict.fromkeys(buckets, len(buckets) ** -0.5)
