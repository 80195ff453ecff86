"""Small seeded crowds. A worker is a function of the truth and of the labels given so far."""

from collections import Counter
from random import Random

from streamer import Alert, Label, Project, Refresh


def coin(random, accuracy, classes=2):
    def answer(truth, given):
        return (
            truth
            if random.random() < accuracy
            else (truth + random.randrange(1, classes)) % classes
        )

    return answer


def guesser(random, classes=2):
    return lambda truth, given: random.randrange(classes)


def turning(before, after, at):
    return lambda truth, given: (before if given < at else after)(truth, given)


def honest(random, count=10, accuracy=0.9, classes=2):
    return {f"h{n}": coin(random, accuracy, classes) for n in range(count)}


def collect(random, workers, truths, overlap=5, first=0):
    """Return the labels of items named by their place in `truths`, counted from `first`."""
    given, labels = Counter(), []
    for item, truth in enumerate(truths, first):
        for name in random.sample(sorted(workers), min(overlap, len(workers))):
            labels.append(Label(item, name, workers[name](truth, given[name])))
            given[name] += 1
    return labels


def classes(random, items, weights=(1, 1)):
    return random.choices(range(len(weights)), weights, k=items)


def spammed(seed=1, spammers=1, items=300):
    """Return the labels of ten honest workers and of guessers s0, s1..., and the truths."""
    random = Random(seed)
    crowd = honest(random) | {f"s{n}": guesser(random) for n in range(spammers)}
    truths = classes(random, items)
    return collect(random, crowd, truths), truths


def feed(project, events):
    return [output for event in events for output in project.apply(event)]


def run(events, **policy):
    """Return a project that has taken these events and a refresh, and all that it published."""
    project = Project(policy=policy)
    return project, feed(project, [*events, Refresh()])


def fired(outputs, kind):
    return [o for o in outputs if type(o) is Alert and o.kind == kind and o.state == "firing"]


def resolved(outputs, kind):
    return [o for o in outputs if type(o) is Alert and o.kind == kind and o.state == "resolved"]


def banned(project):
    return {record.worker for record in project.workers() if record.status == "banned"}


def accuracy(project, truths):
    return sum(project.item(n).label == str(t) for n, t in enumerate(truths)) / len(truths)
