"""The pages of what is believed. Any change to them needs a new MODEL, and nothing more."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct, msgpack

from streamer.core.dispatch.consensus import Progress
from streamer.core.evidence.evidence import GoldRecord
from streamer.core.fit.sources import Named
from streamer.core.fit.view import Findings, View
from streamer.core.kinds.registry import KINDS
from streamer.core.kinds.skill import Skill
from streamer.core.ledger.ledger import Ledger
from streamer.core.ledger.table import Table
from streamer.core.parts import Parts
from streamer.core.snapshot.pages import (
    LONG,
    SHORT,
    Pages,
    encode,
    list_pages,
    read_list,
    read_table,
    table_pages,
)
from streamer.core.steps.in_force import index_truth

Columns = dict[str, bytes]

_LONG_LISTS = {"texts": str, "sets": bytes}  # a codebook's distinct answers may be millions
_TEXTS = 4_096  # in a page


class _Head(Struct):
    refits: int
    sources: Named
    progress: list[Progress]
    rows: list[Columns]


class _View(Struct):
    findings: Findings
    row: Columns
    members: Columns
    model: Any


def dump(parts: Parts) -> Pages:
    """Yield the pages."""
    beliefs, evidence, rows = parts.beliefs, parts.evidence, [row.dump() for row in parts.rows]
    head = _Head(beliefs.refits, beliefs.sources.named, parts.consensus.progress, rows)
    yield "derived/head", encode(head)
    for view in beliefs.views:
        members = view.members.dump(0, len(parts.ledger.workers))
        stored = _View(view.findings, view.row.dump(), members, view.model.state())
        yield f"derived/view/{view.index}", encode(stored)
        book: Any = view.book
        for name in sorted(_LONG_LISTS.keys() & book.__struct_fields__):
            yield from list_pages(f"derived/{name}/{view.index}", getattr(book, name), _TEXTS)
            book = msgspec.structs.replace(book, **{name: []})
        yield f"derived/book/{view.index}", encode(book)
    for name, table, count, size in _tables(parts):
        yield from table_pages(name, table, count, size)
    yield from parts.learner.pages()
    yield from list_pages("derived/skills", beliefs.skills, SHORT)
    yield from list_pages("derived/objects", [*parts.consensus.by_object.items()], _TEXTS)
    yield from list_pages("derived/gold", evidence.gold, SHORT)


def load(ledger: Ledger, pages: Mapping[str, bytes]) -> Parts:
    """Return the parts of a project with this ledger."""
    parts, head = Parts(ledger), msgpack.decode(pages["derived/head"], type=_Head)
    beliefs, evidence = parts.beliefs, parts.evidence
    beliefs.refits = head.refits
    beliefs.sources.named, parts.consensus.progress = head.sources, head.progress
    for row, columns in zip(parts.rows, head.rows, strict=True):
        row.load(columns)
    beliefs.views = [_view(ledger, pages, index) for index in range(len(ledger.views))]
    beliefs.skills = read_list(pages, "derived/skills", Skill)
    beliefs.eras = [[] for _ in ledger.workers]
    for skill in beliefs.skills:
        view = beliefs.views[skill.view]
        view.skills.append(skill)
        beliefs.eras[skill.worker].append(skill)
    evidence.gold = read_list(pages, "derived/gold", GoldRecord)
    parts.reserve()
    for name, table, count, _ in _tables(parts):
        read_table(pages, name, table, count)
    parts.consensus.by_object = dict(read_list(pages, "derived/objects", tuple[int, bytes]))
    parts.learner.load(pages)
    parts.consensus.recount()
    for cell, _ in ledger.known_answers():
        index_truth(parts, cell)
    return parts


def _view(ledger: Ledger, pages: Mapping[str, bytes], index: int) -> View:
    name, stored = ledger.views[index], msgpack.decode(pages[f"derived/view/{index}"], type=_View)
    book = msgpack.decode(
        pages[f"derived/book/{index}"], type=KINDS[ledger.policy.scale_of(name)].book
    )
    for field, kind in _LONG_LISTS.items():
        if hasattr(book, field):
            setattr(book, field, read_list(pages, f"derived/{field}/{index}", kind))
    view = View(index, name, book)
    view.findings = stored.findings
    view.build_model(ledger.policy, stored.model)
    view.row.load(stored.row)
    view.members.reserve(len(ledger.workers))
    view.members.load(stored.members)
    return view


def _tables(parts: Parts) -> Iterator[tuple[str, Table, int, int]]:
    """Yield each derived table with its name, its rows in use, and the rows in a page."""
    ledger, beliefs = parts.ledger, parts.beliefs
    groups: list[tuple[list[Table], int, int]] = [
        (parts.by_vote, ledger.tally.votes, LONG),
        (parts.by_cell, len(ledger.items), LONG),
        (parts.by_worker, len(ledger.workers), SHORT),
        ([beliefs.scores], len(beliefs.skills), LONG),
        ([beliefs.sources.strengths], beliefs.sources.named.count, LONG),
    ]
    for tables, count, size in groups:
        for table in tables:
            yield f"derived/{type(table).__name__.lower()}", table, count, size
