"""Which key gives which answer on the Review screen."""

from collections.abc import Mapping, Sequence

KEYS = "1234567890abcdefghijklmnopqtvwxyz"  # R rejects, S skips and U undoes


def keys_for(labels: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """Return each label's key, for as many as there are keys.

    A label that is a key has that key. Another keeps its `earlier` one, so that a new class moves
    no other. Among numbers a digit never stands for anything but itself.
    """
    free = dict.fromkeys(KEYS)
    keys = {label: label.lower() for label in labels if label.lower() in free}
    keys = {label: key for key, label in {key: label for label, key in keys.items()}.items()}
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
