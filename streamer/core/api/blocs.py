"""Workers who are not independent: blocs that err together, and models that label beside people."""

from typing import Literal

from msgspec import Struct

Origin = Literal["found", "declared"]
Finding = Literal["unknown", "poor", "sound"]  # what gold and rulings say of a bloc
StandIn = Literal["yes", "no", "unknown"]


class BlocExample(Struct, frozen=True, gc=False):
    """An item on which a bloc and the other workers differ."""

    item: str
    view: str
    bloc_label: str
    others_label: str


class Bloc(Struct, frozen=True, kw_only=True):
    """Workers who count as one source. It is a finding, not a charge: they may be right."""

    project: str
    bloc: str  # its name, as in WorkerRecord.bloc
    origin: Origin
    members: tuple[str, ...]
    labels: int
    alike: float | None  # how often two members give the same label; None if they share no item
    differs: float | None  # how often its answer is not the others', on items that both labelled
    finding: Finding
    known_for: int  # items that divide them, where gold or a ruling bears the bloc out
    known_against: int  # and where it bears the others out
    examples: tuple[BlocExample, ...]
    reason: str  # all of this as sentences


class Copier(Struct, frozen=True, gc=False):
    """A person who repeats a model's mistakes far more often than other people do."""

    worker: str
    mistakes: int  # of the model's, on items that this person labelled
    matched: int
    usual: float  # the share that other people match


class ModelReport(Struct, frozen=True, kw_only=True):
    """One model or prompt in one view, measured against people, gold and rulings alone."""

    project: str
    worker: str
    group: str | None
    view: str
    labels: int
    compared: int  # items with a known answer, or with an answer from people
    accuracy: float | None  # its agreement with those answers; the interval is 95%
    accuracy_low: float
    accuracy_high: float
    confusion: dict[str, dict[str, int]]  # that answer, then the model's label
    paired: int  # items with two people or more, where each person is left out in turn
    model_agreement: float | None  # with the remaining people, on those items
    person_agreement: float | None  # the same for the person who was left out
    people_tested: int
    people_matched: int  # those whom it is shown to be about as good as
    stand_in: StandIn
    copiers: tuple[Copier, ...]
    constant: str | None = None  # the best answer that ignores the item
    constant_accuracy: float | None = None
    # On ordered scales, against the people's mean and in the labels' own units:
    correlation: float | None = None
    offset: float | None = None  # how much higher it grades
    distance: float | None = None  # the root mean square gap, once its offset is taken off
    constant_distance: float | None = None
    # On pairs:
    left_lean: float | None = None  # its share of votes for the left, less the people's
    both_orders: int = 0  # pairs that it answered both ways round
    order_consistency: float | None = None  # the share of those with the same answer
    labels_saved: float | None = None  # the share of people's labels, for a mean as precise
    reason: str  # all of this as sentences
