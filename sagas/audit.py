"""The engine's invariants. Each check yields a sentence for each breach."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from sagas.definitions import registry
from sagas.models import NEEDS_PERSON, OPEN_STEP, Saga, Step
from sagas.states import UNFINISHED


def forgotten_steps() -> Iterator[str]:
    sequences = [kind for kind, definition in registry.items() if definition.in_sequence]
    moving = Step.objects.filter(OPEN_STEP, Q(wake_at__isnull=False) | NEEDS_PERSON)
    waits_its_turn = Q(kind__in=sequences) & Exists(moving.filter(saga=OuterRef("saga")))
    steps = Step.objects.filter(state__in=UNFINISHED, wake_at=None, attention="")
    for subject, name in (
        steps.exclude(waits_its_turn).values_list("saga__subject", "name").iterator()
    ):
        yield f"{subject}: step {name} is open, with no wake-up and no reason for a person"


def misfiled_sagas() -> Iterator[str]:
    has_open_step = Exists(Step.objects.filter(OPEN_STEP, saga=OuterRef("pk")))
    for saga in Saga.objects.filter(has_open_step, closed_at__isnull=False).iterator():
        yield f"{saga.subject}: the saga is closed, yet a step is open"
    for saga in Saga.objects.open().filter(~has_open_step).iterator():
        yield f"{saga.subject}: the saga is open, yet no step is"
