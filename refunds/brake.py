"""The brake for a caller gone wrong: a refund past a limit is promised, but waits for a person."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Sum

from refunds.config import business
from refunds.models import Refund, RefundLimit
from refunds.reasons import Need


class Brake:
    """For one batch of requests, inside its transaction."""

    def __init__(self, currencies: Collection[str], now: datetime) -> None:
        self.limits = business().refunds
        self.left_this_hour = {}
        for currency in sorted(self.limits.hourly_limit.keys() & currencies):
            # Requests take turns, or each of a hundred at once would find the same room left.
            RefundLimit.objects.select_for_update().get_or_create(currency=currency)
            let_through = Refund.objects.filter(
                promised_at__gt=now - timedelta(hours=1), currency=currency, withdrawn_at=None
            ).exclude(step__attention=Need.RELEASE)
            used = let_through.aggregate(total=Sum("amount"))["total"] or 0
            self.left_this_hour[currency] = self.limits.hourly_limit[currency] - used

    def lets_through(self, amount: int, currency: str) -> bool:
        """`amount` is a request's total, so that splitting it over payments changes nothing."""
        left = self.left_this_hour.get(currency, amount)
        if amount > min(left, self.limits.hold_above.get(currency, amount)):
            return False
        if currency in self.left_this_hour:
            self.left_this_hour[currency] -= amount
        return True
