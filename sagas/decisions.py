"""The state machine, and with it the rules for acting exactly once. Pure: no table, no clock.

`next_call` says what a due step may do. `decide` says where an outcome leaves it.
"""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

from sagas.config import Retry
from sagas.states import FAILURES, NO_EFFECT, Call, Outcome, Reason, State, Verdict

# A lookup may page for this many timeouts.
LOOKUP_TIMEOUTS = 3
# How long a finished lookup may wait for its send. After a longer pause we look again.
LOOKUP_SHELF_LIFE = 30


class Guarantees(NamedTuple):
    """What the other system promises about one step. Times are seconds."""

    # For how long after its first use a key makes a repeat harmless; 0 without keys.
    key_protects_for: float
    lookup: bool = False
    # The longest a call can take to land and show in a lookup; None when nobody knows.
    settle_window: float | None = None
    poll_every: float = 60
    # Ages at which a success is looked up again, in case it has turned into a failure.
    recheck_after: tuple[float, ...] = ()


class Rules(NamedTuple):
    retry: Retry
    guarantees: Guarantees
    timeout: float
    # Doing it and also compensating for it would give something away twice.
    moves_value: bool


class Progress(NamedTuple):
    """The columns of a step that change. `sagas.models.Step` explains each."""

    budget_from: datetime
    state: str = State.PENDING
    attention: str = ""
    wake_at: datetime | None = None
    attempts: int = 0
    attempts_spent: int = 0
    idle_looks: int = 0
    key_serial: int = 0
    key_spent: bool = False
    key_used_at: datetime | None = None
    sent_at: datetime | None = None
    doubted_at: datetime | None = None
    looked_at: datetime | None = None
    failed_at: datetime | None = None
    finished_at: datetime | None = None
    last_error: str = ""

    @property
    def wants_sending(self) -> bool:
        return self.state in (State.PENDING, State.UNKNOWN) and self.attention in (
            "",
            Reason.BLOCKED,
        )


def next_call(step: Progress, rules: Rules, now: datetime) -> tuple[Call | None, Progress]:
    """The call that a due step makes, and what must be committed before it starts."""
    step = _park_if_barred(step, rules, now)
    if step.wants_sending and not _must_look(step, rules, now):
        if step.key_spent:
            step = step._replace(key_serial=step.key_serial + 1, key_spent=False, key_used_at=None)
        return Call.SEND, step._replace(sent_at=now, key_used_at=step.key_used_at or now)
    if rules.guarantees.lookup:
        return Call.LOOK, step
    if step.state == State.ACCEPTED:
        step = step._replace(attention=step.attention or Reason.UNCONFIRMED)
    return None, step._replace(wake_at=None)


def decide(
    step: Progress,
    call: Call,
    outcome: Outcome,
    rules: Rules,
    started_at: datetime,
    now: datetime,
    probe: bool = False,
) -> Progress:
    """Where `outcome`, of a call begun at `started_at`, leaves the step."""
    verdict = outcome.verdict
    if call == Call.SEND:
        is_free = probe or verdict == Verdict.DEFERRED
        step = step._replace(
            attempts=step.attempts + 1,
            attempts_spent=step.attempts_spent + (not is_free),
            attention="",
        )
    if verdict in FAILURES:
        step = step._replace(failed_at=started_at)
    if outcome.error or outcome.key_spent:
        step = step._replace(
            last_error=outcome.error, key_spent=step.key_spent or outcome.key_spent
        )

    if verdict == Verdict.DONE:
        step = _succeed(step, outcome, rules, now)
    elif verdict == Verdict.ACCEPTED and step.state != State.DONE:
        step = _await_confirmation(step, outcome, rules, now)
    elif verdict == Verdict.REFUSED:
        step = _take_refusal(step, call, outcome, rules, now)
    elif call == Call.SEND:
        step = _retry_send(step, outcome, rules, now)
    else:
        step = _keep_looking(step, outcome, rules, started_at, now)
    return _park_if_barred(step, rules, now)


def resumed(step: Progress, now: datetime) -> Progress:
    """Due now, with fresh attempts. It is safe for any step: `next_call` still guards the send."""
    return step._replace(attention="", attempts_spent=0, idle_looks=0, looked_at=None, wake_at=now)


# What each kind of outcome does


def _succeed(step: Progress, outcome: Outcome, rules: Rules, now: datetime) -> Progress:
    if step.state != State.DONE:
        step = step._replace(state=State.DONE, finished_at=now, last_error=outcome.error)
    return step._replace(attention=outcome.attention, wake_at=_next_recheck(step, rules, now))


def _await_confirmation(step: Progress, outcome: Outcome, rules: Rules, now: datetime) -> Progress:
    can = rules.guarantees
    wait = can.poll_every if can.lookup else rules.retry.escalate_after
    return step._replace(
        state=State.ACCEPTED, attention=outcome.attention, wake_at=_later(now, wait)
    )


def _take_refusal(
    step: Progress, call: Call, outcome: Outcome, rules: Rules, now: datetime
) -> Progress:
    if step.state == State.UNKNOWN and rules.moves_value and call != Call.PERSON:
        # It says nothing of the earlier call, which may be the very reason for the refusal.
        wake_at = now if call == Call.SEND else _later(now, rules.retry.max_delay)
        return _park(step._replace(wake_at=wake_at), Reason.REFUSED_AFTER_UNKNOWN, rules)
    if call == Call.LOOK and step.state in NO_EFFECT and not step.wants_sending:
        return step._replace(key_spent=True, wake_at=None)  # No news, so its reason stands.
    return step._replace(
        state=State.FAILED,
        attention=Reason.REVERSED if step.state == State.DONE else outcome.attention,
        key_spent=True,
        wake_at=None,
        finished_at=now,
    )


def _retry_send(step: Progress, outcome: Outcome, rules: Rules, now: datetime) -> Progress:
    wait = _wait_after(outcome, step.attempts_spent, rules.retry)
    step = step._replace(wake_at=_later(now, wait), attention=outcome.attention)
    if outcome.verdict == Verdict.UNKNOWN:
        if step.state == State.UNKNOWN:
            # A service can replay a stored error although it acted, so look before the next one.
            step = step._replace(looked_at=None)
        step = step._replace(state=State.UNKNOWN, doubted_at=step.sent_at)
    if outcome.verdict == Verdict.BROKEN or outcome.attention not in ("", Reason.BLOCKED):
        return _park(step, outcome.attention or Reason.SETUP, rules)
    return step


def _keep_looking(
    step: Progress, outcome: Outcome, rules: Rules, started_at: datetime, now: datetime
) -> Progress:
    """A lookup failed, or found nothing of ours."""
    failed = outcome.verdict in FAILURES
    if step.state == State.DONE and (not failed or step.idle_looks >= rules.retry.max_attempts):
        return step._replace(wake_at=_next_recheck(step, rules, now), idle_looks=0)
    if step.state == State.ACCEPTED and not failed:
        return step._replace(wake_at=_later(now, rules.guarantees.poll_every))

    wait = _wait_after(outcome, step.idle_looks + 1, rules.retry)
    waiting = step._replace(idle_looks=step.idle_looks + 1, wake_at=_later(now, wait))
    if step.state == State.DONE:
        return waiting
    if not step.wants_sending:
        return _park(waiting, step.attention, rules)
    if outcome.attention:
        return _park(waiting, outcome.attention, rules)
    if outcome.verdict != Verdict.ABSENT:
        return waiting._replace(looked_at=None) if outcome.verdict == Verdict.DEFERRED else waiting

    settled = settled_at(step, rules)
    if _unprotected(step, rules, now) and settled and started_at < settled:
        return waiting._replace(wake_at=min(_later(now, wait), settled))
    # The old wake-up keeps its place at the head of the queue, so the send follows at once.
    return step._replace(looked_at=started_at, idle_looks=0)


# When a send is allowed


def _unprotected(step: Progress, rules: Rules, now: datetime) -> bool:
    """An earlier call may have landed, and no key would stop the next from landing too."""
    return step.state == State.UNKNOWN and not _key_is_live(step, rules, now)


def _key_is_live(step: Progress, rules: Rules, now: datetime) -> bool:
    age = _age(step.key_used_at or now, now)  # Negative if the clock has been set back.
    return not step.key_spent and 0 <= age < rules.guarantees.key_protects_for


def settled_at(step: Progress, rules: Rules) -> datetime | None:
    """From when on a lookup would show the last unknown send, had it landed."""
    window = rules.guarantees.settle_window
    if step.doubted_at is None or window is None:
        return None
    return _later(step.doubted_at, rules.timeout + window)


def _must_look(step: Progress, rules: Rules, now: datetime) -> bool:
    if not rules.guarantees.lookup:
        return False
    if step.looked_at is None:
        return True
    age = _age(step.looked_at, now)
    if step.sent_at and step.looked_at <= step.sent_at:
        return not _key_is_live(step, rules, now) or age >= rules.retry.escalate_after
    if _unprotected(step, rules, now):
        settled = settled_at(step, rules)
        if settled is None or step.looked_at < settled:
            return True
    return age > LOOKUP_TIMEOUTS * rules.timeout + LOOKUP_SHELF_LIFE


def _park_if_barred(step: Progress, rules: Rules, now: datetime) -> Progress:
    """Hands the step to a person once no automatic send can follow."""
    if not step.wants_sending:
        return step
    if _unprotected(step, rules, now):
        looked_in_vain = step.looked_at and step.sent_at and step.looked_at > step.sent_at
        if not rules.guarantees.lookup or (looked_in_vain and not settled_at(step, rules)):
            return _park(
                step._replace(wake_at=_later(now, rules.retry.first_delay)), Reason.UNKNOWN, rules
            )
    if step.attempts_spent >= rules.retry.max_attempts:
        return _park(step, Reason.OUT_OF_ATTEMPTS, rules)
    if _age(step.budget_from, now) >= rules.retry.give_up_after:
        return _park(step, Reason.OUT_OF_TIME, rules)
    return step


def _park(step: Progress, reason: str, rules: Rules) -> Progress:
    """Stops sends. Lookups go on while they could still settle the matter."""
    keeps_looking = rules.guarantees.lookup and step.state in (State.UNKNOWN, State.ACCEPTED)
    return step._replace(attention=reason, wake_at=step.wake_at if keeps_looking else None)


def _wait_after(outcome: Outcome, failures: int, retry: Retry) -> float:
    if outcome.retry_now:
        return 0
    doubled = retry.first_delay * 2.0 ** min(max(failures - 1, 0), 60)
    return max(min(doubled, retry.max_delay) * random.uniform(0.75, 1), outcome.retry_after)


def _next_recheck(step: Progress, rules: Rules, now: datetime) -> datetime | None:
    if not (rules.guarantees.lookup and step.finished_at):
        return None
    times = (_later(step.finished_at, age) for age in rules.guarantees.recheck_after)
    return min((time for time in times if time > now), default=None)


def _later(moment: datetime, seconds: float) -> datetime:
    return moment + timedelta(seconds=seconds)


def _age(moment: datetime, now: datetime) -> float:
    return (now - moment).total_seconds()
