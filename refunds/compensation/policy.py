"""Which rule applies."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from refunds.compensation.models import Payee, Rule
from refunds.models import Cause, Stage

# No request may date its cancellation before this, so the default policy covers them all.
DAWN = datetime(2000, 1, 1, tzinfo=UTC)

DEFAULT_PERCENT = {
    Stage.PLACED: 0,
    Stage.ACCEPTED: 0,
    Stage.PREPARING: 40,
    Stage.COOKING: 80,
    Stage.READY: 100,
    Stage.PICKED_UP: 100,
    Stage.DELIVERED: 100,
}


def install_default_policy(**kwargs: Any) -> None:
    if Rule.objects.exists():
        return
    shares = [(Payee.RESTAURANT, str(stage), share) for stage, share in DEFAULT_PERCENT.items()]
    Rule.objects.bulk_create(
        Rule(
            payee=payee,
            stage=stage,
            cause=cause,
            percent=0 if cause == payee.value else percent,  # Nothing for whoever caused it.
            starts_at=DAWN,
        )
        for payee, stage, percent in [*shares, (Payee.COURIER, "", 100)]
        for cause in Cause.values
    )


class Policy:
    """The rules for some payees of one kind, read once for a batch."""

    def __init__(self, payee: Payee, payee_ids: Collection[str]) -> None:
        self.rules = defaultdict(list)
        rules = Rule.objects.filter(payee=payee, payee_id__in=["", *payee_ids])
        for rule in rules.order_by("-starts_at"):
            self.rules[rule.payee_id, rule.stage, rule.cause].append(rule)

    def rule(self, payee_id: str, stage: str, cause: str, cancelled_at: datetime) -> Rule:
        """The one in force when the order was cancelled. The payee's own comes first."""
        in_force = (
            next((r for r in self.rules[whose, stage, cause] if r.starts_at <= cancelled_at), None)
            for whose in (payee_id, "")
        )
        rule: Rule = next(rule for rule in in_force if rule and rule.percent is not None)
        return rule
