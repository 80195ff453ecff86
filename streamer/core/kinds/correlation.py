"""Errors that go together. Whatever the cause, they have this one treatment.

If the errors of n votes have a correlation r, each counts for 1 / (1 + r (n - 1)) of an independent
one: the inverse of the design effect (Kish, 1965). The votes may be those of a crowd on one item,
of a bloc, or of one worker on a run of like items.
"""

from typing import Any

import numpy as np

from streamer.core.compiled import compiled_in_place

# A crowd that errs together is sometimes wrong without any dissent, so even a first vote counts
# for less in a confidence, as if there were these too.
HIDDEN_VOTES = 4


def discount(correlation: Any, votes: Any) -> Any:
    """Return what each of so many votes counts for. Either may be an array."""
    return 1 / (1 + correlation * np.maximum(votes - 1, 0))


compiled_discount: Any = compiled_in_place(discount)
