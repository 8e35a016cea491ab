"""The crash matrix of any saga: each step, killed at each moment that matters.

@pytest.mark.parametrize("crash", crashes(DEFINITION), ids=str)
def test_it(rig, crash):
    with crash.strikes(rig):
        ...  # Start one saga.
    ...  # Wait for it to end, and judge by `rig.record`.
"""

from contextlib import contextmanager
from dataclasses import dataclass

from sagas.definitions import Action, Definition
from tests.chaos.traps import Blow, Moment
from tests.site import eventually

MOMENTS = ("before", "during", "after", "compensation")
# Past the lease, so the next worker finds the call unknown and not yet landed, and within the rig's
# settle window.
LANDS_AFTER = 7


def crashes(definition):
    return [
        Crash(definition, action, moment)
        for action, compensation in definition.steps
        for moment in MOMENTS
        if compensation or moment != "compensation"
    ]


@dataclass(frozen=True)
class Crash:
    definition: Definition
    action: Action
    moment: str

    def __str__(self):
        return f"{self.action.name}-{self.moment}"

    @property
    def compensation(self):
        """The one that is killed, if this crash strikes a compensation."""
        if self.moment == "compensation":
            return self.definition.compensation_for(self.action.name)
        return None

    @property
    def refused(self):
        """The action whose refusal brings that compensation about."""
        if not self.compensation:
            return None
        return self.definition.steps[-1][0] if self.definition.in_sequence else self.action

    @contextmanager
    def strikes(self, rig, provider="keyed", refusal=None):
        """Kills a whole worker over the saga that the block starts, and then starts another."""
        rig.calm()
        [host] = rig.run_hosts(1)
        if self.moment == "during":
            held = _fail(rig, self.action, provider, effect="done", lands_after=LANDS_AFTER)
            held.times, held.delay = 1, 600
            yield
            eventually(lambda: held.times == 0)
            host.kill()
        else:
            if self.compensation:
                _fail(rig, self.refused, provider, status=422, body=refusal or {})
                rig.set_trap(self.compensation.name, Moment.WRITE, Blow.KILL_HOST)
            else:
                rig.set_trap(self.action.name, Moment(self.moment), Blow.KILL_HOST)
            yield
            rig.await_trap()
            eventually(host.is_gone)
        assert host.supervisor.wait() == -9
        rig.run_hosts(1)
        rig.await_landings()


def _fail(rig, action, provider, **how):
    """A fault for the sandbox's end of an action: a service's path, or else a provider's send."""
    if not hasattr(action, "path"):
        return rig.fail(provider, call="send", **how)
    endpoints = rig.sandbox.endpoints.items()
    [service] = (name for name, each in endpoints if action.path in getattr(each, "calls", ()))
    return rig.fail(service, call=action.path, **how)
