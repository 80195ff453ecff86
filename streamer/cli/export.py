"""`streamer export`."""

import sys
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated, Any

import typer

from streamer.cli.items import Status
from streamer.cli.remote import (
    LOCAL,
    ProjectOption,
    Since,
    TeamOption,
    Token,
    Until,
    Url,
    calling,
    choose,
)
from streamer.cli.terminal import fail, out, plain
from streamer.formats.by_ending import TABLE_FORMATS, format_of, save
from streamer.formats.reading import BadFile
from streamer.formats.sheets import SHEETS

_WHAT = "What to export, instead of the consensus"


def _instead(flag: str, text: str) -> Any:
    return typer.Option(flag, help=text, rich_help_panel=_WHAT)


def export(
    project: ProjectOption = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Not standard output. A table may be .csv, .tsv, .jsonl, .json or .parquet, "
            "and .gz compresses.",
        ),
    ] = None,
    status: Status = None,
    since: Since = None,
    until: Until = None,
    team: TeamOption = None,
    excel: Annotated[
        bool, typer.Option("--excel", help="Mark a CSV file so that Excel keeps its accents.")
    ] = False,
    workers: Annotated[bool, _instead("--workers", "The workers' records.")] = False,
    overall: Annotated[bool, _instead("--overall", "Each item's overall grade.")] = False,
    votes: Annotated[bool, _instead("--votes", "Every vote, beside the consensus.")] = False,
    soft: Annotated[bool, _instead("--soft-labels", "Each class's chance on each item.")] = False,
    pay: Annotated[bool, _instead("--pay", "Labels given, counted and agreeing.")] = False,
    teams: Annotated[bool, _instead("--teams", "Each team's labels and accuracy.")] = False,
    work: Annotated[bool, _instead("--work", "The same for each worker.")] = False,
    relabel: Annotated[bool, _instead("--relabel", "What a new guideline has outdated.")] = False,
    review: Annotated[bool, _instead("--review", "The review queue, to fill in.")] = False,
    audit: Annotated[bool, _instead("--audit", "The audit's sample, to fill in.")] = False,
    blocs: Annotated[bool, _instead("--blocs", "The groups that count as one source.")] = False,
    models: Annotated[bool, _instead("--models", "Each model, beside people.")] = False,
    ranking: Annotated[bool, _instead("--ranking", "Systems, best first.")] = False,
    preferences: Annotated[bool, _instead("--preferences", "Chosen and rejected.")] = False,
    coco: Annotated[bool, _instead("--coco", "Boxes, as COCO.")] = False,
    label_studio: Annotated[
        bool, _instead("--label-studio", "Tasks to import; to an .xml file, their interface.")
    ] = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Write the consensus as CSV, or another of a project's results."""
    asked = {
        "consensus.csv": status,
        "work.csv" if since or until or team else "workers.csv": workers,
        "teams.csv": teams,
        "relabel.csv": relabel,
        "overall.csv": overall,
        "votes.csv": votes,
        "soft_labels.csv": soft,
        "pay.csv": pay,
        "review.csv": review,
        "audit.csv": audit,
        "blocs.csv": blocs,
        "models.csv": models,
        "ranking.csv": ranking,
        "preferences.jsonl": preferences,
        "coco.json": coco,
        "label-studio.json": label_studio,
    }
    names = [name for name, given in asked.items() if given] + ["work.csv"] * work
    names = names or ["consensus.csv"]
    if len(names) > 1:
        fail(
            "give only one of --status, --workers, --votes and the other choices of what to export"
        )
    name, _, usual = names[0].partition(".")
    others = TABLE_FORMATS if name in SHEETS else ("xml",) if label_studio else ()
    try:
        kind = format_of(file, tuple(dict.fromkeys((usual, *others)))) if file else usual
    except BadFile as error:
        fail(error)
    if excel and kind != "csv":
        fail("--excel is for CSV files")
    sheet = None if kind == usual else SHEETS.get(name)
    query: dict[str, Any] = {"name": name} if sheet else {"excel": excel or None}
    query |= {"since": since, "until": until, "team": team}
    path = "table.jsonl" if sheet else f"{name}.{kind}"
    with (
        calling(url, token) as client,
        client.open(
            "GET", path, project=choose(client, project), status=status, **query
        ) as response,
    ):
        if file:
            try:
                with TemporaryFile() as whole:  # the file stays as it was unless all arrives
                    whole.writelines(response.iter_bytes())
                    whole.seek(0)
                    save(whole, file, sheet, kind, excel=excel)
            except OSError as error:
                fail(f"cannot write {file}: {error.strerror or error}")
        elif sys.stdout.isatty():
            for line in response.iter_lines():
                out.print(plain(line), soft_wrap=True)
        else:
            for chunk in response.iter_bytes():
                sys.stdout.buffer.write(chunk)


COMMANDS = (export,)
