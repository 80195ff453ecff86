"""The items that should be labelled again, since the guidelines have changed."""

import numpy as np

from streamer.core.api.outputs import Relabel
from streamer.core.dispatch.stopping import EMPTY
from streamer.core.ledger.guidelines import changes_seen, last_concerning
from streamer.core.ledger.table import ints
from streamer.core.parts import Parts


def outdated_items(parts: Parts, item: str | None) -> list[Relabel]:
    """Return the cells, of one item or of all, whose answer rests on an earlier version."""
    ledger, register, results = parts.ledger, parts.ledger.register, parts.consensus.results
    if not register.guidelines:
        return []
    seen, names, found = np.array(changes_seen(register)), ["", *register.versions], []
    for cell in range(len(ledger.items)) if item is None else ledger.cells_of(item):
        gold, ruled = register.gold.get(cell), register.rulings.get(cell)
        rows, view = ledger.current(ledger.rows_in(cell)), parts.beliefs.view_of(cell)
        if ruled:
            basis, version, labels = "ruling", ruled.guideline, [ruled.ruling.label or ""]
        elif gold:
            basis, version, labels = "gold", gold.guideline, [gold.label]
        elif results.stage[cell] != EMPTY and len(rows):
            versions = ints(ledger.votes.guideline, rows)
            basis, version = "labels", int(versions[seen[versions].argmax()])
            labels = [view.spell(results.value[cell])]
            labels += map(parts.beliefs.label_of, rows.tolist())
        else:
            continue
        if seen[version] < (needed := last_concerning(register.guidelines, view.name, labels)):
            shared = ledger.items[cell], view.name, labels[0], names[version]
            found.append(Relabel(*shared, register.guidelines[needed - 1].version, basis))  # type: ignore[arg-type]
    return found
