"""An act's params, facts and result, as labels and values for people."""

from collections.abc import Callable, Iterable
from typing import Any

from django.utils.functional import Promise
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from refunds import reasons
from refunds.acts.base import Json, registry
from refunds.acts.models import Act
from refunds.models import Cause, Stage
from refunds.money import format_money
from sagas.states import SagaState, State

LONGEST_LIST = 20
# Kept with an act, but of no use to its reader.
UNSAID = ("currency", "request_id")

Show = Callable[[Any, str], object]
Row = tuple[str, str]


def money(value: int, currency: str) -> object:
    return format_money(value, currency) if currency else value


def one_of(*choices: Iterable[tuple[Any, Any]]) -> Show:
    labels = {value: label for each in choices for value, label in each}
    return lambda value, currency: labels.get(value, value)


def how_many(value: Any, currency: str) -> object:
    return len(value) if isinstance(value, list) else plain(value, currency)


def plain(value: Any, currency: str) -> object:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, dict):
        return "; ".join(f"{label}: {text}" for label, text in describe(value, currency))
    if isinstance(value, list):
        shown = ", ".join(str(plain(each, currency)) for each in value[:LONGEST_LIST])
        return f"{shown} (+{len(value) - LONGEST_LIST})" if value[LONGEST_LIST:] else shown
    return value


# An app adds the names that its operations use, in its `admin` module.
FIELDS: dict[str, tuple[str | Promise, Show]] = {
    "amount": (_("Amount"), money),
    "attention": (_("Needs a person because"), lambda value, currency: reasons.describe(value)),
    "attempts": (_("Attempts"), plain),
    "cause": (_("Cause"), one_of(Cause.choices)),
    "consent": (_("Customer's consent"), plain),
    "open": (_("Still open"), plain),
    "outside_amount": (_("Refunded by others"), money),
    "reference": (_("Reference"), plain),
    "refused": (_("Not withdrawn"), how_many),
    "remaining_amount": (_("Not yet refunded"), money),
    "sagas": (_("Sagas"), how_many),
    "stage": (_("Kitchen's stage"), one_of(Stage.choices)),
    "state": (_("State"), one_of(SagaState.choices, State.choices)),
    "steps": (_("Steps"), how_many),
    "withdrawn": (_("Withdrawn"), how_many),
}


# The address of what an act is about, from its target. Apps add their own operations here too.
PAGES: dict[str, Callable[[str], str]] = {}


def describe(values: Json, currency: str = "") -> list[Row]:
    """Amounts are in the `currency` among the values, or else in the one given."""
    currency = values.get("currency", currency)
    return [
        _row(name, value, currency)
        for name, value in values.items()
        if name not in UNSAID and value not in (None, "", [], {})
    ]


def label_of(act: Act) -> str:
    operation = registry.get(act.operation)
    return str(operation.label) if operation else act.operation


def currency_of(act: Act) -> str:
    return str(act.params.get("currency") or act.facts.get("currency") or "")


def describe_params(act: Act) -> list[Row]:
    return describe(act.params, currency_of(act))


def describe_result(act: Act) -> list[Row]:
    if act.state == Act.State.VOID:
        return describe_changes(act.result.get("changes", {}), currency_of(act))
    return describe(act.result, currency_of(act))


def describe_changes(changes: dict[str, Any], currency: str = "") -> list[Row]:
    rows = []
    for name, (before, after) in changes.items():
        (label, old), (label, new) = _row(name, before, currency), _row(name, after, currency)
        rows.append((label, f"{old} → {new}"))
    return rows


def _row(name: str, value: Any, currency: str) -> Row:
    unlisted = (name.replace("_", " "), money if name.endswith("_amount") else plain)
    label, show = FIELDS.get(name, unlisted)
    return capfirst(str(label)), "—" if value in (None, "") else str(show(value, currency))
