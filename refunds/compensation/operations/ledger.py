"""Entries made by hand. The target is a cancellation's id and a payee, such as `7:courier`."""

from datetime import datetime

from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json
from refunds.compensation.accruing import Account
from refunds.compensation.models import Accrual, Payee
from refunds.compensation.operations.base import FinanceOperation
from refunds.models import Cancellation
from refunds.money import format_money
from sagas.models import Saga
from sagas.store import NotAllowed


class AccountOperation(FinanceOperation[Account]):
    def lock(self, target: str) -> Account:
        pk, payee = target.split(":")
        Saga.objects.select_for_update(of=["self"]).get(cancellation=int(pk))
        return Account(Cancellation.objects.get(pk=pk), Payee(payee))

    def subject(self, target: Account) -> tuple[str, int]:
        return str(target.cancellation), target.cancellation.saga_id

    def facts(self, target: Account) -> Json:
        return {
            "payee": target.payee.value,
            "payee_id": target.payee_id,
            "currency": target.currency,
            "base": target.base,
            "accrued": target.total,
        }

    def check(self, target: Account, params: Json, now: datetime) -> None:
        if target.cancellation.withdrawn_at:
            raise NotAllowed(_("This cancellation was withdrawn, so nothing is owed for it."))
        if not target.payee_id:
            raise NotAllowed(_("This order had no courier."))


class RecordAccrual(AccountOperation):
    name, label = "record_accrual", _("Record an accrual")
    help = _("The amount is added to what is accrued. A negative one charges the payee.")
    kind = Accrual.Kind.MANUAL

    def check(self, target: Account, params: Json, now: datetime) -> None:
        super().check(target, params, now)
        if not params["amount"]:
            raise NotAllowed(_("The amount cannot be zero."))
        if abs(target.total + params["amount"]) > target.base:
            raise NotAllowed(
                _("An order's total cannot go past its base of %(base)s, in either direction.")
                % {"base": format_money(target.base, target.currency)}
            )

    def perform(self, target: Account, params: Json, now: datetime) -> Json:
        return {"entry": target.add(self.kind, params["amount"], now).pk}


class AdjustAccrual(RecordAccrual):
    name, label = "adjust_accrual", _("Adjust the accrual")
    kind = Accrual.Kind.ADJUSTMENT


class ReverseAccrual(AccountOperation):
    name, label = "reverse_accrual", _("Reverse the accrual")
    help = _("A new entry brings the payee's total for this order back to zero.")

    def check(self, target: Account, params: Json, now: datetime) -> None:
        super().check(target, params, now)
        if not target.total:
            raise NotAllowed(_("The total for this order is zero already."))

    def perform(self, target: Account, params: Json, now: datetime) -> Json:
        return {"entry": target.add(Accrual.Kind.REVERSAL, -target.total, now).pk}
