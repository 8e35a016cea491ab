"""The ledger's invariants. Each check yields a sentence for each breach."""

from collections.abc import Iterator

from django.db.models import Exists, F, Max, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Abs, Coalesce, Least

from refunds.compensation import rollforward
from refunds.compensation.accruing import COLUMNS
from refunds.compensation.closing import of_same_payee
from refunds.compensation.days import Span, just_after
from refunds.compensation.models import Accrual, Payout, Statement
from refunds.compensation.policy import DAWN
from sagas import clock


def over_accrued_orders() -> Iterator[str]:
    for payee, (_id, base) in COLUMNS.items():
        totals = (
            Accrual.objects.filter(payee=payee)
            .values_list("cancellation", "cancellation__order__order_id")
            .annotate(total=Abs(Sum("amount")), limit=Max(f"cancellation__{base}"))
        )
        for _, order_id, total, limit in totals.filter(total__gt=F("limit")).iterator():
            yield f"{order_id}: {total} is accrued to the {payee}, on a base of {limit}"


def misstated_statements() -> Iterator[str]:
    own = {name: OuterRef(name) for name in ("period", "payee", "payee_id", "currency")}
    entries = Accrual.objects.filter(**own).values("period").annotate(total=Sum("amount"))
    previous = of_same_payee().filter(period__lt=OuterRef("period")).order_by("-period")
    statements = Statement.objects.annotate(
        in_ledger=Coalesce(Subquery(entries.values("total")), 0),
        to_carry=Least(Coalesce(Subquery(previous.values("total")[:1]), 0), 0),
    )
    for each in statements.exclude(accrued=F("in_ledger")).iterator():
        yield f"{each}: it states {each.accrued}, and its entries come to {each.in_ledger}"
    for each in statements.exclude(brought_forward=F("to_carry")).iterator():
        yield f"{each}: it brings forward {each.brought_forward}, and not {each.to_carry}"


def misstated_payouts() -> Iterator[str]:
    standing = Payout.objects.filter(statement=OuterRef("pk"), failed_at=None)
    under_way = standing.filter(paid_at=None, saga__closed_at=None)
    for state, evidence in [
        (Statement.State.PAID, Q(Exists(standing.exclude(paid_at=None)))),
        (Statement.State.PAYING, Q(Exists(under_way))),
    ]:
        at_odds = (Q(state=state) & ~evidence) | (~Q(state=state) & evidence)
        for statement in Statement.objects.filter(at_odds).iterator():
            yield f"{statement}: it is marked {statement.state}, and its payouts say otherwise"


def unbalanced_roll_forwards() -> Iterator[str]:
    ever = Span(DAWN, just_after(clock.now()))
    for name, roll in [
        ("refunds", rollforward.of_refunds),
        ("compensation", rollforward.of_compensation),
    ]:
        for currency, each in rollforward.as_of_now(roll, ever).items():
            if each.unexplained:
                yield f"The roll-forward of {name} is out by {each.unexplained} {currency}"


CHECKS = [over_accrued_orders, misstated_statements, misstated_payouts, unbalanced_roll_forwards]
