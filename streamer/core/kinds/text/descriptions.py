"""Put a worker's bias, or a spammer's texts, into words."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import fmean

from streamer.core.api.fields import shown
from streamer.core.kinds.alternatives import SpamPattern
from streamer.core.kinds.base import Outcome
from streamer.core.kinds.optional import Bias
from streamer.core.kinds.text.codebook import TextBook
from streamer.core.kinds.text.inference import ErrorCounts, TextHyperparameters, accuracy, distance

_FEWEST, _LARGE, _Z = 10, 0.15, 4.0  # a bias takes labels, a share of the length, and surety
_TO_STAY = 0.6  # of those last two, for a bias that is known
_BRIEF = 80  # characters
_MOSTLY = 0.6
_COMPARED = 20  # texts


def in_brief(text: str) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= _BRIEF else line[: _BRIEF - 3] + "..."


def length_bias(counts: ErrorCounts, units: str, known: bool) -> Bias | None:
    """Return a worker's habit of writing less or more than others, if it is large and proven."""
    if counts.related < _FEWEST:
        return None
    mean, strictness = counts.longer / counts.related, _TO_STAY if known else 1.0
    error = sqrt(max(counts.longer_squared / counts.related - mean**2, 0) / counts.related)
    if abs(mean) < strictness * max(_LARGE, _Z * error):
        return None
    way = "more" if mean > 0 else "fewer"
    evidence = {"pattern": "length", "labels": round(counts.related), "longer": round(mean, 3)}
    return Bias(f"writes {abs(mean):.0%} {way} {units} than gold or peers", evidence)


def spam_pattern(
    book: TextBook, outcomes: Sequence[Outcome], hyper: TextHyperparameters, typical: float
) -> SpamPattern:
    """Describe texts that ignore their items: a fixed phrase, gibberish, or other items' texts."""
    codes = [int(label) for label, _ in outcomes]
    given, expected = (
        [book.units(int(x)).keys for x in each] for each in zip(*outcomes, strict=True)
    )
    count, half, units = len(given), len(given) // 2, book.rule.unit
    related, by_chance = (
        sum(distance(*pair) < hyper.related_under for pair in zip(given, each, strict=True))
        for each in (expected, expected[half:] + expected[:half])
    )
    phrase, repeats = Counter(map(tuple, given)).most_common(1)[0]
    unrelated = f"{count - related:,} of the last {count:,} texts"
    if repeats >= _MOSTLY * count:
        kind, text = "uniform", in_brief(book.texts[codes[given.index(list(phrase))]])
        sentence = f"wrote {shown(text)} on {repeats:,} of the last {count:,} items."
    elif _is_gibberish(given, expected):
        kind, text = "random", in_brief(book.texts[codes[-1]])
        sentence = f"the last {count:,} texts look like gibberish, such as {shown(text)}."
    else:
        kind = "sloppy" if related > by_chance + 0.2 * count else "random"
        sentence = f"{unrelated} fit their items no better than another item's text would."
    rate = 1 - fmean(map(accuracy, given, expected))
    contrast = (
        f"Against gold or peers, {rate:.0%} of the {units} are wrong; "
        f"a typical worker has {1 - typical:.0%}."
    )
    return SpamPattern(kind, sentence, by_chance, contrast)


def _is_gibberish(given: list[list[str]], expected: list[list[str]]) -> bool:
    """Say whether texts have far more character trigrams that others lack than a real text has."""
    own, real = (
        [
            set(zip(text, text[1:], text[2:], strict=False))
            for text in map(" ".join, each[-_COMPARED:])
        ]
        for each in (given, expected)
    )

    def novelty(texts: list[set[tuple[str, str, str]]]) -> float:
        new = [text.difference(*real[:at], *real[at + 1 :]) for at, text in enumerate(texts)]
        return sum(map(len, new)) / max(sum(map(len, texts)), 1)

    return novelty(own) > (1 + novelty(real)) / 2
