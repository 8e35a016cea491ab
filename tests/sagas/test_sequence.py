"""A saga in sequence, made only of the engine's own parts."""

import pytest

from sagas import store
from sagas.definitions import LOCAL, Compensation, Definition, SagaPlan, StepPlan, registry
from sagas.models import Attempt, Saga
from sagas.states import Outcome, Verdict
from tests.world import HOUR


class Scripted(Compensation):
    moves_value = True

    def __init__(self, name, script):
        self.name, self.verdicts = name, iter(script.get(name, []))

    async def send(self, step, http):
        return Outcome(next(self.verdicts, Verdict.DONE))

    def plan(self, step, outcome):
        return StepPlan(self.name, LOCAL, self.name, {})


@pytest.mark.parametrize(
    ("script", "calls", "state"),
    [
        ({}, "a b c", "completed"),
        ({"b": ["not_done"]}, "a b b c", "completed"),
        ({"a": ["refused"]}, "a", "undone"),
        ({"c": ["refused"], "-b": ["unknown"]}, "a b c -b -b -a", "undone"),
        ({"c": ["refused"], "-b": ["refused"]}, "a b c -b", "running"),
        ({"c": ["unknown", "refused"]}, "a b c c", "running"),
    ],
    ids=str,
)
def test_a_refusal_undoes_finished_steps_last_first_and_an_unknown_one_nothing(
    world, monkeypatch, script, calls, state
):
    steps = [(Scripted(name, script), Scripted(f"-{name}", script)) for name in "abc"]
    monkeypatch.setitem(registry, "trip", Definition("trip", steps, in_sequence=True))
    store.start([SagaPlan("trip", "t", [StepPlan(n, LOCAL, n, {}) for n in "abc"])], world.now)
    world.run(HOUR)
    assert " ".join(Attempt.objects.order_by("pk").values_list("step__name", flat=True)) == calls
    assert Saga.objects.get().state == state
