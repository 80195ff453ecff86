"""The service's overall grades are the engine's."""

import csv
import io
import random

import pytest

from streamer import Project
from tests.web.support import crowd

GRADES = ["poor", "fair", "good"]
VIEWS = {"style": {"scale": "ordinal", "classes": GRADES}, "length": {"scale": "numeric"}}


def essays(overall):
    chance = random.Random(0)
    events = [{"type": "policy", "policy": {"overall": overall, "views": VIEWS}}]
    for number in range(20):
        item, style, length = f"essay-{number}", chance.randrange(3), chance.randrange(100)
        if overall == "regression" and number < 8:
            grade = 30 * style + length / 10
            events.append({"type": "gold", "item": item, "view": "overall", "label": grade})
        labels = {"style": GRADES[style], "length": length, "language": "en"}
        if number == 19:
            del labels["length"]
        for worker in ("w1", "w2", "w3"):
            events += [
                {"item": item, "view": view, "worker": worker, "label": label}
                for view, label in labels.items()
            ]
    return events


@pytest.mark.parametrize("overall", ["sum", "regression"])
def test_the_export_gives_the_grades_that_a_replay_gives(api, overall):
    project = Project()
    for event in essays(overall):
        project.apply(event)
    api.send(essays(overall))
    text = api.request("GET", "/v1/overall.csv").raise_for_status().text
    exported = {row["item"]: float(row["grade"]) for row in csv.DictReader(io.StringIO(text))}
    assert set(exported) == {f"essay-{number}" for number in range(19)}  # the last lacks a view
    assert exported == pytest.approx({row.item: row.grade for row in project.overall()})
    assert "overall.csv" in api.request("GET", "/items").text


def test_a_project_without_graded_views_says_why_it_has_no_grades(api):
    api.send(crowd(items=1))
    answer = api.request("GET", "/v1/overall.csv")
    assert answer.status_code == 404
    assert "two or more ordinal or numeric views" in answer.json()["error"]
    assert "overall.csv" not in api.request("GET", "/items").text
