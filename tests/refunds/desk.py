from uuid import uuid4

from django.db import transaction

from refunds.acts import workflow
from refunds.acts.base import registry
from refunds.operations import offered


class Desk:
    def __init__(self, world, staff):
        self.world, self.ops, self.approver = world, staff("Ops"), staff("Approver")

    def offers(self, name="payment"):
        return [operation.name for operation in offered(self.world.step(name), self.world.now)]

    def form(self, name, target=None, **params):
        """What opening the page and filling it in would give."""
        operation, target = registry[name], str(target or self.world.step("payment").pk)
        with transaction.atomic():
            seen = operation.facts(operation.lock(target))
        form = {"operation": operation, "target": target, "params": params, "seen": seen}
        return form | {"user": self.ops, "reason": "because", "token": uuid4()}

    def ask(self, *args, **params):
        return workflow.submit(**self.form(*args, **params))

    def approve(self, act):
        return workflow.decide(act.pk, user=self.approver, approve=True)

    def together(self, *args, **params):
        act = self.ask(*args, **params)
        assert act.state == "waiting"
        act = self.approve(act)
        assert act.state == "done"
        return act
