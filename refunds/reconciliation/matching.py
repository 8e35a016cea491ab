"""Which of our repayments a line of a report is, and whether the two agree."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from refunds.compensation.days import day_of
from refunds.models import Repayment
from refunds.reconciliation.models import Finding, Result
from refunds.reconciliation.reading import Line

THROUGH_A_PROVIDER = (Repayment.Method.PROVIDER, Repayment.Method.WALLET)


class Ours(NamedTuple):
    pk: int
    provider: str
    refund_id: str
    reference: str
    payment_id: str
    amount: int
    currency: str
    sent_at: datetime | None
    recorded_at: datetime
    paid_at: datetime | None
    failed_at: datetime | None

    def could_be(self, line: Line) -> bool:
        """For a line that names only the payment. We may have learnt of it days after the send."""
        first = day_of(min(self.sent_at or self.recorded_at, self.recorded_at))
        last = day_of((line.reversal and self.failed_at) or self.paid_at or self.recorded_at)
        return (
            (self.amount, self.currency) == (line.amount, line.currency)
            and not (self.refund_id and line.refund_id)
            and line.day is not None
            and first <= line.day
            and (line.reversal or line.day <= last)
        )


def load(repayments: QuerySet[Repayment]) -> list[Ours]:
    rows = repayments.values_list(
        "pk",
        "provider",
        "provider_refund_id",
        "refund__reference",
        "refund__payment__payment_id",
        "amount",
        "refund__currency",
        "refund__step__sent_at",
        "recorded_at",
        "paid_at",
        "failed_at",
    )
    return list(map(Ours._make, rows))


class Matcher:
    """For one chunk of lines, in a few queries."""

    def __init__(self, provider: str, lines: Sequence[Line]) -> None:
        self.by_id: dict[str, list[Ours]] = defaultdict(list)
        self.by_reference: dict[str, list[Ours]] = defaultdict(list)
        self.by_payment: dict[str, list[Ours]] = defaultdict(list)

        def find(condition: Q) -> list[Ours]:
            found = load(Repayment.objects.filter(condition, method__in=THROUGH_A_PROVIDER))
            return [each for each in found if each.provider == provider]

        for ours in find(Q(provider_refund_id__in={line.refund_id for line in lines} - {""})):
            self.by_id[ours.refund_id].append(ours)
        rest = [line for line in lines if line.refund_id not in self.by_id]
        references = {line.reference for line in rest} - {""}
        for ours in find(Q(refund__reference__in=references, refund__withdrawn_at=None)):
            self.by_reference[ours.reference].append(ours)
        for ours in find(Q(refund__payment__payment_id__in={ln.payment_id for ln in rest} - {""})):
            self.by_payment[ours.payment_id].append(ours)

        indexes = (self.by_id, self.by_reference, self.by_payment)
        ids = {ours.pk for index in indexes for found in index.values() for ours in found}
        shown = Finding.objects.filter(repayment__in=ids, row__isnull=False)
        # The key of the line that accounts for each repayment, and for each reversal.
        self.claims: dict[tuple[int | None, bool], str] = {
            (pk, reversal): key
            for pk, reversal, key, result in shown.values_list(
                "repayment", "reversal", "key", "result"
            )
            if result != Result.DUPLICATE
        }

    def judge(self, line: Line, key: str) -> tuple[Result, Ours | None]:
        candidates = self._candidates(line)
        if len(candidates) != 1:
            return Result.AMBIGUOUS if candidates else Result.ONLY_THEIRS, None
        [ours] = candidates
        is_another = line.refund_id and ours.refund_id and line.refund_id != ours.refund_id
        if is_another or self.claims.setdefault((ours.pk, line.reversal), key) != key:
            return Result.DUPLICATE, ours
        if (line.amount, line.currency) != (ours.amount, ours.currency):
            return Result.WRONG_AMOUNT, ours
        if line.reversal:
            return Result.MATCHED if ours.failed_at else Result.REVERSED, ours
        if ours.failed_at and not ours.paid_at and (ours.pk, True) not in self.claims:
            return Result.ONLY_THEIRS, ours  # They show as paid what we know only as failed.
        return Result.MATCHED, ours

    def _candidates(self, line: Line) -> list[Ours]:
        found = (
            self.by_id.get(line.refund_id)
            or self.by_reference.get(line.reference)
            or [ours for ours in self.by_payment[line.payment_id] if ours.could_be(line)]
        )
        # A refund that failed and was sent again has several repayments under one reference.
        return [ours for ours in found if bool(ours.failed_at) == line.reversal] or found
