"""Writing what the policy says is owed. Callers hold the lock on each saga.

Each function brings a payee's entries up to their due, so a repeat adds nothing and a corrected
stage adds only the difference.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Max, QuerySet, Sum

from refunds.compensation.models import Accrual, Payee
from refunds.compensation.policy import Policy
from refunds.models import Cancellation
from refunds.money import percent_of

COLUMNS = {
    Payee.RESTAURANT: ("restaurant_id", "food_total"),
    Payee.COURIER: ("courier_id", "courier_fee"),
}


def accrue_restaurants(stages: Mapping[int, str], now: datetime) -> None:
    """`stages` gives the kitchen's confirmed stage, by saga id."""
    sagas_by_stage = defaultdict(list)
    for saga_id, stage in stages.items():
        sagas_by_stage[stage].append(saga_id)
    for stage, saga_ids in sagas_by_stage.items():
        Cancellation.objects.filter(saga__in=saga_ids).update(stage=stage)
    _accrue(Payee.RESTAURANT, stages, now)


def accrue_couriers(saga_ids: Collection[int], now: datetime) -> None:
    _accrue(Payee.COURIER, dict.fromkeys(saga_ids, ""), now)


def reverse_all(cancellation: Cancellation, now: datetime) -> None:
    """Brings every payee's total for a withdrawn cancellation back to zero."""
    for payee in Payee:
        Account(cancellation, payee).reverse(now)


@dataclass(frozen=True)
class Account:
    """One payee's entries for one cancellation."""

    cancellation: Cancellation
    payee: Payee

    @property
    def payee_id(self) -> str:
        return str(getattr(self.cancellation, COLUMNS[self.payee][0]))

    @property
    def base(self) -> int:
        return int(getattr(self.cancellation, COLUMNS[self.payee][1]))

    @property
    def currency(self) -> str:
        return str(self.cancellation.request["currency"])

    @property
    def entries(self) -> QuerySet[Accrual]:
        return self.cancellation.accruals.filter(payee=self.payee).order_by("number")

    @property
    def total(self) -> int:
        return sum(self.entries.values_list("amount", flat=True))

    def add(self, kind: Accrual.Kind, amount: int, now: datetime) -> Accrual:
        """An entry that no rule made."""
        return self.cancellation.accruals.create(
            payee=self.payee,
            payee_id=self.payee_id,
            number=self.entries.count() + 1,
            kind=kind,
            amount=amount,
            currency=self.currency,
            recorded_at=now,
            stage=self.cancellation.stage if self.payee == Payee.RESTAURANT else "",
            cause=self.cancellation.cause,
            base=self.base,
        )

    def reverse(self, now: datetime) -> Accrual | None:
        total = self.total
        return self.add(Accrual.Kind.REVERSAL, -total, now) if total else None


def _accrue(payee: Payee, stages: Mapping[int, str], now: datetime) -> None:
    if not stages:
        return
    orders = list(
        Cancellation.objects.filter(saga__in=stages).values_list(
            "pk", "saga", "cause", "cancelled_at", "order__currency", *COLUMNS[payee]
        )
    )
    policy = Policy(payee, {payee_id for *_, payee_id, _ in orders})
    entries = Accrual.objects.filter(cancellation__in=[pk for pk, *_ in orders], payee=payee)
    totals = entries.values_list("cancellation").annotate(Max("number"), Sum("amount"))
    so_far = {pk: (number, total) for pk, number, total in totals}

    new = []
    for pk, saga_id, cause, cancelled_at, currency, payee_id, base in orders:
        rule = policy.rule(payee_id, stages[saga_id], cause, cancelled_at)
        assert rule.percent is not None
        number, total = so_far.get(pk, (0, 0))
        if difference := percent_of(base, rule.percent) - total:
            new.append(
                Accrual(
                    cancellation_id=pk,
                    payee=payee,
                    payee_id=payee_id,
                    number=number + 1,
                    amount=difference,
                    currency=currency,
                    recorded_at=now,
                    rule_id=rule.pk,
                    stage=rule.stage,
                    cause=cause,
                    base=base,
                    percent=rule.percent,
                )
            )
    Accrual.objects.bulk_create(new)
