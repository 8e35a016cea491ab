"""Finance's desk in a simulated world: the real operations, each with its approver."""

import io
from uuid import uuid4

from django.test import TestCase

from refunds.acts import workflow
from refunds.acts.base import registry
from refunds.acts.models import Act
from refunds.compensation.days import day_of
from refunds.compensation.models import Period
from refunds.models import Cancellation
from refunds.reconciliation.importing import Import


class Desk:
    def __init__(self, world, staff):
        self.world = world
        self.clerk, self.approver = staff("Finance", "Ops"), staff("Approver")

    def ask(self, name, target, **params):
        operation, target = registry[name], str(target)
        seen = operation.facts(operation.lock(target))
        with TestCase.captureOnCommitCallbacks(execute=True):
            return workflow.submit(
                operation,
                target,
                user=self.clerk,
                reason="As agreed",
                params=params,
                seen=seen,
                token=uuid4(),
            )

    def approve(self, act):
        return workflow.decide(act.pk, user=self.approver, approve=True)

    def do(self, name, target, **params):
        act = self.ask(name, target, **params)
        return self.approve(act) if act.state == Act.State.WAITING else act

    def accrue(self, order_id="IZM-1", **fields):
        """Cancels an order whose kitchen is cooking: 33600 by default."""
        self.world.cancel(order_id, **{"benefits": [], "courier_id": None} | fields)
        self.world.run()

    def account(self, order_id="IZM-1", payee="restaurant"):
        return f"{Cancellation.objects.get(order__order_id=order_id).pk}:{payee}"

    def withdraw(self, order_id="IZM-1"):
        saga = Cancellation.objects.get(order__order_id=order_id).saga_id
        return self.do("withdraw", order_id, sagas=[saga])

    def close(self, last_day=None):
        self.do("close_period", "next", last_day=str(last_day or day_of(self.world.now)))
        self.world.run(1)
        return Period.objects.latest("pk")

    def pay(self, period):
        self.do("approve_statements", period.pk)
        self.do("pay_statements", period.pk)
        self.world.run()

    def transfers(self):
        """The amounts that left the bank, by the sandbox's record."""
        self.world.sandbox.land_delayed_calls()
        deeds = [deed for each in self.world.record.deeds.values() for deed in each]
        return [deed.body["amount"] for deed in deeds if deed.call == "transfers"]

    def reconcile(self, content, provider="keyed", **options):
        """The counts that are not zero."""
        file = io.BytesIO(content.encode() if isinstance(content, str) else content)
        self.report = Import(provider, file, "report.csv", **options).run()
        return {result: count for result, count in self.report.counts.items() if count}
