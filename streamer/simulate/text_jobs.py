"""A job of transcripts: sentences of made-up words, some of which are hard to hear.

A worker who attends mishears or drops a word now and then, and a hard word often in the same way as
others. A biased worker stops before the end of the recording. A constant
spammer writes one phrase, one who cycles a few sentences in turn, and a random one hits the keys or
gives another item's text.
"""

from random import Random
from zlib import crc32

from streamer.simulate.jobs import Fields
from streamer.simulate.workers import SimulatedWorker

_SYLLABLES = [start + end for start in "bdfgklmnprstv" for end in "aeiou"]
_SHORTEST, _LONGEST = 6, 18  # words
_HARD_SHARE = 0.07  # of the words
_MISHEARD = 0.4  # how often a hard one is, by anyone
_CYCLE = 3


class Transcripts:
    """A truth is a list of words."""

    def truth(self, random: Random) -> list[str]:
        return [_word(random) for _ in range(random.randint(_SHORTEST, _LONGEST))]

    def spell(self, truth: list[str]) -> str:
        return " ".join(truth).capitalize() + "."

    def answer(self, random: Random, worker: SimulatedWorker, truth: list[str]) -> Fields:
        if worker.kind == "constant":
            return {"label": "no speech"}
        if not worker.is_spamming:
            heard = [_heard(random, word, (1 - worker.accuracy) / 2) for word in truth]
            heard = heard[: len(heard) * 2 // 3] if worker.is_biased else heard
            return {"label": self.spell([word for word in heard if word] or truth[:1])}
        if (habit := worker.habit(_CYCLE)) is not None:
            return {"label": self.spell(self.truth(Random(habit)))}
        if worker.favourite % 2:
            return {"label": "".join(random.choices("asdfjkl ", k=24)).strip() + "j"}
        return {"label": self.spell(self.truth(random))}


def _word(random: Random) -> str:
    return "".join(random.choices(_SYLLABLES, k=random.randint(1, 2)))


def _heard(random: Random, word: str, error_rate: float) -> str:
    """Return a word as a worker writes it, or nothing if they drop it."""
    if crc32(word.encode()) / 2**32 < _HARD_SHARE and random.random() < _MISHEARD:
        return word + "n"
    if random.random() >= error_rate:
        return word
    return "" if random.random() < 0.25 else _word(random)
