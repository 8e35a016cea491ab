"""The exports. Their headers and codes are the same in every language, for those who parse them."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import FilteredRelation, Q, QuerySet

from refunds.acts.models import Act
from refunds.compensation.days import Span
from refunds.compensation.holds import IS_HELD
from refunds.compensation.models import Accrual, PayoutFile, Period
from refunds.exports.writing import Cell, Table
from refunds.models import Refund
from refunds.money import to_major
from refunds.reconciliation.models import EXCEPTION, Finding

MONEY = {"amount", "repaid", "base", "our_amount", "brought_forward", "accrued", "total"}

PAYEE = {"payee": "payee", "payee_id": "payee_id", "currency": "currency"}
ENTRY = {
    "entry": "pk",
    "recorded_at": "recorded_at",
    "order_id": "cancellation__order__order_id",
    **PAYEE,
    **{name: name for name in ("amount", "kind", "stage", "cause", "base", "percent")},
    "period": "period__last_day",
}


def refund_register(span: Span) -> Table:
    """A row for each refund promised in the span, with what went to the customer for it."""
    ours = Q(repayments__failed_at=None) & Q(
        repayments__method__in=["provider", "wallet", "bank_transfer"]
    )
    refunds = Refund.objects.filter(span.holds("promised_at"))
    return _table(
        "refunds",
        refunds.annotate(live=FilteredRelation("repayments", condition=ours)).order_by(
            "promised_at", "pk"
        ),
        order_id="payment__order__order_id",
        reference="reference",
        provider="payment__provider",
        payment_id="payment__payment_id",
        currency="currency",
        amount="amount",
        status="status",
        promised_at="promised_at",
        due_by="due_by",
        paid_at="paid_at",
        withdrawn_at="withdrawn_at",
        method="live__method",
        repaid="live__amount",
        refund_id="live__provider_refund_id",
        bank_reference="live__bank_reference",
    )


def ledger(span: Span) -> Table:
    entries = Accrual.objects.filter(span.holds("recorded_at")).annotate(held=IS_HELD)
    return _table("ledger", entries.order_by("recorded_at", "pk"), **ENTRY, held="held")


def manual_acts(span: Span) -> Table:
    return _table(
        "manual-acts",
        Act.objects.filter(span.holds("requested_at")).order_by("requested_at", "pk"),
        requested_at="requested_at",
        act="operation",
        subject="subject",
        by="actor__username",
        reason="reason",
        state="state",
        approver="approver__username",
        decided_at="decided_at",
        approver_note="decision_note",
        params="params",
        facts="facts",
        result="result",
    )


def exceptions(span: Span) -> Table:
    """Those found in the span, open or closed."""
    return _table(
        "exceptions",
        Finding.objects.filter(EXCEPTION, span.holds("report__imported_at")).order_by("pk"),
        provider="report__provider",
        file="report__name",
        **{name: name for name in ("row", "result", "refund_id", "reference", "payment_id", "day")},
        currency="currency",
        amount="amount",
        order_id="repayment__refund__payment__order__order_id",
        our_currency="repayment__refund__currency",
        our_amount="repayment__amount",
        resolved_at="resolved_at",
    )


# A closed period's two tables hold nothing that can change, such as whether a statement is paid.


def statements(period: Period) -> Table:
    return _table(
        f"statements-{period}",
        period.statements.order_by("pk"),
        period="period__last_day",
        **PAYEE,
        **{name: name for name in ("brought_forward", "accrued", "total")},
    )


def statement_lines(name: str, entries: QuerySet[Accrual]) -> Table:
    return _table(name, entries.order_by("pk"), **ENTRY)


def payout_file(file: PayoutFile) -> Table:
    """Only what is still to be transferred, so that an old file cannot be paid twice."""
    payouts = file.unsettled.select_related("statement__period")
    rows = (
        (of.reference, of.payee, of.payee_id, of.currency, to_major(of.total, of.currency), p.key)
        for p in payouts.order_by("pk")
        for of in [p.statement]
    )
    return Table(str(file), ["statement_id", *PAYEE, "amount", "reference"], rows)


def _table(name: str, source: QuerySet[Any], /, **columns: str) -> Table:
    def rows() -> Iterator[list[Cell]]:
        for values in source.values_list(*columns.values()).iterator():
            row = dict(zip(columns, values, strict=True))
            yield [_cell(column, row) for column in columns]

    return Table(name, list(columns), rows())


def _cell(column: str, row: dict[str, Any]) -> Any:
    value = row[column]
    if column in MONEY and value is not None:
        return to_major(value, row["our_currency" if column == "our_amount" else "currency"])
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, sort_keys=True) if value else ""
    return int(value) if isinstance(value, bool) else value
