"""One act for many steps, given as `params["steps"]`. The target only names the selection.

Each merely wakes the steps for which it is safe. Workers make the calls, within each service's
limits. The result lists the steps that were woken.
"""

from datetime import datetime

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json, Operation
from refunds.acts.roles import APPROVE
from refunds.operations.steps import Check
from refunds.reasons import Need
from sagas import store
from sagas.models import Step
from sagas.store import NotAllowed

MAX_STEPS = 10_000


class BulkOperation(Operation[str]):
    def lock(self, target: str) -> str:
        return target

    def check(self, selection: str, params: Json, now: datetime) -> None:
        if not 0 < len(params.get("steps", ())) <= MAX_STEPS:
            raise NotAllowed(gettext("Choose from 1 to %(most)s steps.") % {"most": MAX_STEPS})

    def perform(self, selection: str, params: Json, now: datetime) -> Json:
        return {"steps": [step.pk for step in self.wake(store.lock(params["steps"]), now)]}

    def wake(self, steps: list[Step], now: datetime) -> list[Step]:
        raise NotImplementedError


class RetryAll(BulkOperation):
    name = "retry_all"
    label = _("Retry all")

    def wake(self, steps: list[Step], now: datetime) -> list[Step]:
        return store.retry(steps, now)


class CheckAll(BulkOperation):
    name = "check_all"
    label = _("Check all with the provider")

    def wake(self, steps: list[Step], now: datetime) -> list[Step]:
        return store.check([step for step in steps if Check().applies(step, now)], now)


class ReleaseAll(BulkOperation):
    name = "release_all"
    label = _("Release all")
    permission = APPROVE

    def wake(self, steps: list[Step], now: datetime) -> list[Step]:
        return store.restart([step for step in steps if step.attention == Need.RELEASE], now)
