"""Which columns of each kind of report say what. Names are as `sheets.column_name` leaves them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo

from django.utils.translation import gettext as _

from refunds.reconciliation.sheets import BadReport, column_name


@dataclass(frozen=True)
class Layout:
    # The columns that tell this layout from the others.
    marks: tuple[str, ...]
    # For each of our fields, the columns that may hold it. The first that is filled counts.
    columns: Mapping[str, tuple[str, ...]]
    # For a report that lists other things too: how the `type` of a refund starts.
    refund_prefix: str = ""
    reversals: tuple[str, ...] = ()
    # Where its days begin, if not in our time zone.
    zone: tzinfo | None = None

    def locate(self, header: list[str]) -> dict[str, list[int]]:
        """Where each field's columns stand."""
        for names in self.columns.values():
            if twice := [name for name in names if header.count(column_name(name)) > 1]:
                raise BadReport(_("The column %(name)s is there twice.") % {"name": twice[0]})
        found = {
            field: [header.index(name) for name in map(column_name, names) if name in header]
            for field, names in self.columns.items()
        }
        if self is STRIPE and not found["refund_id"]:
            raise BadReport(_("Export Stripe's report again, with the column source_id added."))
        required = ["amount", "currency", *(["type"] if self.refund_prefix else [])]
        if self != PLAIN or not (found["reference"] or found["payment_id"]):
            required.append("refund_id")
        if missing := [self.columns[field][-1] for field in required if not found[field]]:
            raise BadReport(_("The column %(name)s is missing.") % {"name": missing[0]})
        return found


STRIPE = Layout(
    marks=("reporting_category", "balance_transaction_id"),
    columns={
        "refund_id": ("source_id",),
        "reference": ("refund_metadata[ops_portal_reference]",),
        "payment_id": ("payment_intent_id", "charge_id"),
        # Gross is in the settlement currency, which need not be the customer's.
        "amount": ("customer_facing_amount", "gross"),
        "currency": ("customer_facing_currency", "currency"),
        "day": ("created_utc", "created"),
        "type": ("reporting_category",),
    },
    refund_prefix="refund",
    reversals=("refundfailure",),
    zone=UTC,
)

ADYEN = Layout(
    marks=("Psp Reference", "Modification Reference"),
    columns={
        "refund_id": ("Modification Reference",),
        "reference": ("Modification Merchant Reference",),
        "payment_id": ("Psp Reference",),
        "amount": ("Gross Credit (GC)", "Gross Debit (GC)"),
        "currency": ("Gross Currency",),
        "day": ("Creation Date",),
        "type": ("Type",),
    },
    refund_prefix="refund",
    reversals=("refundedreversed", "refundfailed"),
)

PLAIN = Layout(
    marks=("refund_id", "amount", "currency"),
    columns={
        "refund_id": ("refund_id",),
        "reference": ("reference",),
        "payment_id": ("payment_id",),
        "amount": ("amount",),
        "currency": ("currency",),
        "day": ("date",),
        "type": ("status",),
    },
    reversals=("failed", "reversed", "canceled", "cancelled"),
)


def layout_of(header: list[str]) -> Layout | None:
    """One mark alone could be a title, such as "Currency: TRY", so it takes two columns."""
    for layout in (STRIPE, ADYEN, PLAIN):
        known = {column_name(name) for names in layout.columns.values() for name in names}
        marks = {column_name(name) for name in layout.marks}
        if marks.intersection(header) and len((known | marks).intersection(header)) >= 2:
            return layout
    return None
