import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tests.web.support import TOKENS, crowd

EXAMPLE = Path(__file__).parents[2] / "docs" / "router.py"
example = runpy.run_path(str(EXAMPLE))
Router, Refused = example["Router"], example["Refused"]


def test_a_banned_worker_is_refused_until_unbanned(api):
    api.send(crowd())
    router = Router(api.url, api.project, ["fresh"])
    with pytest.raises(Refused) as refusal:
        router.next_task("spammer")
    assert str(refusal.value) == api.get("worker", worker="spammer")["reason"] != ""
    api.decide("spammer", "unban").raise_for_status()
    assert router.next_task("spammer") == "fresh"


def test_gold_is_served_when_due_and_only_then(api):
    api.send([{"type": "policy", "policy": {"gold": {"schedule": "initial", "initial": 2}}}])
    router = Router(api.url, api.project, ["a", "b"])
    router.add_gold({f"gold-{n}": "cat" for n in range(5)})
    served = []
    while item := router.next_task("w"):
        served.append(item.partition("-")[0])
        router.submit("w", item, "cat")
    assert served == ["gold", "gold", "a", "b"]


def test_a_settled_item_is_not_served_until_a_ban_reopens_it(api):
    api.send(crowd())
    router = Router(api.url, api.project, ["fresh"])
    asked = []
    for worker in ("w0", "w1", "w2", "w3", "w4"):
        if router.next_task(worker):
            router.submit(worker, "fresh", "dog")
            asked.append(worker)
    assert asked == ["w0", "w1"]
    assert api.get("item", item="fresh")["status"] == "settled"
    api.decide("w0", "ban").raise_for_status()
    assert router.next_task("w4") == "fresh"


def test_the_example_runs_as_it_is(guarded_url):
    env = {f"STREAMER_{role.upper()}_TOKEN": TOKENS[role] for role in ("read", "send")}
    env = os.environ | env | {"STREAMER_URL": guarded_url}
    printed = subprocess.check_output([sys.executable, EXAMPLE], env=env, text=True)
    refusal, total = printed.splitlines()
    assert refusal.startswith("refused spammer: ")
    assert 300 <= int(total.split()[1]) < 600
