"""Crowds for each screen, and the steps that several browser tests take."""

import random

from playwright.sync_api import expect

from tests.web.support import CLASSES, MARKUP, crowd

WHY = "The instructions were unclear."
SENTENCE = "Ada Lovelace met Charles Babbage in London."


def open_dialog(page, button, by="review team", why=WHY):
    page.get_by_role("button", name=button, exact=True).click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill(by)
    dialog.get_by_label("Why").fill(why)
    return dialog


def submit(dialog):
    dialog.locator("button.primary").click()


def decide(page, button, **typed):
    submit(open_dialog(page, button, **typed))


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.wait_for_load_state()  # for the script that sends the form
    page.get_by_role("button", name="Sign in").click()


def policy(**settings):
    return {"type": "policy", "policy": settings}


def ties(count):
    """A sound crowd, and then items on which it splits evenly up to the label limit."""
    events = [policy(classes=CLASSES, stopping={"max_labels": 4})]
    events += [event for event in crowd(items=60) if event["worker"] != "spammer"]
    for number in range(count):
        events.append({"type": "item", "item": f"tie-{number}", "text": f"Pet number {number}"})
        for place in range(4):
            worker, label = f"w{(number + place) % 5}", CLASSES[place % 2]
            events.append({"item": f"tie-{number}", "worker": worker, "label": label})
    return [*events, {"type": "refresh"}]


def hostile_crowd():
    """Every kind of name, and every item's text, is markup."""
    labels = [
        event | {"item": MARKUP + event["item"], "label": MARKUP + event["label"], "view": MARKUP}
        for event in crowd(MARKUP)
    ]
    about = {"type": "item", "views": [MARKUP], "text": MARKUP, "url": f"https://x.test/{MARKUP}"}
    return [*(about | {"item": event["item"]} for event in labels[::4]), *labels]


def assert_no_markup_took_effect(page):
    assert page.locator("img, b:text-is('bold')").count() == 0
    assert page.title() != "hacked"


def with_sources(items=300):
    """Ten people, a declared group of four who copy one poor source, and a model."""
    chance, events = random.Random(1), []

    def answer(truth, accuracy):
        return truth if chance.random() < accuracy else chance.choice(CLASSES)

    for number in range(items):
        item, truth = {"item": f"img-{number}"}, chance.choice(CLASSES)
        for worker in chance.sample(range(10), 3):
            events.append(item | {"worker": f"w{worker}", "label": answer(truth, 0.9)})
        copied = item | {"label": answer(truth, 0.7), "worker_group": "vendor"}
        events += [copied | {"worker": f"v{worker}"} for worker in chance.sample(range(4), 2)]
        events.append(item | {"worker": "bot", "label": answer(truth, 0.8), "worker_kind": "model"})
    return [*events, {"type": "refresh"}]


def with_capitals():
    """A careful worker writes "Cat" where the others write "cat"."""
    events = crowd(items=200)
    for first, last in zip(events[::4], events[3::4], strict=True):
        last |= {"worker": "shouts", "label": first["label"].capitalize()}
    return events


def one_item(scale, labels, **about):
    votes = [{"item": "it", "worker": f"w{n}", "label": label} for n, label in enumerate(labels)]
    return [policy(scale=scale), {"type": "item", "item": "it", **about}, *votes]


def spans():
    ada, london = {"start": 0, "end": 12, "label": "PER"}, {"start": 36, "end": 42, "label": "LOC"}
    labels = [[ada, london], [ada, london], [ada | {"end": 3}, london], []]
    return one_item("spans", labels, text=SENTENCE)


def boxes(**about):
    cat = {"x": 10, "y": 20, "width": 100, "height": 60, "label": "cat"}
    return one_item("boxes", [[cat], [cat | {"x": 12}], [cat, cat | {"y": 90}]], **about)


def pairs():
    """Four answers, of which the earlier letter always wins."""
    return [policy(scale="pair")] + [
        {"item": left + right, "worker": f"w{n}", "left": left, "right": right, "label": left}
        for left, right in ("ab", "ac", "ad", "bc", "bd", "cd")
        for n in range(3)
    ]


def sit_down(page, api, name="expert", **query):
    page.goto(api.link("/review", **query))
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def showing(page):
    return page.locator("article h2 a").inner_text()


def press(page, key):
    """Press a key that leads to another item, and return the one that it was pressed on."""
    item = showing(page)
    page.keyboard.press(key)
    return item


def saved(page, tally):
    expect(page.locator("#tally")).to_have_text(f"{tally} · saved")


def rulings(api):
    return {row["item"]: row["label"] for row in api.all_rows("items") if row["ruled"]}


def suspect_gold():
    """The gold of `odd` is "owl", where five workers who pass the other gold say "cat"."""
    events = ties(0)
    for item, label in ({f"sound-{n}": "cat" for n in range(8)} | {"odd": "owl"}).items():
        events.append({"type": "gold", "item": item, "label": label})
        events += [{"item": item, "worker": f"w{n}", "label": "cat"} for n in range(5)]
    return events


def two_views(items=150):
    """Five workers, who are nearly always right in `easy` and often wrong together in `hard`."""
    chance, events, truths = random.Random(2), [policy(classes=CLASSES)], {}
    for number in range(items):
        for view, misled in (("easy", 0.0), ("hard", 0.35)):
            item, truth = f"img-{number}", chance.choice(CLASSES)
            truths[item, view] = truth
            said = CLASSES[CLASSES.index(truth) - 1] if chance.random() < misled else truth
            for worker in chance.sample(range(5), 3):
                label = said if chance.random() < 0.97 else chance.choice(CLASSES)
                events.append({"item": item, "view": view, "worker": f"w{worker}", "label": label})
    return [*events, {"type": "refresh"}], truths


def opinions():
    """Eight raters of grades 1 to 5, who part on five items and nearly agree on the rest."""
    chance, events = random.Random(3), [policy(scale="ordinal", subjective=True)]
    for number in range(45):
        item, usual = f"split-{number}" if number < 5 else f"post-{number}", chance.choice([1, 5])
        events.append({"type": "item", "item": item, "text": f"Remark number {number}."})
        for worker in range(8):
            label = usual if chance.random() < 0.9 else chance.randint(2, 4)
            label = worker % 5 + 1 if number < 5 else label
            events.append({"item": item, "worker": f"w{worker}", "label": label})
    return [*events, {"type": "refresh"}]


def rated_systems():
    """People and a judge grade three systems' answers. Only the judge has seen the fourth's."""
    chance, events = random.Random(4), [policy(scale="ordinal", classes=[1, 2, 3, 4, 5])]
    for system, mean in {"large": 4.1, "medium": 3.1, "medium-2": 3.0, "unseen": 2.0}.items():
        for number in range(40):
            about = {"item": f"{system}/{number}", "system": system, "topic": f"prompt-{number}"}
            quality = chance.gauss(mean, 0.7)
            people = [] if system == "unseen" else chance.sample(["w0", "w1", "w2", "w3"], 3)
            for worker in (*people, "judge"):
                label = min(max(round(chance.gauss(quality, 0.5)), 1), 5)
                kind = "model" if worker == "judge" else "person"
                events.append(about | {"worker": worker, "worker_kind": kind, "label": label})
    return [*events, {"type": "refresh"}]


def transcripts(**about):
    said = ["The cat sat on the mat.", "the hat sat on the mat", "The cat sat on mat."]
    return one_item("text", [said[0], *said], **about)
