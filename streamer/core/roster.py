"""Add views, classes, cells, workers and skills to a project."""

from streamer.core.api.fields import BadEvent, shown
from streamer.core.api.limits import MAX_VIEWS
from streamer.core.api.policy import DEFAULT_METHOD, Policy
from streamer.core.kinds.codebook import Answer, Codebook
from streamer.core.state import State
from streamer.core.timeline import FloorTest, WorkerTimeline
from streamer.core.view import View, ViewFacts
from streamer.core.workers.skill import Skill
from streamer.core.workers.worker import Rows, Worker
from streamer.methods import find_method

_THIN = 64  # labels in a view, under which the worker's other views are consulted
_HINT_SHARE = 0.5


def codebook_for(policy: Policy, view: str) -> Codebook:
    """Return a view's empty codebook, or raise BadEvent if the method does not fit its scale."""
    if policy.method != DEFAULT_METHOD and not policy.teaches_overall(view):
        find_method(policy.method, policy.scale_of(view))
    return Codebook.of(policy.scale_of(view), policy.classes_of(view))


def read_answer(state: State, view_name: str, text: str) -> Answer:
    """Return what a label means in a view that may be new, or raise BadEvent. Nothing changes."""
    if view := state.view_named.get(view_name):
        return view.book.read(text)
    if len(state.views) >= MAX_VIEWS:
        raise BadEvent(f"view {shown(view_name)} would pass the limit of {MAX_VIEWS} views")
    return codebook_for(state.policy, view_name).read(text)


def view_for(state: State, name: str) -> View:
    """Return the view of that name, adding it if it is new."""
    if name not in state.view_named:
        facts = ViewFacts(name, codebook_for(state.policy, name))
        view = View(len(state.views), facts, state.policy, state.votes, state.skills)
        state.views.append(view)
        state.view_named[name] = view
    return state.view_named[name]


def add_cell(state: State, view: View, item: str) -> int:
    """Add an item to a view."""
    cells = state.cells
    cell = view.cells[item] = len(cells.items)
    cells.items.append(item)
    cells.view.append(view.index)
    cells.newest.append(-1)
    cells.labels.append(0)
    cells.value.append(0.0)
    cells.margin.append(0.0)
    cells.confidence.append(0)
    cells.stage.append(0)
    cells.timed.append(0)
    cells.log_seconds.append(0.0)
    cells.share.append(1.0)
    state.changed_cells.append(0)
    if len(state.views) > 1:
        siblings = [each.cells[item] for each in state.views if item in each.cells]
        for sibling in siblings:
            cells.share[sibling] = 1 / len(siblings)
    return cell


def add_worker(state: State, name: str) -> Worker:
    """Add a worker, whose record is published at the end of the event."""
    floor = state.policy.bans.accuracy_floor
    worker = Worker(len(state.workers), name, WorkerTimeline(state.crowd), Rows())
    worker.floor = FloorTest(floor) if floor else None
    state.workers.append(worker)
    state.worker_named[name] = worker
    state.statuses[worker.status] += 1
    state.touch(worker, publish=True)
    return worker


def add_skill(state: State, worker: Worker, view: View) -> Skill:
    """Start a worker's first era in a view, or a later one."""
    skill = Skill(len(state.skills), worker.index, view.index)
    state.skills.append(skill)
    worker.skills[view.index] = skill.index
    worker.eras.append(skill.index)
    review(state, view, [skill])
    return skill


def review(state: State, view: View, skills: list[Skill]) -> None:
    """Rebuild how some skills' labels are weighed, pooling views while a skill has few labels."""
    for skill in skills:
        skill.review_at = skill.counted + max(4, skill.counted // 2)
        present = state.workers[skill.worker].skills
        if len(present) > 1 and skill.labels < _THIN:
            others = [state.skills[index] for at, index in present.items() if at != view.index]
            known = [state.views[s.view].model.standing(s) for s in others[:4] if s.labels]
            if known:
                edges, leans = zip(*known, strict=True)
                skill.edge_hint = _HINT_SHARE * sum(edges) / len(known)
                skill.lean_hint = _HINT_SHARE * sum(leans) / len(known)
    if skills:
        view.model.review(skills)


def skills_in(state: State, view: View) -> list[Skill]:
    """Return every era of every worker in a view."""
    return [s for s in state.skills if s.view == view.index and state.workers[s.worker].name]
