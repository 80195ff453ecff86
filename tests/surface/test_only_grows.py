from pathlib import Path

import pytest

from tests.surface.record import PARTS

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))


def broken(released, present):
    """Return what has gone, and each argument that an old call would now have to give."""
    gone = {fact for fact in released - present if not fact.endswith(" required")}
    demands = {fact for fact in present - released if fact.endswith(" required")}
    return sorted(gone | {fact for fact in demands if fact.partition("(")[0] in released})


@pytest.mark.parametrize("part", PARTS)
def test_all_that_was_released_is_still_there(part):
    present = set(PARTS[part]())
    assert RELEASES
    for release in RELEASES:
        facts = release.read_text(encoding="utf-8").splitlines()
        released = {fact for fact in facts if fact.split()[0] in part.split()}
        assert released
        assert broken(released, present) == []


@pytest.mark.parametrize(
    ("added", "removed", "faults"),
    [
        ({"f(b)", "g", "g(c) required"}, {"f(a) required"}, []),
        ({"f(a) at 1"}, {"f(a) at 0"}, ["f(a) at 0"]),
        ({"f(b)", "f(b) required"}, set(), ["f(b) required"]),
    ],
    ids=["growth", "a moved argument", "a new demand"],
)
def test_growth_is_told_from_breakage(added, removed, faults):
    released = {"f", "f(a)", "f(a) at 0", "f(a) required"}
    assert broken(released, released - removed | added) == faults
