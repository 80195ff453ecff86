"""The order of the items changes few verdicts."""

from random import Random

import pytest

from tests.core.crowds import banned
from tests.opinions.raters import blind, ever_banned, grader, rate, replayed, yes_above

PANELS = {
    "nominal": [yes_above(line) for line in (0.4, 0.6, 0.7, 1.3, 1.4, 1.5)],
    "ordinal": [grader(offset, 1.2, 4) for offset in (-1, -0.5, 0, 0, 0.5, 1)],
}


def orders(labels, worths):
    """Yield the labels shuffled, in long runs of like items, and in each worker's long sittings."""
    random = Random(1)
    yield random.sample(labels, len(labels))
    ranked = sorted(range(len(worths)), key=worths.__getitem__)
    runs = [ranked[start : start + 50] for start in range(0, len(ranked), 50)]
    for _ in range(2):
        place = {item: n for n, run in enumerate(random.sample(runs, len(runs))) for item in run}
        yield sorted(labels, key=lambda label: place[int(label.item)])
    yield sorted(labels, key=lambda label: (int(label.item) // 200, label.worker))


@pytest.mark.parametrize("scale", PANELS)
def test_the_order_of_the_items_changes_few_verdicts(scale):
    raters = {f"r{n}": rater for n, rater in enumerate(PANELS[scale])}
    raters["blind"] = blind(Random(2), PANELS[scale][2])
    labels, worths = rate(raters, items=800, overlap=7)
    first, _ = replayed(labels, scale=scale)
    assert ever_banned(first) == {"blind"}
    settled = [row for row in first.consensus() if row.confidence > 0.9]
    assert len(settled) > 300
    for reordered in orders(labels, worths):
        project, _ = replayed(reordered, scale=scale)
        assert banned(project) == {"blind"}
        same = [row.label == project.item(row.item).label for row in settled]
        assert sum(same) > 0.97 * len(settled)


def test_a_rater_who_starts_on_a_long_run_of_one_answer_is_not_left_banned():
    raters = {f"r{n}": rater for n, rater in enumerate(PANELS["nominal"])}
    raters["blind"] = blind(Random(2), PANELS["nominal"][2])
    labels, worths = rate(raters, items=800, overlap=7)
    project, _ = replayed(sorted(labels, key=lambda label: -worths[int(label.item)]))
    assert banned(project) <= {"blind"}
