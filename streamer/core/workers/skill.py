"""What is known of one worker in one view, since their last drift."""

from msgspec import Struct, field

from streamer.core.workers.habits import Habits

RECENT = 30  # judged labels kept for the diagnostics


class Skill(Struct, array_like=True, gc=False):
    """Plain numbers. The view's model says what `counts`, `table` and `reading` hold."""

    index: int
    worker: int
    view: int
    labels: int = 0
    right: float = 0.0  # soft counts, weighted by how sure each judgement is
    wrong: float = 0.0
    counts: list[float] = []
    frozen: list[float] = []  # the part of `counts` from votes that refits no longer cover
    table: list[list[float]] = []  # how the worker's labels are weighed
    counted: int = 0
    review_at: int = 2  # the value of `counted` at which `table` is rebuilt
    lean_at: int = 12  # and at which a bias is looked for
    edge_hint: float = 0.0  # what the worker's other views suggest, relative to the crowd
    lean_hint: float = 0.0
    reading: list[int] = []  # the class that the worker takes each class for, if not itself
    bias: str | None = None
    habits: Habits = field(default_factory=Habits)
    recent: list[tuple[int | float, int | float]] = []  # label and consensus, as the model's values
