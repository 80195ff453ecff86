"""A task router that asks streamer before it hands out each task.

Start `streamer run`, then run `python docs/router.py` to watch it serve a simulated crowd. Copy
the Router class into your own service; it needs only httpx.
"""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Iterable

import httpx


class Refused(Exception):
    """The worker is banned. The message is the reason."""


class Router:
    """Hands out the items of one project, each at most once to a worker."""

    def __init__(self, url: str, project: str, items: Iterable[str]) -> None:
        self._reader = _client(url, project, os.environ.get("STREAMER_READ_TOKEN"))
        self._sender = _client(url, project, os.environ.get("STREAMER_SEND_TOKEN"))
        self._items = list(items)
        self._given: defaultdict[str, set[str]] = defaultdict(set)
        self._finished: set[str] = set()

    def next_task(self, worker: str) -> str | None:
        """Return the worker's next item, or None if nothing is left for them. Raise Refused."""
        check = self._reader.get("/v1/check", params={"worker": worker}).raise_for_status().json()
        if not check["allowed"]:
            raise Refused(check["reason"])
        item = self._open_item(worker)
        if item is None:
            # A ban withdraws votes, which can reopen items that were finished.
            self._finished -= self._reopened()
            item = self._open_item(worker)
        if item is None:
            return None
        if check["gold_due"] and check["gold_item"] not in (None, *self._given[worker]):
            item = check["gold_item"]
        self._given[worker].add(item)
        return item

    def submit(self, worker: str, item: str, label: str) -> None:
        """Record an answer."""
        self._send([{"item": item, "worker": worker, "label": label}])

    def add_gold(self, answers: dict[str, str]) -> None:
        """Record items whose answers are known."""
        self._send([{"type": "gold", "item": i, "label": label} for i, label in answers.items()])

    def _send(self, events: list[dict[str, str]]) -> None:
        # With wait, the next check already reflects these events.
        self._sender.post("/v1/events", params={"wait": True}, json=events).raise_for_status()

    def _open_item(self, worker: str) -> str | None:
        for item in self._items:
            if item in self._finished or item in self._given[worker]:
                continue
            answer = self._reader.get("/v1/item", params={"item": item})
            if answer.status_code == 404 or answer.raise_for_status().json()["status"] == "open":
                return item
            self._finished.add(item)
        return None

    def _reopened(self) -> set[str]:
        query = {"status": "open", "limit": 1000}
        page = self._reader.get("/v1/items", params=query).raise_for_status().json()
        return {row["item"] for row in page["rows"]}


def _client(url: str, project: str, token: str | None) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(base_url=url, params={"project": project}, headers=headers, timeout=30)


def main() -> None:
    """Route 150 items to five careful simulated workers and one who answers at random."""
    chance = random.Random(1)
    classes = ["cat", "dog", "fox", "owl"]
    items = {f"img-{n}": chance.choice(classes) for n in range(150)}
    gold = {f"gold-{n}": chance.choice(classes) for n in range(20)}
    url = os.environ.get("STREAMER_URL", "http://127.0.0.1:8642")
    router = Router(url, "router-example", items)
    router.add_gold(gold)
    attention = {"w1": 0.95, "w2": 0.95, "w3": 0.95, "w4": 0.95, "w5": 0.95, "spammer": 0.0}
    served: Counter[bool] = Counter()
    while attention:
        worker = chance.choice(list(attention))
        try:
            item = router.next_task(worker)
        except Refused as refusal:
            print(f"refused {worker}: {refusal}")
            item = None
        if item is None:
            del attention[worker]
            continue
        attends = chance.random() < attention[worker]
        router.submit(worker, item, (items | gold)[item] if attends else chance.choice(classes))
        served[item in gold] += 1
    print(f"bought {served[False]} labels for {len(items)} items, and served {served[True]} gold")


if __name__ == "__main__":
    main()
