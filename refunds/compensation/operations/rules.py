"""Changing the policy. The target only tells one request from another."""

from datetime import date, datetime
from decimal import Decimal
from itertools import product

from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json
from refunds.compensation.days import day_of, just_after, start_of
from refunds.compensation.models import Mutex, Payee, Rule
from refunds.compensation.operations.base import FinanceOperation
from sagas.store import NotAllowed


class ChangePolicy(FinanceOperation[None]):
    name, label = "change_policy", _("Change the policy")
    help = _(
        "The change applies to orders cancelled from its start, and never before it is approved. "
        "Earlier orders keep the rule that was in force for them."
    )

    def lock(self, target: str) -> None:
        Mutex.hold("policy")

    def subject(self, target: None) -> tuple[str, None]:
        return str(_("Compensation policy")), None

    def check(self, target: None, params: Json, now: datetime) -> None:
        if params["payee"] == Payee.RESTAURANT and not params["stages"]:
            raise NotAllowed(_("Choose at least one stage."))
        if params["payee"] == Payee.COURIER and params["stages"]:
            raise NotAllowed(_("A courier's fee does not depend on the stage. Choose none."))
        if params["percent"] is None and not params["payee_id"]:
            raise NotAllowed(_("A general rule needs a percentage."))
        if params["first_day"] and date.fromisoformat(params["first_day"]) < day_of(now):
            raise NotAllowed(_("A rule cannot start in the past."))

    def perform(self, target: None, params: Json, now: datetime) -> None:
        starts_at = just_after(now)
        if params["first_day"]:
            starts_at = max(starts_at, start_of(date.fromisoformat(params["first_day"])))
        for stage, cause in product(params["stages"] or [""], params["causes"]):
            # What this can overwrite has not started yet, so no entry rests on it.
            Rule.objects.update_or_create(
                payee=params["payee"],
                payee_id=params["payee_id"],
                stage=stage,
                cause=cause,
                starts_at=starts_at,
                defaults={"percent": params["percent"] and Decimal(params["percent"])},
            )
