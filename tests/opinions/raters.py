"""Seeded raters. Each sees an item's worth with noise, and labels it in their own way."""

from random import Random

from streamer import Label, Project, Refresh


def yes_above(threshold):
    return lambda seen: int(seen > threshold)


def grader(offset=0.0, slope=2.0, top=10):
    return lambda seen: min(max(round(top / 2 + offset + slope * seen), 0), top)


def scorer(offset=0.0, slope=10.0):
    return lambda seen: round(50 + offset + slope * seen, 1)


def blind(random, rater):
    """Return someone who gives a rater's mix of labels without looking."""
    return lambda seen: rater(random.gauss(0, 1.1))


def rate(raters, items=400, overlap=5, noise=0.5, seed=1):
    """Return the labels, item by item, and each item's worth."""
    random, labels = Random(seed), []
    worths = [random.gauss(0, 1) for _ in range(items)]
    for item, worth in enumerate(worths):
        for name in random.sample(sorted(raters), min(overlap, len(raters))):
            labels.append(Label(item, name, raters[name](random.gauss(worth, noise))))
    return labels, worths


def replayed(events, **policy):
    """Return a project that has taken these events and a refresh, and its alerts."""
    project = Project(policy=policy)
    return project, project.apply_many([*events, Refresh()], alerts_only=True).outputs


def ever_banned(project):
    return {record.worker for record in project.workers() if record.banned_at is not None}
