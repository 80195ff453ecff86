"""Let the method that the policy names decide a window's cells, in place of the default model."""

import numpy as np

from streamer import methods
from streamer.core.fit.view import View
from streamer.core.kinds.fitting import Fit, Window

_Z95 = 1.96


def overrule(fit: Fit, window: Window, view: View, method: str) -> None:
    """Replace the values of the cells that have a counted vote."""
    model, is_counted = view.model, window.is_counted
    book = model.book
    numeric = not book.classes()
    order = np.array([] if numeric else book.order(), dtype=np.intp)
    # Methods see classes by rank; `values` leads from a rank back to the model's value.
    values = np.array([view.value_of(book.answers[book.names[code]]) for code in order])
    cells, item = np.unique(window.cell[is_counted], return_inverse=True)
    owners = np.array([skill.worker for skill in window.skills])
    workers, worker = np.unique(owners[window.skill[is_counted]], return_inverse=True)
    gold = window.gold[cells]
    if not numeric:
        known, ranks = ~np.isnan(gold), np.argsort(values)
        gold[known] = ranks[np.searchsorted(values[ranks], gold[known])]
    said = window.number[is_counted] if numeric else np.argsort(order)[window.code[is_counted]]
    votes = methods.Votes(
        item=item,
        worker=worker,
        value=said.astype(np.float64),
        items=len(cells),
        workers=len(workers),
        classes=len(order),
        scale=book.scale,
        gold=gold,
        tolerance=model.tolerance if numeric else None,
    )
    found = methods.find_method(method, book.scale).fit(votes)
    fit.value[cells] = found.value if numeric else values[found.value.astype(np.intp)]
    fit.confidence[cells] = found.confidence
    fit.runner_up[:], fit.runner_up_confidence[:] = np.nan, 0.0
    if numeric and found.error is not None:
        fit.margin[cells] = _Z95 * found.error
