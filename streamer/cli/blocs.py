"""`streamer blocs`, `bloc` and `models`."""

from typing import Annotated

import typer
from rich.padding import Padding

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    By,
    Message,
    ProjectOption,
    Reason,
    Token,
    Url,
    calling,
    choose,
    print_json,
    print_receipt,
    signer,
)
from streamer.cli.terminal import out, plain, print_table
from streamer.core.api.blocs import Bloc, ModelReport
from streamer.core.api.fields import in_view
from streamer.web.replies import BlocAction, BlocDecision, Listing, Receipt
from streamer.web.wording import alpha, beside_a_person, counted, number, percent, with_interval


def blocs(
    project: ProjectOption = None, as_json: AsJson = False, url: Url = LOCAL, token: Token = None
) -> None:
    """List the groups of workers who err together, and so count as one source."""
    with calling(url, token) as client:
        rows: list[Bloc] = client.rows(
            "blocs", Listing[Bloc], None, project=choose(client, project)
        )
    if as_json:
        return print_json(rows)
    columns = "Bloc,Origin,>Members,>Labels,>Alike,>Differs,Finding"
    print_table(columns, map(_bloc_cells, rows))
    for row in rows:
        _explain(row.bloc, row.reason, f"Members: {', '.join(row.members)}")


def _bloc_cells(row: Bloc) -> tuple[object, ...]:
    sizes = number(len(row.members)), number(row.labels)
    return row.bloc, row.origin, *sizes, percent(row.alike), percent(row.differs), row.finding


def bloc(
    action: Annotated[BlocAction, typer.Argument(help="What to do with every member.")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="The bloc.")],
    reason: Reason,
    by: By = None,
    message: Message = "",
    project: ProjectOption = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Ban or trust a whole bloc, or undo that."""
    with calling(url, token) as client:
        decision = BlocDecision(action, reason, message, by=signer(by))
        project = choose(client, project)
        receipt = client.call(
            "POST", "blocs/overrides", Receipt, decision, project=project, bloc=name
        )
    done = {"ban": "Banned", "trust": "Trusted", "undo": "Put back"}[action]
    print_receipt(receipt, f"{done} {counted(receipt.accepted, 'member')} of {name}.", as_json)


def models(
    project: ProjectOption = None, as_json: AsJson = False, url: Url = LOCAL, token: Token = None
) -> None:
    """Show how far each model can be relied on, beside a typical person."""
    with calling(url, token) as client:
        project = choose(client, project)
        rows: list[ModelReport] = client.rows("models", Listing[ModelReport], None, project=project)
    if as_json:
        return print_json(rows)
    columns = "Model,View,>Labels,>Against people,>Agrees,>A person,Stands in"
    print_table(columns, map(_model_cells, rows))
    for row in rows:
        _explain(row.worker + in_view(row.view), row.reason)


def _model_cells(row: ModelReport) -> tuple[object, ...]:
    accuracy = with_interval(row) if row.correlation is None else f"r = {alpha(row.correlation)}"
    return row.worker, row.view, number(row.labels), accuracy, *beside_a_person(row), row.stand_in


def _explain(title: str, *paragraphs: str) -> None:
    out.print()
    out.print(plain(title, "bold"))
    for paragraph in paragraphs:
        out.print(Padding.indent(plain(paragraph), 2))


COMMANDS = (blocs, bloc, models)
