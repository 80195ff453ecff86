"""`streamer review`, `rule`, `reject`, `gold` and `audit`."""

from typing import Annotated

import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    By,
    ItemArgument,
    Limit,
    ProjectOption,
    Reason,
    Token,
    Url,
    ViewOption,
    calling,
    choose,
    print_json,
    print_receipt,
    row_limit,
    signer,
)
from streamer.cli.terminal import err, fail, out, plain, print_table
from streamer.core.api.fields import as_spelled, in_view, shown
from streamer.core.api.outputs import Summary
from streamer.core.api.review import Accuracy, Audit, ReviewItem
from streamer.web.kinds import kind_of
from streamer.web.replies import GoldAction, GoldStep, ItemDecision, Listing, Receipt, Rejection
from streamer.web.wording import confidence, counted, number, percent

Replace = Annotated[bool, typer.Option("--replace", help="Even if another expert has ruled on it.")]
Drawn = Annotated[bool, typer.Option("--audit", help="It is an item that `review --audit` listed.")]
Random = Annotated[bool, typer.Option("--random", help="It is from a random sample of your own.")]
LabelArgument = Annotated[
    str | None, typer.Argument(metavar="[LABEL]", help="The right answer; a list as JSON.")
]


def review(
    audit: Annotated[
        bool, typer.Option("--audit", help="List a random sample of finished items instead.")
    ] = False,
    project: ProjectOption = None,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List the items that an expert should answer, most useful first."""
    limit = row_limit(limit, as_json)
    with calling(url, token) as client:
        project = choose(client, project)
        if audit:
            rows = client.call("GET", "audit/sample", list[ReviewItem], project=project, size=limit)
            found = Listing(rows, None)
        else:
            found = client.listing("review", Listing[ReviewItem], limit, project=project)
    if as_json:
        return print_json(found.rows)
    cells = ((r.item, r.view, r.label, confidence(r.confidence), r.reason) for r in found.rows)
    print_table("Item,View,Label,>Confidence,Why", cells, found.total)


def rule(
    item: ItemArgument,
    label: LabelArgument = None,
    view: ViewOption = "",
    reason: Reason = "",
    by: By = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take the ruling back.")] = False,
    replace: Replace = False,
    audit: Drawn = False,
    random: Random = False,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Give an item its final answer. It stands until a person changes it."""
    if withdraw == bool(label and label.strip()):
        fail("give either the item's label or --withdraw")
    with calling(url, token) as client:
        decision = ItemDecision(label, reason, replace, random=random, drawn=audit, by=signer(by))
        where = {"project": choose(client, project), "item": item, "view": view}
        own = client.call("GET", "project", Summary, project=where["project"]).views.get(view)
        receipt = client.call("POST", "rulings", Receipt, decision, **where)
    if label and own and own.classes and not kind_of(own.scale).has_parts:
        label = as_spelled(label, own.classes)
        if label not in own.classes:
            err.print(plain(f"warning: nobody has given the class {shown(label)} before", "yellow"))
    done = "has no ruling now" if withdraw else f"is ruled {label}"
    print_receipt(receipt, f"{item}{in_view(view)} {done}.", as_json)


def reject(
    item: ItemArgument,
    workers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[WORKER]...", help="By default, those behind the item's answer."),
    ] = None,
    view: ViewOption = "",
    reason: Annotated[str, typer.Option(metavar="TEXT", help="The worker may be shown it.")] = "",
    by: By = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take it back.")] = False,
    audit: Drawn = False,
    random: Random = False,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Say that an item's label is wrong, so that it is handed out again."""
    with calling(url, token) as client:
        body = Rejection(workers or None, reason, random, audit, withdraw, by=signer(by))
        where = {"project": choose(client, project), "item": item, "view": view}
        receipt = client.call("POST", "rejections", Receipt, body, **where)
    done = f"{'Restored' if withdraw else 'Rejected'} {counted(receipt.accepted, 'label')}"
    print_receipt(receipt, f"{done} on {item}{in_view(view)}.", as_json)


def gold(
    action: Annotated[GoldAction, typer.Argument(help="`promote` makes a ruled item gold.")],
    item: ItemArgument,
    label: LabelArgument = None,
    view: ViewOption = "",
    reason: Reason = "",
    by: By = None,
    replace: Replace = False,
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Confirm, correct or withdraw an item's gold, or make a ruled item gold."""
    if (action == "correct") != (label is not None):
        fail("`correct` takes the right label, and the other actions take none")
    with calling(url, token) as client:
        step = GoldStep(action, label, reason, replace, by=signer(by))
        where = {"project": choose(client, project), "item": item, "view": view}
        receipt = client.call("POST", "gold", Receipt, step, **where)
    done = {"promote": "is gold now", "withdraw": "is no longer gold"}.get(action, f"is {action}ed")
    print_receipt(receipt, f"{item}{in_view(view)} {done}.", as_json)


def audit(
    project: ProjectOption = None, as_json: AsJson = False, url: Url = LOCAL, token: Token = None
) -> None:
    """Show the delivered labels' accuracy, from the rulings on a random sample."""
    with calling(url, token) as client:
        audits: list[Audit] = client.call(
            "GET", "audit", list[Audit], project=choose(client, project)
        )
    if as_json:
        return print_json(audits)
    if not any(each.overall.sampled for each in audits):
        out.print("Nothing is audited yet. `streamer review --audit` lists items to rule on.")
        return None
    rows = (
        (each.view, name, *_accuracy(part))
        for each in audits
        for name, part in [(plain("all", "bold"), each.overall), *each.classes.items()]
    )
    print_table("View,Label,>Items,>Sampled,>Right,>Accuracy (95%)", rows)
    if passed := sum(each.passed_over for each in audits):
        out.print(f"Passed over in the sample, and so not counted: {counted(passed, 'item')}.")
    return None


def _accuracy(part: Accuracy) -> tuple[str, ...]:
    interval = f"{percent(part.accuracy)} ({percent(part.low)} to {percent(part.high)})"
    return number(part.items), number(part.sampled), number(part.right), interval


COMMANDS = (review, rule, reject, gold, audit)
