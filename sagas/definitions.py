"""How an application describes its sagas."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from sagas.config import engine
from sagas.decisions import Guarantees, Rules
from sagas.http import Http
from sagas.models import Step
from sagas.states import Call, NeedsPerson, Outcome, Reason, Verdict

# The service of steps that only write to our own database.
LOCAL = "local"


@dataclass(slots=True)
class StepPlan:
    name: str
    service: str
    key: str
    body: dict[str, Any]
    skipped: bool = False
    # Starts parked, with this reason for a person.
    attention: str = ""
    overdue_after: float | None = None
    # Which key to begin with, where a withdrawn step has used up the earlier ones.
    key_serial: int = 0


@dataclass(slots=True)
class SagaPlan:
    kind: str
    subject: str
    steps: list[StepPlan]


@dataclass(slots=True)
class Report:
    """An outcome on its way into the store."""

    step: Step
    call: Call
    outcome: Outcome
    started_at: datetime
    # The call's place among the service's calls. None if it says nothing of the service's health.
    number: int | None = None
    probe: bool = False


class Action:
    """One thing that a saga does. Stateless: a single instance serves all steps of its name."""

    name: ClassVar[str]
    # True where doing it and also compensating for it would give something away twice.
    moves_value: ClassVar[bool] = False

    def guarantees(self, step: Step) -> Guarantees:
        """What the step's service promises. Raises `NeedsPerson` if it cannot be called at all."""
        return Guarantees(engine().retry.give_up_after if self.moves_value else math.inf)

    # These two run on the worker's event loop, outside any transaction, and touch no table.

    async def send(self, step: Step, http: Http) -> Outcome:
        """Does the thing. The default suits a `LOCAL` step, whose whole effect is in `apply`."""
        return Outcome(Verdict.DONE)

    async def look(self, step: Step, http: Http) -> Outcome:
        """Asks whether it was done. Needed only where `guarantees` offers a lookup."""
        raise NotImplementedError

    # These two run in the transaction that records a batch, with its sagas and steps locked.

    def interpret(self, reports: Sequence[Report], now: datetime) -> None:
        """May replace each report's outcome, in the light of what the database knows."""

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        """Writes the application's own records. Each step already has its new state."""


class Compensation(Action):
    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan | None:
        """The step that makes up for `step`, or None if a person must decide.

        `outcome` is the refusal in a forward saga, and None when a finished step is undone.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Definition:
    """A kind of saga: each action beside its compensation.

    By default it only goes forward: the steps run side by side, and a refused one is made up for
    by its own compensation. `in_sequence`, they run one after another, and a refusal undoes the
    finished ones, last first.
    """

    kind: str
    steps: Sequence[tuple[Action, Compensation | None]]
    in_sequence: bool = False
    actions: dict[str, Action] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.actions.update({each.name: each for pair in self.steps for each in pair if each})

    def compensation_for(self, name: str) -> Compensation | None:
        return next((undo for action, undo in self.steps if action.name == name), None)


registry: dict[str, Definition] = {}


def register(definition: Definition) -> Definition:
    registry[definition.kind] = definition
    return definition


def action_of(step: Step) -> Action:
    try:
        return registry[step.kind].actions[step.name]
    except KeyError:
        raise NeedsPerson(Reason.BUG, "this version has no such step") from None


def rules_of(step: Step) -> Rules:
    action, config = action_of(step), engine()
    timeout = config.limits(step.service).timeout
    return Rules(config.retry, action.guarantees(step), timeout, action.moves_value)


def rules_without_calls(step: Step) -> Rules:
    """For recording what is known of a step that `rules_of` turns down."""
    try:
        moves_value = action_of(step).moves_value
    except NeedsPerson:
        moves_value = True
    return Rules(engine().retry, Guarantees(0), 0, moves_value)
