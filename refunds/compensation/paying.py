"""Starting payouts, and keeping statements in step with how they end."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Max, QuerySet

from refunds.compensation.chunks import one_of_many
from refunds.compensation.models import Payout, PayoutFile, Period, Statement
from refunds.compensation.payout import PAYOUT, Transfer, plan
from refunds.config import business
from sagas import clock, store
from sagas.models import Saga, Step
from sagas.states import Call, Outcome, State, Verdict

SAGAS_AT_ONCE = 200
# A file is made in one transaction, so that nobody can download half of it.
MAX_PAYOUTS_IN_FILE = 5000


def has_payout_service() -> bool:
    return "payouts" in business().services and not business().is_disabled("payouts")


def start_sagas(statements: QuerySet[Statement]) -> None:
    """Pays those that are payable. Call it outside a transaction."""
    after = 0
    while True:
        with one_of_many():
            now = clock.now()
            # Going by id, a payout that is refused meanwhile is not started a second time.
            payouts = _take(statements.filter(pk__gt=after), SAGAS_AT_ONCE, now)
            if not payouts:
                return
            started = store.start([plan(payout) for payout in payouts], now)
            for payout, (saga, _) in zip(payouts, started, strict=True):
                payout.saga = saga
            Payout.objects.bulk_create(payouts)
        after = payouts[-1].statement_id


def make_file(period: Period, statements: QuerySet[Statement], now: datetime) -> PayoutFile:
    file = period.payout_files.create(created_at=now)
    payouts = _take(statements, MAX_PAYOUTS_IN_FILE, now)
    for payout in payouts:
        payout.file = file
    Payout.objects.bulk_create(payouts)
    return file


def _take(statements: QuerySet[Statement], limit: int, now: datetime) -> list[Payout]:
    """Marks payable statements as being paid, and returns the next payout of each, unsaved."""
    payable = statements.filter(state__in=Statement.PAYABLE).select_related("period")
    taken = list(payable.order_by("pk").select_for_update(of=["self"])[:limit])
    ids = [statement.pk for statement in taken]
    Statement.objects.filter(pk__in=ids).update(state=Statement.State.PAYING)
    earlier = Payout.objects.filter(statement__in=ids)
    numbers = dict(earlier.values_list("statement").annotate(Max("number")))
    return [
        Payout(statement=statement, number=numbers.get(statement.pk, 0) + 1, started_at=now)
        for statement in taken
    ]


def note_paid(payout_ids: Collection[int], now: datetime) -> None:
    news = Payout.objects.filter(pk__in=payout_ids, paid_at=None, failed_at=None)
    Statement.objects.filter(pk__in=news.values("statement")).update(state=Statement.State.PAID)
    news.update(paid_at=now)


def note_failed(payout_ids: Collection[int], now: datetime) -> None:
    news = Payout.objects.filter(pk__in=payout_ids, failed_at=None)
    statements = Statement.objects.filter(pk__in=news.values("statement"))
    statements.update(state=Statement.State.OWED_AGAIN)
    news.update(failed_at=now)


def take_back(payout: Payout, now: datetime) -> None:
    """The bank refused or returned it. A saga then undoes its booking, as after any refusal."""
    if payout.saga is None:
        note_failed([payout.pk], now)
        return
    transfer = [payout.saga.steps.get(name=Transfer.name).pk]
    refusal = Outcome(Verdict.REFUSED, "returned by the bank")
    store.settle(store.lock(transfer)[0], Call.PERSON, refusal, now)
    # The engine would now ask a person about a success that failed, and two have just answered.
    store.amend(store.lock(transfer)[0], now)


def on_sagas_closed(sender: str, sagas: Sequence[Saga], now: datetime, **kwargs: Any) -> None:
    if sender != PAYOUT.kind:  # Django's own filter compares senders by identity.
        return
    payouts = dict(Payout.objects.filter(saga__in=sagas).values_list("saga", "pk"))
    done = Step.objects.filter(saga__in=sagas, name=Transfer.name, state=State.DONE)
    paid = {payouts[saga_id] for saga_id in done.values_list("saga", flat=True)}
    note_paid(paid, now)
    note_failed(set(payouts.values()) - paid, now)
