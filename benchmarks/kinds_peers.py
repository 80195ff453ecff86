"""What each kind of label is compared with: a plain vote, or crowd-kit.

    python -m benchmarks.kinds_peers SCALE LABELS.jsonl

As a process of its own, a peer reads the file, merges the labels once and imports only its needs.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from statistics import median

import numpy as np

from streamer.core.api.shapes import Box, Span, parse_objects


def overlap(one, other) -> float:
    """Intersection over union of two tags, spans or boxes."""
    if isinstance(one, str):
        return float(one == other)
    a, b = (Box(s.start, 0, s.end - s.start, 1) if isinstance(s, Span) else s for s in (one, other))
    width = max(min(a.x + a.width, b.x + b.width) - max(a.x, b.x), 0)
    both = width * max(min(a.y + a.height, b.y + b.height) - max(a.y, b.y), 0)
    return both / (a.width * a.height + b.width * b.height - both)


def vote_on_tags(votes: list[list[str]], bar: float) -> list[str]:
    counts = Counter(tag for vote in votes for tag in vote)
    return [tag for tag, count in counts.items() if count > bar * len(votes)]


def vote_on_tokens(votes: list[list[Span]], bar: float) -> list[Span]:
    """Each token takes its commonest class, and a span starts where most of its voters' do."""
    classes, starts, spans = defaultdict(Counter), Counter(), []
    for span in (span for vote in votes for span in vote):
        starts[span.start] += 1
        for token in range(span.start, span.end):
            classes[token][span.label] += 1
    for token, counts in sorted(classes.items()):
        if counts.total() > bar * len(votes):
            name = counts.most_common(1)[0][0]
            follows = spans and (spans[-1].end, spans[-1].label) == (token, name)
            joins = follows and 2 * starts[token] <= counts.total()
            spans.append(Span(spans.pop().start if joins else token, token + 1, name))
    return spans


def vote_on_boxes(votes: list[list[Box]], bar: float) -> list[Box]:
    """Group boxes greedily, one from each vote, and give the median of each large group."""
    groups: list[list[Box]] = []
    for vote in votes:
        free = list(groups)
        for box in vote:
            best = max(free, key=lambda group: overlap(box, group[0]), default=None)
            if best and overlap(box, best[0]) >= 0.3:
                free = [group for group in free if group is not best]
                best.append(box)
            else:
                groups.append([box])
    return [
        Box(
            *np.median([(box.x, box.y, box.width, box.height) for box in group], axis=0),
            Counter(box.label for box in group).most_common(1)[0][0],
        )
        for group in groups
        if len(group) > bar * len(votes)
    ]


VOTES = {"tags": vote_on_tags, "spans": vote_on_tokens, "boxes": vote_on_boxes}


def borda(votes: list[str]) -> list[str]:
    places = Counter()
    for vote in votes:
        for place, tied in enumerate(json.loads(vote) if vote[0] == "[" else vote.split("|")):
            places.update(dict.fromkeys(tied if isinstance(tied, list) else [tied], place))
    return sorted(places, key=places.get)


def words(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower().replace("\u2019", "'"))


def rover(table):
    """Return crowd-kit's transcripts by item, from a DataFrame of task, worker and text."""
    from crowdkit.aggregation import ROVER

    return ROVER(words, " ".join).fit_predict(table)


def with_crowd_kit(scale: str, rows: list[dict]) -> None:
    import pandas as pd
    from crowdkit.aggregation import DawidSkene, NoisyBradleyTerry

    table = pd.DataFrame(rows).rename(columns={"item": "task"})
    if scale == "text":
        rover(table.rename(columns={"label": "text"}))
    elif scale == "pair":
        NoisyBradleyTerry().fit(table[table["label"] != "tie"])
    else:
        DawidSkene().fit(table)


def main(scale: str, path: str) -> None:
    with open(path) as file:
        rows = [row for row in map(json.loads, file) if "worker" in row]
    if scale in ("nominal", "pair", "text"):
        return with_crowd_kit(scale, rows)
    by_item = defaultdict(list)
    for row in rows:
        by_item[row["item"]].append(row["label"])
    for labels in by_item.values():
        if scale in VOTES:
            VOTES[scale]([parse_objects(scale, label) for label in labels], 0.5)
        elif scale == "ranking":
            borda(labels)
        else:
            median(map(float, labels))


if __name__ == "__main__":
    main(*sys.argv[1:])
