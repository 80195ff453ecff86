"""`streamer run` on Kafka and Redis takes a job of two views from routing to erasure.

Each figure is checked against what the simulated people did, and the whole against a replay.
"""

import csv
import io
import random
from collections import Counter
from itertools import count

import httpx
import pytest

from streamer.formats.wire import decode_event
from tests.servers import wait_until
from tests.store.dump import stored_bytes

CLASSES = ["cat", "dog", "fox", "owl"]
SKILL = {"easy": 0.97, "hard": 0.6}  # how often a worker knows the answer, and need not guess
TEAMS = {f"worker-{n}": "north" if n % 2 else "south" for n in range(9)} | {"Spammer": "south"}
ITEMS, GOLD, AUDITED = 160, 24, 25
TOKENS = {name: f"{name}-0123456789abcdef" for name in ("send", "review", "admin")}


class Job:
    """The people, and their own record of what they did."""

    def __init__(self, http):
        self.http, self.chance, self.clock = http, random.Random(1), count(1_750_000_000, 10)
        names = [f"item-{n}" for n in range(ITEMS + GOLD)]
        self.truth = {(item, v): self.chance.choice(CLASSES) for item in names for v in SKILL}
        self.items, self.gold = names[:ITEMS], names[ITEMS:]
        self.votes, self.ruled, self.tasks = {}, {}, 0

    def ask(self, method, path, body=None, role="admin", **query):
        headers = {"Authorization": f"Bearer {TOKENS[role]}"}
        reply = self.http.request(method, path, json=body, params=query, headers=headers)
        assert reply.is_success, reply.text
        return reply

    def get(self, path, **query):
        return self.ask("GET", path, **query).json()

    def table(self, name):
        return list(csv.DictReader(io.StringIO(self.ask("GET", name).text)))

    def send(self, events, role="send"):
        assert self.ask("POST", "events", events, role, wait=True).json()["accepted"] == len(events)

    def announce(self):
        views = {view: {"classes": CLASSES} for view in SKILL}
        policy = {"views": views, "stopping": {"max_labels": 5}, "gold": {"budget": 0.2}}
        self.send([{"type": "policy", "policy": policy}], "admin")
        events = [{"type": "item", "item": i, "text": f"On {i}."} for i in self.items + self.gold]
        events += (
            {"type": "gold", "item": item, "view": view, "label": label}
            for (item, view), label in self.truth.items()
            if item in self.gold
        )
        self.send(events)

    def label(self):
        """Have each worker take a few tasks, and return how many labels they sent."""
        events = []
        for worker in TEAMS:
            tasks = [self.next(worker), self.next(worker)]
            assert tasks[0]["item"] == tasks[1]["item"] or not tasks[0]["item"]  # as on a reload
            tasks += (self.next(worker, more=True) for _ in range(3) if tasks[-1]["item"])
            for item in dict.fromkeys(task["item"] for task in tasks if task["item"]):
                events += (self.answer(item, worker, view) for view in SKILL)
        if events:
            self.send(events)
        self.tasks += len(events) // len(SKILL)
        return len(events)

    def next(self, worker, **query):
        return self.ask("POST", "next", None, "send", worker=worker, **query).json()

    def answer(self, item, worker, view):
        assert (item, view, worker) not in self.votes
        knows = worker != "Spammer" and self.chance.random() < SKILL[view]
        label = self.truth[item, view] if knows else self.chance.choice(CLASSES)
        self.votes[item, view, worker] = label
        about = {"team": TEAMS[worker], "time": next(self.clock)}
        return {"item": item, "view": view, "worker": worker, "label": label} | about

    def rule(self, row, **more):
        key = row["item"], row["view"]
        # An earlier ruling may have moved the answer since the row was listed.
        self.ruled[key] = self.get("detail", item=key[0], view=key[1])["consensus"]["label"]
        body = {"label": self.truth[key]} | more
        self.ask("POST", "rulings", body, "review", item=key[0], view=key[1])

    def check_counts(self):
        votes, summary = self.votes, self.get("project")
        assert summary["labels"] == len(votes)
        assert summary["tasks"] == self.tasks  # an erasure gives no spent budget back
        assert summary["gold_labels"] == sum(item in self.gold for item, _, _ in votes)
        assert (summary["registered"], summary["rulings"]) == (ITEMS + GOLD, len(self.ruled))
        listed = {(v["item"], v["view"], v["worker"]): v["label"] for v in self.table("votes.csv")}
        assert listed == votes
        rows = {(row["item"], row["view"]): row for row in self.table("consensus.csv")}
        assert {key: int(row["labels"]) for key, row in rows.items() if int(row["labels"])} == (
            Counter(key[:2] for key in votes)
        )
        assert all(rows[key]["label"] == self.truth[key] for key in self.ruled)
        by_worker = Counter(worker for _, _, worker in votes)
        on_gold = Counter(
            (worker, label == self.truth[item, view])
            for (item, view, worker), label in votes.items()
            if item in self.gold
        )
        workers = self.get("workers")["rows"]
        assert {w["worker"]: w["labels"] for w in workers} == by_worker
        assert all(w["gold_right"] >= on_gold[w["worker"], True] for w in workers)
        teams = {row["team"]: int(row["labels"]) for row in self.table("teams.csv")}
        assert teams == Counter(TEAMS[worker] for _, _, worker in votes)
        assert self.get("problems")["total"] == 0
        return rows


@pytest.fixture
def service(full, tmp_path):
    tokens = tmp_path / "tokens.toml"
    tokens.write_text(
        "".join(f'[the-{role}]\ntoken = "{t}"\nrole = "{role}"\n' for role, t in TOKENS.items())
    )
    service = full.process("--tokens", tokens)
    service.token = TOKENS["admin"]
    yield service.start()
    assert "Traceback" not in (log := service.log_text()), log


@pytest.fixture
def job(service):
    with httpx.Client(base_url=f"{service.url}/v1/", timeout=60, trust_env=False) as http:
        yield Job(http)


def test_a_job_of_two_views_is_routed_reviewed_audited_and_erased(full, service, job):
    job.announce()
    full.catch_up()
    while job.label():
        job.send([{"type": "refresh"}])  # as in any pause; it may reopen items
        full.catch_up()
    rows = job.check_counts()
    assert not [(i, view) for i in job.items for view in SKILL if rows[i, view]["status"] == "open"]
    statuses = {w["worker"]: w["status"] for w in job.get("workers")["rows"]}
    assert [worker for worker, status in statuses.items() if status == "banned"] == ["Spammer"]
    assert not job.next("Spammer")["allowed"]

    queue = job.ask("POST", "review/take", {"count": 10}, "review").json()
    for row in queue:
        job.rule(row, reason="Spammer got this wrong")
    assert sum(row["view"] == "hard" for row in queue) > len(queue) / 2
    assert job.get("detail", item=queue[0]["item"], view=queue[0]["view"])["ruling"]["by"] == (
        "the-review"
    )

    for view in SKILL:
        for row in job.get("audit/sample", size=AUDITED, view=view):
            job.rule(row, drawn=True, random=True)
    drawn = list(job.ruled.items())[len(queue) :]
    job.send([{"type": "refresh"}])
    rows = job.check_counts()
    assert job.get("project")["checks"] == 2 * AUDITED
    audits = {audit["view"]: audit["overall"] for audit in job.get("audit")}
    assert audits.keys() == SKILL.keys()
    for view, audit in audits.items():
        right = sum(label == job.truth[key] for key, label in drawn if key[1] == view)
        assert (audit["sampled"], audit["right"]) == (AUDITED, right)
        delivered = [row["label"] == job.truth[key] for key, row in rows.items() if key[1] == view]
        # The job differs from run to run, and a 95% interval sometimes misses: see `test_audit`.
        assert audit["low"] - 0.08 <= sum(delivered) / len(delivered) <= audit["high"] + 0.08

    receipt = job.ask("DELETE", "worker", project="default", worker="Spammer").json()
    assert full.topic in receipt["remains"]
    full.catch_up()
    job.votes = {key: label for key, label in job.votes.items() if key[2] != "Spammer"}
    job.send([{"type": "refresh"}])
    job.check_counts()
    full.catch_up()
    assert b"Spammer" not in stored_bytes(full.settings)
    north = sum(TEAMS[worker] == "north" for _, _, worker in job.votes)
    wait_until(lambda: service.metric("streamer_team_labels", team="north") == [north], "teams")
    assert service.metric("streamer_project_labels") == [len(job.votes)]
    assert service.metric("streamer_checks") == [2 * AUDITED]
    assert service.metric("streamer_api_process_resident_memory_bytes")[0] > 1e7

    full.expect([decode_event(record.value) for record in full.read_topic("labels")])
    full.check()
    assert service.stop() == 0
