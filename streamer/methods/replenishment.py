"""How many new workers it takes to finish the open items (Algorithm 3.1)."""

from collections.abc import Mapping

from streamer.core.api.outputs import Plan


def replenishment_plan(needs: Mapping[int, int], labels_per_worker: float) -> Plan:
    """Plan for `needs`, which maps a number of further labels to how many items need that many.

    A worker labels an item once, so it takes at least as many workers as the neediest item lacks
    labels, and at least the labels divided by what one worker gives. The larger of the two is
    enough: list the labels item by item and deal them out in turn. Algorithm 3.1 deals them at
    random, which can take more workers, and gives each worker one item over the stated load.
    """
    wanted = {need: items for need, items in needs.items() if need > 0 and items > 0}
    labels = sum(need * items for need, items in wanted.items())
    load = max(1, int(labels_per_worker))
    workers = max(max(wanted, default=0), -(-labels // load))
    return Plan(items=sum(wanted.values()), labels=labels, new_workers=workers)
