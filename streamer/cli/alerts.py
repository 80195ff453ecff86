"""`streamer alerts`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    Limit,
    ProjectOption,
    Token,
    Url,
    calling,
    choose,
    print_json,
    row_limit,
    status_text,
)
from streamer.cli.terminal import err, fail, out, plain
from streamer.core.api.outputs import Alert, Summary
from streamer.web.replies import AlertPage
from streamer.web.wording import examples, moment

if TYPE_CHECKING:
    from streamer.web.client import Connection


def alerts(
    project: ProjectOption = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing new ones; JSON comes as lines.")
    ] = False,
    only_open: Annotated[bool, typer.Option("--open", help="Only those still firing.")] = False,
    limit: Limit = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """List the latest alerts, oldest first, or follow them."""
    if follow and only_open:
        fail("--open lists what is firing now, so it does not go with --follow")
    with calling(url, token) as client:
        project = choose(client, project)
        if follow:
            with suppress(KeyboardInterrupt):
                _follow(client, project, row_limit(limit, as_json), as_json)
            return
        if only_open:
            rows = client.call("GET", "alerts/open", list[Alert], project=project)[-(limit or 0) :]
        else:
            rows = _latest(client, project, row_limit(limit, as_json))
    if as_json:
        return print_json(rows)
    for alert in rows:
        _print(alert)
    if not rows:
        out.print("None.")


def _latest(client: "Connection", project: str, limit: int | None) -> list[Alert]:
    return client.rows("alerts", AlertPage, limit, project=project, order="newest")[::-1]


def _follow(client: "Connection", project: str, limit: int | None, as_json: bool) -> None:
    show = print_json if as_json else _print
    exists = any(s.project == project for s in client.call("GET", "projects", list[Summary]))
    past = _latest(client, project, limit) if exists else []
    for alert in past:
        show(alert)
    waiting = "" if exists else ", which has no labels yet"
    err.print(plain(f"Following project {project}{waiting}. Ctrl-C stops.", "dim"))
    for news in client.follow(project, past[-1].id if past else "start"):
        if isinstance(news, Alert):
            show(news)
        else:
            err.print(plain(f"Trying again: {news}", "dim"), soft_wrap=True)


def _print(alert: Alert) -> None:
    state = status_text(alert.state)
    state.align("left", len("resolved"))
    when = plain(moment(alert.time) or f"event {alert.event:,}", "dim")
    who = "" if alert.worker is None else f"{alert.worker}: "
    parts = [when, state, plain(f"{alert.kind:12}", "bold"), plain(who + alert.reason)]
    if alert.state == "firing" and (shown := examples(alert.evidence)):
        parts.append(plain(shown[-1], "dim"))
    out.print(Text("  ").join(parts), soft_wrap=True)


COMMANDS = (alerts,)
