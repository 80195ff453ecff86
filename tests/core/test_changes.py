"""What a store is given to write."""

from streamer import Label, Project


def test_a_rush_of_new_workers_is_named_and_not_built_all_at_once():
    project = Project()
    project.apply_many([Label(n // 5, f"w{n}", "cat") for n in range(1_200)], alerts_only=True)
    changes = project.take_changes(postpone=True)
    assert (len(changes.workers), len(changes.postponed)) == (1_000, 200)
    names = [each.worker for each in changes.workers] + changes.postponed
    assert names == list(project.worker_names())
