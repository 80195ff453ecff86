"""Run the model on some cells' ballots. A new label, a refit and a ban test all go through here."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from streamer.arrays import Records
from streamer.core.compiled import unchecked
from streamer.core.kinds.objects.codebook import NO_SET, Mark, ObjectBook
from streamer.core.kinds.objects.consensus import choose, objects_by_cell
from streamer.core.kinds.objects.judging import judge, set_likelihoods
from streamer.core.kinds.objects.layout import lay_out
from streamer.core.kinds.objects.parameters import Parameters, update_all_rates
from streamer.core.kinds.objects.posterior import infer, learn

_lay_out = unchecked(lay_out)


class Inference:
    """Ballots in order of their cells, newest first. `gold` is by cell: a code or NaN."""

    def __init__(
        self,
        book: ObjectBook,
        parameters: Parameters,
        ballots: Records,
        cell_starts: Sequence[int],
        gold: Sequence[float],
        learns: bool = False,
    ) -> None:
        self._book, self._parameters, self.ballots = book, parameters, ballots
        known = [int(code) if code == code else NO_SET for code in gold]
        marks, starts = book.marks(ballots["code"].tolist() + known)
        cells = np.array([cell_starts, [*known, NO_SET]], np.intp)
        self.layout = _lay_out(ballots, cells, marks, starts, book.scale_code)
        self._rows = parameters.rows(self.layout.keys, add=learns)
        self._params = parameters.arrays()

    def infer(self, with_models: bool, with_outlines: bool = True) -> None:
        """Find the objects. Only an inference without the models may judge or teach."""
        infer(self._params, self.layout, self.ballots, self._rows, with_models, with_outlines)

    def judge(self) -> bool:
        """Score the ballots that ask for it, and say whether any has been judged."""
        return judge(self._params, self.layout, self.ballots)

    def set_likelihoods(self) -> None:
        """Set the judged ballots' `typical`."""
        set_likelihoods(self._params, self.layout, self.ballots)

    def learn(self, with_outlines: bool = True) -> None:
        """Add the judged ballots that are to be learned to their workers' counts."""
        learn(self._params, self.layout, self.ballots, self._rows, with_outlines)

    def update_rates(self) -> None:
        """Bring the rates of the ballots' workers into line with what has been learned."""
        update_all_rates(self._params, self.ballots["slot"].astype(np.intp))

    def choose(self) -> None:
        """Set the consensus and the confidences in the layout."""
        choose(self._params, self.layout)

    def answers(self, only_kept: bool = True) -> Iterator[tuple[dict[Mark, float], float]]:
        """Yield each cell's objects with their chances, in spelling order, and its confidence."""
        self.choose()
        objects, ends, confidences = objects_by_cell(self.layout, only_kept)
        bounds = pairwise([0, *ends.tolist()])
        for (first, end), confidence in zip(bounds, confidences.tolist(), strict=True):
            chances: dict[Mark, float] = {}
            for row in sorted(objects[first:end].tolist(), key=self._book.spelling_order):
                mark = tuple(row[:-1])
                chances[mark] = max(row[-1], chances.get(mark, 0.0))
            yield chances, confidence
