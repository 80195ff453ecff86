"""Annotate in a real Label Studio. Optional: set LABEL_STUDIO to the path of its program."""

import csv
import io
import os
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.offline.services import LabelStudio, Streamer
from tests.servers import wait_until

pytestmark = pytest.mark.skipif(
    not os.environ.get("LABEL_STUDIO"), reason="optional; see docs/label-studio.md"
)

QUESTIONS = """<View><Text name="text" value="$text"/>
<Choices name="pet" toName="text"><Choice value="cat"/><Choice value="dog"/></Choices>
<Rating name="stars" toName="text"/><Number name="age" toName="text"/></View>"""


class Annotator:
    """A browser that is signed in to one project of Label Studio, and reaches nothing else."""

    def __init__(self, page, studio, project):
        self.page, self.home = page, f"{studio.url}/projects/{project}"
        page.set_default_timeout(60_000)
        # Its server fetches the tips from the internet.
        page.route(
            lambda url: not url.startswith(f"{studio.url}/") or "heidi-tips" in url,
            lambda route: route.abort(),
        )
        page.goto(f"{studio.url}/user/login/")
        page.fill("#email", studio.email)
        page.fill("#password", studio.password)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "login" not in url)

    def add_webhook(self, url, token):
        page = self.page
        page.goto(f"{self.home}/settings/webhooks")
        page.get_by_role("button", name="Add Webhook").click()
        page.get_by_placeholder("URL").fill(url)
        page.get_by_text("Headers", exact=True).locator("xpath=following::button[1]").click()
        page.get_by_placeholder("header").fill("Authorization")
        page.get_by_placeholder("value").fill(f"Bearer {token}")
        self._press(page.get_by_role("button", name="Add Webhook"), "/api/webhooks")

    def answer(self, task, pet, stars=None, age=None, button="Submit"):
        page = self.page
        page.goto(f"{self.home}/data?task={task}")
        page.get_by_role("checkbox", name=pet).click()
        if stars:
            page.get_by_role("radio", name="star").nth(stars - 1).click()
        if age:
            page.get_by_role("spinbutton").fill(age)
        self._press(page.get_by_text(button, exact=True), "annotations")

    def delete(self, task):
        page = self.page
        page.goto(f"{self.home}/data?task={task}")
        page.locator(".lsf-annotation-button").hover()
        page.locator(".lsf-annotation-button__trigger").click()
        page.get_by_text("Delete Annotation").click()
        self._press(page.get_by_role("button", name="Delete", exact=True), "annotations")

    def _press(self, button, path):
        def is_saving(response):
            return path in response.url and response.request.method != "GET"

        with self.page.expect_response(is_saving) as saved:
            button.click()
        assert saved.value.ok


@pytest.fixture(scope="module")
def studio():
    with LabelStudio() as server:
        yield server


@pytest.fixture
def service():
    with Streamer() as server:
        yield server


def new_project(studio):
    """Return the ids of a project and of its four tasks."""
    settings = {"title": "pets", "label_config": QUESTIONS}
    project = studio.call("POST", "/api/projects/", settings).json()["id"]
    tasks = [{"text": f"A story about pet {number}."} for number in range(4)]
    imported = studio.call("POST", f"/api/projects/{project}/import?return_task_ids=true", tasks)
    return project, imported.json()["task_ids"]


def answers_in(text):
    rows = csv.DictReader(io.StringIO(text))
    return {(int(row["item"]), row["view"]): (row["label"], int(row["labels"])) for row in rows}


def test_annotations_arrive_and_the_export_fills_gaps_and_doubles_nothing(
    studio, service, chromium, desk
):
    project, (missed, created, updated, deleted) = new_project(studio)
    expected = {}

    def see(what, changes):
        expected.update(changes)
        wanted = {key: (label, 1) for key, label in expected.items() if label}
        wait_until(
            lambda: answers_in(service.get("/v1/consensus.csv", project="pets").text) == wanted,
            what,
        )

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        person = Annotator(page, studio, project)
        person.answer(missed, "cat")
        person.add_webhook(f"{service.url}/v1/label-studio?project=pets", service.send_token)
        person.answer(created, "dog", stars=4, age="7")
        see(
            "three views", {(created, "pet"): "dog", (created, "stars"): "4", (created, "age"): "7"}
        )
        person.answer(updated, "cat")
        person.answer(deleted, "cat")
        see("two more annotations", {(updated, "pet"): "cat", (deleted, "pet"): "cat"})
        person.answer(updated, "dog", button="Update")
        see("the update", {(updated, "pet"): "dog"})
        person.delete(deleted)
        see("the deletion", {(deleted, "pet"): None})

    for kind in ("JSON", "CSV"):
        export = studio.call("GET", f"/api/projects/{project}/export?exportType={kind}")
        Path(kind).write_bytes(export.content)
    desk.run(f"send JSON --project pets --db {service.db}")
    see("the annotation from before the webhook", {(missed, "pet"): "cat"})
    [worker] = service.get("/v1/workers", project="pets").json()["rows"]
    user = studio.call("GET", "/api/current-user/whoami").json()["id"]
    assert (worker["worker"], worker["labels"]) == (str(user), 5)
    assert studio.token not in service.log_text()

    live = answers_in(service.get("/v1/consensus.csv", project="pets").text)
    for command in ("replay JSON", "replay CSV --label pet --label stars --label age"):
        desk.run(f"{command} --out out")
        assert answers_in(Path("out/consensus.csv").read_text()) == live


def test_a_member_who_is_removed_gets_no_more_tasks(studio):
    """This is how the docs say to act on a ban."""
    project, _ = new_project(studio)
    with httpx.Client(base_url=studio.url, trust_env=False, timeout=120) as member:
        form = {"email": "leaver@example.com", "password": studio.password}
        form["csrfmiddlewaretoken"] = member.get("/user/signup/").cookies["csrftoken"]
        member.post("/user/signup/", data=form)
        user = member.get("/api/current-user/whoami").json()["id"]
        assert member.get(f"/api/projects/{project}/next/").status_code == 200
        studio.call("DELETE", f"/api/organizations/1/memberships/{user}/")
        assert member.get(f"/api/projects/{project}/next/").status_code == 403
