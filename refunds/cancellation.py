"""The cancellation saga. It only goes forward: a pide cannot come back out of the oven."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from refunds.compensation import accruing
from refunds.config import COMPANY_SERVICES, Service, business
from refunds.models import Cancellation, Stage
from refunds.reasons import Need
from refunds.refunding import REFUND_STEP
from refunds.requests import CancellationRequest
from refunds.services import ServiceCall
from sagas.definitions import LOCAL, Compensation, Definition, Report, SagaPlan, StepPlan, register
from sagas.http import Http, unreadable
from sagas.keys import derive_key
from sagas.models import Step
from sagas.states import NeedsPerson, Outcome, Reason, State, Verdict

# Until it is told, a kitchen goes on cooking food that nobody will eat.
KITCHEN_OVERDUE_AFTER = 120

STAGES = frozenset(Stage.values)


class CancelOrder(ServiceCall):
    name, path = "order", "cancel"


class HoldAccruals(Compensation):
    """The order stands, so normal settlement may pay for it. We must not pay as well."""

    name = "hold_accruals"

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan:
        return _follow_up(step, self.name, LOCAL, {})

    async def send(self, step: Step, http: Http) -> Outcome:
        return Outcome(Verdict.DONE, attention=Need.ORDER_NOT_CANCELLED)

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        held = [report.step.saga_id for report in _done(reports)]
        Cancellation.objects.filter(saga__in=held).update(accruals_held=True)


class StopKitchen(ServiceCall):
    name, path = "restaurant", "stop"

    def service(self, step: Step) -> Service:
        if step.service in COMPANY_SERVICES:  # The caller names this one, and it is no POS.
            raise NeedsPerson(Reason.NOT_CONFIGURED)
        return super().service(step)

    async def send(self, step: Step, http: Http) -> Outcome:
        outcome = await super().send(step, http)
        if outcome.verdict != Verdict.DONE or _stage_in(outcome):
            return outcome
        if outcome.data is None:
            raise unreadable("the body is not a JSON object")
        return replace(outcome, attention=Need.CONFIRM_STAGE)

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        stages = {report.step.saga_id: _stage_in(report.outcome) for report in _done(reports)}
        accruing.accrue_restaurants({saga: stage for saga, stage in stages.items() if stage}, now)


class PayForFood(Compensation):
    name = "accrue_restaurant"

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan:
        stage = _stage_in(outcome) if outcome else ""
        plan = _follow_up(step, self.name, LOCAL, {"stage": stage})
        return plan if stage else replace(plan, attention=Need.CONFIRM_STAGE)

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        stages = {report.step.saga_id: report.step.body["stage"] for report in _done(reports)}
        accruing.accrue_restaurants(stages, now)


class ReleaseCourier(ServiceCall):
    name, path = "courier", "release"


class PayCourier(Compensation):
    name = "accrue_courier"

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan:
        return _follow_up(step, self.name, LOCAL, {})

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        accruing.accrue_couriers([report.step.saga_id for report in _done(reports)], now)


class RestoreBenefits(ServiceCall):
    name, path = "campaign", "restore"
    moves_value = True


class IssueVoucher(ServiceCall, Compensation):
    name, path = "voucher", "voucher"
    moves_value = True

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan:
        body = {name: value for name, value in step.body.items() if name != "benefits"}
        body["amount"] = sum(benefit["amount"] for benefit in step.body["benefits"])
        return replace(_follow_up(step, self.name, step.service, body), skipped=not body["amount"])


CANCELLATION = register(
    Definition(
        "cancellation",
        [
            (CancelOrder(), HoldAccruals()),
            REFUND_STEP,
            (StopKitchen(), PayForFood()),
            (ReleaseCourier(), PayCourier()),
            (RestoreBenefits(), IssueVoucher()),
        ],
    )
)


def plan(
    request: CancellationRequest,
    refunds: list[StepPlan],
    promise: dict[str, Any],
    withdrawn: list[Cancellation],
) -> SagaPlan:
    """The saga for a request. `withdrawn` are the order's earlier, mistaken cancellations."""

    def step(name: str, service: str, needed: object = True, **fields: Any) -> StepPlan:
        key = derive_key(request.order_id, CANCELLATION.kind, len(withdrawn), name)
        if not needed or business().is_disabled(service):
            return StepPlan(name, service, key, {}, skipped=True)
        return StepPlan(name, service, key, request.body(**fields))

    why = {"cause": request.cause, "reason": request.reason}
    kitchen = step(
        "restaurant", request.restaurant_service, restaurant_id=request.restaurant_id, **why
    )
    kitchen.overdue_after = KITCHEN_OVERDUE_AFTER
    if kitchen.skipped and request.stage not in STAGES:
        kitchen.attention = Need.CONFIRM_STAGE
    given_back = _benefits_given_back(withdrawn)
    benefits = [vars(each) for each in request.benefits if (each.kind, each.code) not in given_back]
    steps = [
        step("order", "order", customer_id=request.customer_id, **why, **promise),
        *(refunds or [step("payment", LOCAL, needed=False)]),
        kitchen,
        step("courier", "courier", request.courier_id, courier_id=request.courier_id, **why),
        step(
            "campaign",
            "campaign",
            benefits,
            customer_id=request.customer_id,
            currency=request.currency,
            benefits=benefits,
        ),
    ]
    return SagaPlan(CANCELLATION.kind, request.order_id, steps)


def stage_on_trust(request: CancellationRequest) -> str:
    """The request's own stage, where the company tells its kitchens itself."""
    trusted = business().is_disabled(request.restaurant_service) and request.stage in STAGES
    return request.stage if trusted else ""


def _benefits_given_back(withdrawn: list[Cancellation]) -> set[tuple[str, str]]:
    if not withdrawn:
        return set()
    steps = Step.objects.filter(
        saga__in=[each.saga_id for each in withdrawn],
        name=RestoreBenefits.name,
        state__in=[State.DONE, State.COMPENSATED],
    )
    return {(each["kind"], each["code"]) for step in steps for each in step.body["benefits"]}


def _follow_up(step: Step, name: str, service: str, body: dict[str, Any]) -> StepPlan:
    return StepPlan(name, service, derive_key(step.key, name), body)


def _stage_in(outcome: Outcome) -> str:
    stage = (outcome.data or {}).get("stage")
    return stage if isinstance(stage, str) and stage in STAGES else ""


def _done(reports: Sequence[Report]) -> list[Report]:
    return [report for report in reports if report.step.state == State.DONE]
