"""The alert on gold that is not handed out."""

from streamer import Gold, Item, Project, Refresh


def test_an_alert_names_withheld_gold_until_it_is_announced():
    project = Project()
    project.apply_many([Gold("g", "cat"), Item("a"), Refresh()])
    assert project.alerts() == []
    project.apply_many([Item("a", text="A cat?"), Refresh()])
    [alert] = project.alerts()
    assert alert.kind == "gold_withheld" and "'g'" in alert.reason
    project.apply_many([Item("g", text="A dog?"), Refresh()])
    assert project.alerts() == []
