"""Jobs with one label an item, whose truth the tests know."""

from random import Random

from streamer import Label, Project, Refresh, Reject, Ruling

CLASSES = ["cat", "dog", "fox", "owl", "bee"]


def answer(random, truth, accuracy):
    return truth if random.random() < accuracy else random.choice(sorted({*CLASSES} - {truth}))


def single_job(seed, accuracies, items, views=("",)):
    """Return the labels and each (item, view)'s truth."""
    random, labels, truth = Random(seed), [], {}
    for item in map(str, range(items)):
        worker = random.choice(sorted(accuracies))
        for view in views:
            truth[item, view] = random.choice(CLASSES)
            label = answer(random, truth[item, view], accuracies[worker])
            labels.append(Label(item, worker, label, view))
    return labels, truth


def check(label, truth, *, fix=True, random=True):
    """Return what a reviewer sends: the right answer, or a rejection of a wrong one."""
    right = truth[label.item, label.view]
    if fix or label.label == right:
        return Ruling(label.item, right, label.view, "qa", random=random)
    return Reject(label.item, label.worker, label.view, "qa", "wrong", random=random)


def run(*events, **policy):
    project = Project(policy=policy)
    assert not project.apply_many([*events, Refresh()]).refused
    return project


def banned(project):
    return {each.worker for each in project.workers() if each.status == "banned"}


def restarted(project, rebuild=False):
    return Project.restore(project.snapshot(), rebuild=rebuild)
