"""What a job saved against its file, and what it has still to buy. Money goes by the task."""

from collections.abc import Iterable
from math import ceil

from msgspec import Struct

from streamer.core.api.outputs import Consensus, Plan
from streamer.offline.buyer import LabelCounts


class RemainingCost(Struct, frozen=True):
    """What the open items need beyond the file. A triple is an estimate, its low and its high."""

    items: int
    labels: tuple[int, int, int]
    tasks: tuple[int, int, int]

    def money(self, price: float) -> tuple[float, float, float]:
        """Return what the tasks cost."""
        usual, low, high = (round(tasks * price, 6) for tasks in self.tasks)
        return usual, low, high


def to_come(plan: Plan, consensus: Iterable[Consensus]) -> RemainingCost:
    """Return the plan by items. A task answers all of an item's views: the neediest decides."""
    neediest: dict[str, int] = {}
    labels = 0
    for row in consensus:
        if row.needs:
            neediest[row.item] = max(neediest.get(row.item, 0), row.needs)
            labels += row.needs
    figures = plan.labels, plan.labels_low, plan.labels_high
    tasks, labels = (sum(neediest.values()), labels) if labels else (plan.unlabelled, plan.items)
    usual, low, high = (ceil(each * tasks / max(labels, 1)) for each in figures)
    return RemainingCost(len(neediest) + plan.unlabelled, figures, (usual, low, high))


def saving_figures(counts: LabelCounts, coming: RemainingCost) -> list[tuple[str, str, str]]:
    """Return the saving and the cost to come, each with a title and a note. They go together."""
    share = f"{counts.saved / counts.offered:.0%} of the file's {counts.offered:,}"
    note = f"{span(coming.labels)}; open items: {coming.items:,}"
    return [
        ("Labels saved", f"{counts.saved:,}", share),
        ("Labels still to buy", f"{coming.labels[0]:,}", note if coming.items else "none is open"),
    ]


def span(figures: tuple[float, float, float], form: str = ",") -> str:
    """Write the range of an estimate."""
    return f"{figures[1]:{form}} to {figures[2]:{form}}"
