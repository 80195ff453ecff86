"""`streamer carry`"""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from streamer.cli.remote import LOCAL, AsJson, Token, Url, calling, print_receipt
from streamer.cli.terminal import fail
from streamer.core.api.events import Prior
from streamer.core.api.fields import shown
from streamer.core.api.outputs import WorkerRecord
from streamer.web.replies import Receipt, WorkerPage
from streamer.web.wording import counted

_BATCH = 5_000


def carry(
    source: Annotated[str, typer.Argument(metavar="FROM", help="The project that knows them.")],
    target: Annotated[str, typer.Argument(metavar="TO", help="The project; it may be new.")],
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Start a project's workers from their records in another. No ban is carried over."""
    if source == target:
        fail("FROM and TO are the same project")
    with calling(url, token) as client:
        records = client.rows("workers", WorkerPage, None, project=source, order="name")
        priors = list(_priors(records, target))
        if not priors:
            fail(f"no worker in {shown(source)} has a label that gold or peers have judged")
        for start in range(0, len(priors), _BATCH):
            batch = priors[start : start + _BATCH]
            receipt = client.call("POST", "events", Receipt, batch, project=target, wait=True)
    done = f"Carried the records of {counted(len(priors), 'worker')} from {source} to {target}."
    print_receipt(Receipt(len(priors), receipt.applied), done, as_json)


def _priors(records: Iterable[WorkerRecord], project: str) -> Iterator[Prior]:
    for record in records:
        if record.scored:
            known = record.accuracy, record.scored, record.project
            yield Prior(record.worker, *known, project=project)


COMMANDS = (carry,)
