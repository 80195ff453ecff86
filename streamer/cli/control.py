"""`streamer ban`, `unban`, `trust`, `untrust`, `retry`, `erase` and `delete-project`."""

from collections.abc import Callable
from typing import Annotated

import typer

from streamer.cli.remote import (
    LOCAL,
    AsJson,
    By,
    Message,
    ProjectOption,
    Reason,
    Token,
    Url,
    WorkerArgument,
    calling,
    choose,
    print_receipt,
    signer,
)
from streamer.core.api.events import Action
from streamer.core.api.fields import shown
from streamer.core.api.outputs import Summary, WorkerRecord
from streamer.web.replies import Receipt, Removal, WorkerDecision

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Unseen = Annotated[
    bool, typer.Option("--unseen", help="Allow a worker who has given no label yet.")
]


def _decision(action: Action, done: str, summary: str) -> Callable[..., None]:
    def command(
        name: WorkerArgument,
        reason: Reason,
        by: By = None,
        message: Message = "",
        unseen: Unseen = False,
        project: ProjectOption = None,
        as_json: AsJson = False,
        url: Url = LOCAL,
        token: Token = None,
    ) -> None:
        with calling(url, token) as client:
            whom = {"project": choose(client, project), "worker": name}
            if not unseen:  # or a slip of the keyboard would pass for a decision
                client.call("GET", "worker", WorkerRecord, **whom)
            ruling = WorkerDecision(action, reason, message, by=signer(by))
            receipt = client.call("POST", "overrides", Receipt, ruling, **whom)
        print_receipt(receipt, f"{name} is {done} in project {whom['project']}.", as_json)

    command.__name__, command.__doc__ = action, summary
    return command


def erase(
    name: WorkerArgument,
    project: ProjectOption = None,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
    unseen: Unseen = False,
) -> None:
    """Erase a worker's name, votes, record and alerts, for good."""
    with calling(url, token) as client:
        project = choose(client, project)
        whom, labels = {"project": project, "worker": name}, "any labels"
        if not unseen:
            labels = f"their {client.call('GET', 'worker', WorkerRecord, **whom).labels:,} labels"
        if not yes:
            question = f"Erase {shown(name)} and {labels} from {shown(project)}?"
            typer.confirm(question, abort=True, err=True)
        receipt = client.call("DELETE", "worker", Removal, **whom, unseen=unseen)
    print_receipt(
        receipt, f"{name} is erased from project {project}. {receipt.remains}".strip(), as_json
    )


def delete_project(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The project.")],
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = LOCAL,
    token: Token = None,
) -> None:
    """Delete a project and all its results, for good."""
    with calling(url, token) as client:
        labels = client.call("GET", "project", Summary, project=name).labels
        if not yes:
            typer.confirm(f"Delete {shown(name)} and its {labels:,} labels?", abort=True, err=True)
        receipt = client.call("DELETE", "project", Removal, project=name)
    print_receipt(receipt, f"Project {name} is deleted. {receipt.remains}".strip(), as_json)


COMMANDS = (
    _decision("ban", "banned", "Ban a worker and withdraw their votes."),
    _decision("unban", "unbanned", "Lift a ban, restore the votes and set the evidence aside."),
    _decision("trust", "trusted", "Lift any ban, and never ban this worker automatically."),
    _decision("untrust", "no longer trusted", "Judge this worker like any other again."),
    _decision("retry", "free to try again", "Let a worker who failed to qualify try again."),
    erase,
    delete_project,
)
