"""Votes, the review queue, rulings, gold and the audit, through the API and the command line."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.web.support import Api, command, crowd

SPLIT = [
    {"item": f"split-{n}", "worker": worker, "label": label}
    for n in range(6)
    for worker, label in (("w0", "cat"), ("w1", "dog"))
]
TEXT = {"type": "item", "item": "split-3", "text": "A STRIPED animal"}


@pytest.fixture
def pets(api):
    api.send([*crowd(), *SPLIT, TEXT, {"type": "refresh"}])
    return api


def post(api, path, item=None, **body):
    return api.request("POST", f"/v1/{path}", json={"by": "expert 1", **body}, item=item)


def test_an_items_votes_and_a_workers_with_disagreements_first(pets):
    detail = pets.get("detail", item="split-3")
    assert (detail["about"]["text"], len(detail["votes"])) == (TEXT["text"], 2)
    assert {v["worker"] for v in pets.all_rows("votes", item="split-3")} == {"w0", "w1"}
    votes = pets.all_rows("votes", worker="spammer", limit=7)
    assert len({vote["item"] for vote in votes}) == len(votes) == 90
    agrees = [vote["agrees"] for vote in votes]
    assert agrees == sorted(agrees) and set(agrees) == {False, True}
    assert not any(vote["counted"] for vote in votes)
    statuses = [{"item": "none"}, {"worker": "none"}, {"item": "a", "project": "none"}, {}]
    assert [pets.request("GET", "/v1/votes", **q).status_code for q in statuses] == [404] * 3 + [
        422
    ]


def test_the_copy_follows_new_labels_and_erasures(pets):
    def voters():
        return {vote["worker"] for vote in pets.get("detail", item="split-0")["votes"]}

    assert voters() == {"w0", "w1"}
    pets.send([{"item": "split-0", "worker": "late", "label": "cat"}])
    assert voters() == {"w0", "w1", "late"}
    pets.request("DELETE", "/v1/worker", worker="w0").raise_for_status()
    assert voters() == {"w1", "late"}


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("order", ["name", "confidence", "labels"])
def test_items_are_sorted_and_paged_both_ways(pets, order, descending):
    query = {"order": order, "descending": descending, "limit": 25}
    pages = [pets.get("items", **query)]
    while pages[-1]["next"]:
        pages.append(pets.get("items", **query, after=pages[-1]["next"]))
    keys = [(row.get(order, ""), row["item"]) for page in pages for row in page["rows"]]
    assert keys == sorted(set(keys), reverse=descending) and len(keys) == pages[0]["total"] == 96
    back = [pages[-1]]
    while back[0]["previous"]:
        back.insert(0, pets.get("items", **query, before=back[0]["previous"]))
    assert back == pages


def test_a_part_of_a_name_or_text_finds_items_and_workers(pets):
    assert [row["item"] for row in pets.all_rows("items", q="striped")] == ["split-3"]
    assert len(pets.all_rows("items", q="PLIT", limit=4)) == 6
    for order in ("risk", "name"):
        found = pets.all_rows("workers", q="W", order=order, limit=2)
        assert sorted(row["worker"] for row in found) == ["w0", "w1", "w2", "w3", "w4"]
    for cursor in ('["a",""]', "[", "7"):
        assert pets.request("GET", "/v1/items", order="labels", after=cursor).status_code == 422


def test_a_ruling_leaves_the_queue_and_only_replace_overrides_another_experts(pets):
    first = pets.get("review")["rows"][0]["item"]
    assert post(pets, "rulings", first, label="owl").json() == {"accepted": 1, "applied": True}
    row = pets.get("item", item=first)
    assert (row["label"], row["ruled"], row["status"]) == ("owl", True, "settled")
    assert first not in [row["item"] for row in pets.all_rows("review", limit=40)]
    clash = post(pets, "rulings", first, label="fox", by="expert 2")
    assert (clash.status_code, clash.json()["error"][:26]) == (409, "'expert 1' has ruled 'owl'")
    assert post(pets, "rulings", first, label="fox", by="expert 2", replace=True).is_success
    assert post(pets, "rulings", first, label=None, by="expert 2").is_success
    assert not pets.get("item", item=first)["ruled"]
    assert post(pets, "rulings", "mistyped", label="cat").status_code == 404
    assert post(pets, "rulings", first, label="cat", by="  ").status_code == 422


def test_experts_at_once_get_different_items_and_one_ruling_wins(pets):
    def take(by, **more):
        return [row["item"] for row in post(pets, "review/take", by=by, count=3, **more).json()]

    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(take, "abcd"))
        answers = pool.map(lambda by: post(pets, "rulings", "img-1", by=by, label="owl"), "abcd")
    assert len({item for items in taken for item in items}) == 12
    assert sorted(answer.status_code for answer in answers) == [202, 409, 409, 409]
    mine = take("a")
    assert take("a") == mine and take("a", skip=[[mine[0], ""]])[:2] == mine[1:]


def test_gold_is_confirmed_corrected_promoted_and_withdrawn_in_one_step(pets):
    def state():
        detail = pets.get("detail", item="odd")
        return detail["consensus"]["label"], detail["gold"], detail["suspect_gold"]

    against = [{"item": "odd", "worker": f"w{n}", "label": "dog"} for n in range(5)]
    sound = pets.get("items", order="confidence", descending=True, limit=15)["rows"]
    pets.send([{"type": "gold", "item": row["item"], "label": row["label"]} for row in sound])
    pets.send([{"type": "gold", "item": "odd", "label": "owl"}, *against, {"type": "refresh"}])
    assert state()[1:] == ("owl", True)
    assert post(pets, "gold", "odd", action="confirm").is_success
    assert state() == ("owl", "owl", False)
    assert post(pets, "gold", "odd", action="correct").status_code == 422
    assert post(pets, "gold", "odd", action="correct", label="dog").is_success
    assert state() == ("dog", "dog", False)
    clash = post(pets, "gold", "odd", action="correct", label="fox", by="expert 2")
    assert clash.status_code == 409 and "'expert 1' has ruled 'dog'" in clash.text
    assert post(pets, "gold", "odd", action="withdraw").is_success
    assert state() == ("dog", None, False)
    assert post(pets, "gold", "odd", action="confirm").status_code == 409
    assert post(pets, "gold", "odd", action="promote").is_success
    assert state() == ("dog", "dog", False)
    assert post(pets, "gold", "split-1", action="promote").status_code == 409


def test_an_expert_reviews_and_audits_from_the_command_line(pets):
    def streamer(*words, **options):
        return command(pets.url, *words, project=pets.project, **options)

    assert "split-" in streamer("review", "--limit", "6")
    assert "nobody has given" in streamer("rule", "split-3", "olw", "--by", "expert 1")
    assert streamer("rule", "split-3", "Owl", "--by", "expert 1") == "split-3 is ruled owl.\n"
    assert "has ruled" in streamer("rule", "split-3", "cat", "--by", "expert 2", status=1)
    assert "--withdraw" in streamer("rule", "split-3", status=1)
    assert "owl (ruled)" in streamer("items", "--search", "striped")
    assert "is gold now" in streamer("gold", "promote", "split-3")
    assert "STRIPED" in streamer("item", "split-3")
    assert "The first 50 of 90" in streamer("votes", "spammer")
    assert "Nothing is audited" in streamer("audit")
    sample = json.loads(streamer("review", "--audit", "--limit", "5", "--json"))
    for row in sample:
        streamer("rule", row["item"], row["label"], "--audit")
    [audit] = json.loads(streamer("audit", "--json"))
    assert (audit["overall"]["sampled"], audit["overall"]["right"]) == (5, 5)
    assert "Accuracy (95%)" in streamer("audit")


def test_a_rejection_is_its_reviewers_to_withdraw(pets):
    def streamer(*words, **options):
        return command(pets.url, *words, project=pets.project, **options)

    assert "Rejected 1 label" in streamer("reject", "split-0", "w1", "--by", "A", "--reason", "No.")
    assert "A rejected w1's label. No." in streamer("item", "split-0")
    assert "'A' has rejected" in streamer(
        "reject", "split-0", "w1", "--withdraw", "--by", "B", status=1
    )
    assert "no label by 'w9'" in streamer("reject", "split-0", "w9", status=1)
    assert "Restored 1 label" in streamer("reject", "split-0", "--withdraw", "--by", "A")
    assert all(vote["counted"] for vote in pets.get("detail", item="split-0")["votes"])


def test_pairs_are_ranked(api):
    pairs = [(a, b) for a in "abcd" for b in "abcd" if a != b]
    votes = [
        {"item": a + b, "worker": worker, "left": a, "right": b, "label": min(a, b)}
        for a, b in pairs
        for worker in "uvw"
    ]
    api.send([{"type": "policy", "policy": {"scale": "pair"}}, *votes, {"type": "refresh"}])
    assert [row["name"] for row in api.all_rows("ranking", limit=3)] == list("abcd")
    assert command(api.url, "ranking", project=api.project).splitlines()[1].startswith("a ")


def test_carry_starts_workers_from_their_records_and_bans_nobody(pets):
    new = Api(pets.url, pets.project + "-next", pets.http)
    assert "6 workers" in command(pets.url, "carry", pets.project, new.project)
    old, record = pets.get("worker", worker="spammer"), new.get("worker", worker="spammer")
    assert (record["prior"]["accuracy"], record["prior"]["labels"]) == (
        old["accuracy"],
        old["scored"],
    )
    assert (record["status"], record["risk"]) == ("new", 0)
    assert "Known from" in command(pets.url, "worker", "w1", project=new.project)
    assert "no project" in command(pets.url, "carry", "mistyped", new.project, status=1)
