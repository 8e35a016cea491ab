"""Compares a finished simulation with the sandbox's record. Each finding is a sentence."""

from collections import Counter, defaultdict

from django.db.models import Sum

from refunds.audit import breaches
from refunds.compensation.models import Accrual
from refunds.models import Refund
from refunds.reasons import Need
from sagas.models import OPEN_STEP, Step
from sagas.states import Reason, State
from tests.simulation.plot import VAGUE


class Judge:
    def __init__(self, simulation):
        self.simulation, self.record = simulation, simulation.world.record
        self.open_steps = defaultdict(list)  # By payment id, or by order and service.
        for step in Step.objects.filter(OPEN_STEP):
            topic = step.body.get("payment_id") or (step.body["order_id"], step.service)
            self.open_steps[topic].append(step)
        paid = Refund.objects.filter(paid_at__isnull=False).values_list("payment__payment_id")
        self.shown_as_paid = dict(paid.annotate(Sum("amount")))
        accruals = Accrual.objects.values_list("cancellation__order__order_id", "payee")
        self.accrued = {
            (order, payee): sum_ for order, payee, sum_ in accruals.annotate(Sum("amount"))
        }

    def findings(self):
        for order in self.simulation.orders:
            yield from self.answers(order)
            for payment in order.payments:
                yield from self.money(payment.payment_id, order.due[payment.payment_id])
            yield from self.deeds(order)
        for topic, steps in self.open_steps.items():
            for step in steps:
                if not self.rightly_waits(step, topic):
                    yield f"{topic}: {step.name} is stalled at {step.service}: {step.progress}"
        yield from breaches()

    def left_to_people(self):
        steps = (step for steps in self.open_steps.values() for step in steps)
        return Counter(step.attention or "behind another refund" for step in steps)

    def answers(self, order):
        for request in order.requests:
            count = self.simulation.answers
            wrong = "new" if request in order.too_much else "conflict"
            if count[request, wrong] or count[request, "new"] != (request not in order.too_much):
                yield f"{order.order_id}: wrongly answered: {request}"

    def money(self, payment_id, due):
        by_others = self.simulation.refunded_by_others.get(payment_id)
        ours = [each for each in self.record.refunds[payment_id] if each is not by_others]
        standing = [each for each in ours if each.status != "failed"]
        paid, shown = sum(each.amount for each in standing), self.shown_as_paid.get(payment_id, 0)
        if paid > due or len({each.reference for each in standing}) < len(standing):
            yield f"{payment_id}: paid twice: {due} was due, and the sandbox has {ours}"
        if by_others and ours:
            yield f"{payment_id}: paid on top of someone else's refund, with no review"
        if shown > paid:
            yield f"{payment_id}: {shown} is shown as paid, and the sandbox has {ours}"
        if shown < due and payment_id not in self.open_steps and not by_others:
            yield f"{payment_id}: left unpaid: {due} was due, and the sandbox has {ours}"
        if by_others and due and payment_id not in self.open_steps:
            yield f"{payment_id}: someone else's refund was not put before a person"
        if (
            any(each.provider == "wallet" for each in ours)
            and payment_id not in self.simulation.refused
        ):
            yield f"{payment_id}: paid to the wallet, though the card could take it"

    def deeds(self, order):
        request, order_id = order.cancellation, order.order_id
        expected, accruals = [], {"restaurant": 0, "courier": 0}

        def refused(service):
            return (order_id, service) in self.simulation.refused

        if request:
            expected.append("order/cancel")
            accruals["restaurant"] = 800
            if not refused("restaurant"):
                expected.append("restaurant/stop")
            if request.courier_id and refused("courier"):
                accruals["courier"] = 35
            elif request.courier_id:
                expected.append("courier/release")
            if request.benefits and (order_id, "campaign") not in self.open_steps:
                expected.append("campaign/voucher" if refused("campaign") else "campaign/restore")
        if sorted(done := self.record.done(order_id)) != sorted(expected):
            yield f"{order_id}: the services did {done}, not {expected}"
        for payee, due in accruals.items():
            if (accrued := self.accrued.get((order_id, payee), 0)) != due:
                yield f"{order_id}: the {payee} accrued {accrued}, not {due}"

    def rightly_waits(self, step, topic):
        """Only lasting trouble, or a provider that cannot say what it did, may need a person."""
        simulation = self.simulation
        lookup = getattr(simulation.world.sandbox.endpoints[step.service], "lookup", None)
        match step.attention:
            case Reason.UNKNOWN:
                return lookup == "none" or step.service == VAGUE
            case Reason.UNCONFIRMED:
                return lookup == "none"
            case Reason.REFUSED | Reason.REFUSED_AFTER_UNKNOWN:
                return topic in simulation.refused or topic in simulation.bounced
            case Reason.REVERSED:
                return topic in simulation.bounced
            case Need.OUTSIDE_REFUND:
                return topic in simulation.refunded_by_others
            case "":
                in_doubt = (each for each in self.open_steps[topic] if each.state == State.UNKNOWN)
                return lookup == "amount" and any(each.attention for each in in_doubt)
        return False
