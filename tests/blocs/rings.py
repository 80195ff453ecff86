"""Seeded jobs with shared sources. Honest workers are h0, h1... and a ring is r0, r1..."""

from random import Random

from streamer import Gold, Label, Project, Refresh


def noisy(random, truth, accuracy, classes):
    right = random.random() < accuracy
    return truth if right else (truth + random.randrange(1, classes)) % classes


def named(prefix, count):
    return tuple(sorted(f"{prefix}{n}" for n in range(count)))


def ringed(seed=1, rings=(("r", 6, 0.6),), honest=16, classes=3, items=600, overlap=6, seats=None):
    """Return labels and truths. Each ring is a prefix, a size and its source's accuracy.

    With `seats`, the rings give that many of each item's labels.
    """
    random, labels, truths = Random(seed), [], []
    skills = {name: random.uniform(0.8, 0.92) for name in named("h", honest)}
    members = [name for prefix, size, _ in rings for name in named(prefix, size)]
    for item in range(items):
        truths.append(truth := random.randrange(classes))
        copied = {prefix: noisy(random, truth, right, classes) for prefix, _, right in rings}
        drawn = random.sample([*skills, *members], overlap)
        if seats:
            drawn = random.sample(members, seats) + random.sample([*skills], overlap - seats)
            random.shuffle(drawn)
        for name in drawn:
            source, right = (truth, skills[name]) if name in skills else (copied[name[0]], 0.96)
            labels.append(Label(item, name, noisy(random, source, right, classes)))
    return labels, truths


def with_models(seed=1, people=(0.87,) * 3, model=0.75, prompts=5, items=500, pasting=()):
    """Return labels and truths on three classes. People are p0, p1... and prompts m0, m1..."""
    random, labels, truths = Random(seed), [], []
    for item in range(items):
        truths.append(truth := random.randrange(3))
        guess = noisy(random, truth, model, 3)
        for name in named("m", prompts):
            said = noisy(random, guess, 0.97, 3)
            labels.append(Label(item, name, said, worker_kind="model", worker_group="llm"))
        for n, right in enumerate(people):
            source, right = (guess, 0.97) if n in pasting else (truth, right)
            labels.append(Label(item, f"p{n}", noisy(random, source, right, 3)))
    return labels, truths


def gold_on(truths, items):
    return [Gold(item, truths[item]) for item in items]


def run(events, **policy):
    """Return a project that has taken these events and a refresh, and the alerts on the way."""
    project = Project(policy=policy)
    return project, take(project, [*events, Refresh()])


def take(project, events):
    applied = project.apply_many(events, alerts_only=True)
    assert not applied.refused
    return applied.outputs


def ever_banned(project):
    return {record.worker for record in project.workers() if record.banned_at is not None}
