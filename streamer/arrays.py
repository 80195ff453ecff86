"""The numpy types that the models share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Records = NDArray[Any]  # rows with named fields


def sums(index: Ints, values: NDArray[Any], length: int = 0) -> Floats:
    """Return the sum of the values at each index."""
    return np.bincount(index, values, length).astype(np.float64, copy=False)
