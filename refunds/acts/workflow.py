"""Every human act goes through here: permission, staleness, a second person, and the record."""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from refunds.acts.base import Json, Operation, registry
from refunds.acts.models import Act
from refunds.acts.roles import APPROVE
from refunds.acts.second_person import objection
from sagas import clock
from sagas.store import NotAllowed


class Stale(NotAllowed):
    """The facts are no longer those that the person saw."""

    def __init__(self, seen: Json, current: Json) -> None:
        super().__init__(_("This has changed since you opened the page, so nothing was done."))
        self.changes = changes(seen, current)


def changes(seen: Json, current: Json) -> dict[str, tuple[Any, Any]]:
    return {name: (seen.get(name), now) for name, now in current.items() if seen.get(name) != now}


def submit(
    operation: Operation[Any],
    target: str,
    *,
    user: User,
    reason: str,
    params: Json,
    seen: Json,
    token: UUID,
) -> Act:
    """Performs the act, or files it for approval. The same `token` again returns the same act."""
    if not user.has_perm(operation.permission):
        raise PermissionDenied
    if not reason.strip():
        raise NotAllowed(_("Give a reason."))
    try:
        with transaction.atomic():
            locked, now = operation.lock(target), clock.now()
            if repeat := Act.objects.filter(token=token).first():
                return repeat
            if (facts := operation.facts(locked)) != seen:
                raise Stale(seen, facts)
            operation.check(locked, params, now)
            waits = operation.needs_approval(locked, params)
            if waits:
                _make_way(operation, target, facts)
                operation.while_it_waits(locked, now)
            subject, saga_id = operation.subject(locked)
            return Act.objects.create(
                operation=operation.name,
                target=target,
                subject=subject,
                saga_id=saga_id,
                params=params,
                facts=facts,
                result={} if waits else operation.perform(locked, params, now) or {},
                token=token,
                state=Act.State.WAITING if waits else Act.State.DONE,
                reason=reason,
                actor=user,
                requested_at=now,
                decided_at=None if waits else now,
            )
    except IntegrityError:
        # Where the target has no row to lock, the second click learns of the first only here.
        if repeat := Act.objects.filter(token=token).first():
            return repeat
        raise


def _make_way(operation: Operation[Any], target: str, facts: Json) -> None:
    """Voids an earlier request for the same thing if it is out of date, and defers to it if not."""
    waiting = Act.objects.filter(operation=operation.name, target=target, state=Act.State.WAITING)
    if earlier := waiting.first():
        if earlier.facts == facts:
            raise NotAllowed(_("The same request is already waiting for approval."))
        waiting.update(
            state=Act.State.VOID,
            decided_at=clock.now(),
            result={"changes": changes(earlier.facts, facts)},
        )


@transaction.atomic
def decide(act_id: int, *, user: User, approve: bool, note: str = "") -> Act:
    """Approves or rejects a waiting act. If the facts have changed, it comes back void."""
    act = Act.objects.get(pk=act_id)
    if not user.has_perm(APPROVE):
        raise PermissionDenied
    if why_not := objection(act.actor, user):
        raise NotAllowed(why_not)
    operation = registry[act.operation]
    locked, now = operation.lock(act.target), clock.now()
    act = Act.objects.select_for_update().get(pk=act_id)
    if act.state != Act.State.WAITING:
        raise NotAllowed(_("This request has already been decided."))

    if not approve:
        act.state = Act.State.REJECTED
    elif (facts := operation.facts(locked)) != act.facts:
        act.state, act.result = Act.State.VOID, {"changes": changes(act.facts, facts)}
    else:
        operation.check(locked, act.params, now)
        act.state, act.result = Act.State.DONE, operation.perform(locked, act.params, now) or {}
    act.approver, act.decision_note, act.decided_at = user, note, now
    act.save()
    return act


def take_back(act_id: int, *, user: User) -> None:
    """Ends the user's own waiting request, so that they can correct it."""
    own = Act.objects.filter(pk=act_id, actor=user)
    if not own.exists():
        raise PermissionDenied
    waiting = own.filter(state=Act.State.WAITING)
    if not waiting.update(state=Act.State.TAKEN_BACK, decided_at=clock.now()):
        raise NotAllowed(_("This request has already been decided."))
