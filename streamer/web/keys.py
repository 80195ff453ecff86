"""Which key gives which answer on the Review screen."""

from collections.abc import Mapping, Sequence

KEYS = "1234567890abcdefghijklmnopqtvwxyz"  # R rejects, S skips and U undoes


def keys_for(labels: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """Return each label's key, for as many as there are keys.

    A digit is its own key, and so is a letter if every label is a key. Another label keeps its
    `earlier` key, so that a new class moves no other. Among numbers no digit stands for another.
    """
    free = dict.fromkeys(KEYS)
    keys = {label: label for label in labels if label in free}
    if len(keys) < len(labels):
        keys = {label: label for label in keys if label.isdigit()}
    digits = "0123456789" if any(map(_is_number, labels)) else ""
    for key in (*keys.values(), *digits):
        free.pop(key, None)
    for label in labels:
        if label not in keys and earlier.get(label) in free:
            keys[label] = earlier[label]
            del free[keys[label]]
    return keys | dict(zip((each for each in labels if each not in keys), free, strict=False))


def _is_number(label: str) -> bool:
    """A grade with words after it, such as "3 - fair", counts too."""
    return label.lstrip("+-\N{MINUS SIGN}.")[:1].isdigit()
