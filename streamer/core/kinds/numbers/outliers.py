"""Measures of numbers that a few wild ones do not move."""

import numpy as np

from streamer.arrays import Floats

REACH = 6.0  # times the labels' scatter


def scatter_of(numbers: Floats) -> float:
    """Return a standard deviation that the outer twentieths do not move, and that is never 0."""
    ordered, outer = np.sort(numbers), (len(numbers) + 17) // 20
    inner = ordered[outer : len(ordered) - outer]
    return float(inner[-1] - inner[0]) / 3.3 or float(numbers.std() or abs(numbers[0]) or 1.0)


def winsorised(numbers: Floats) -> Floats:
    """Return numbers pulled to within reach of their median, for taking sums of squares."""
    middle, reach = np.median(numbers), REACH * scatter_of(numbers)
    pulled: Floats = numbers.clip(middle - reach, middle + reach)
    return pulled
