from typing import ClassVar

from django.utils.functional import Promise

from refunds.acts.base import Json, Operation, Target
from refunds.acts.roles import FINANCE


class FinanceOperation(Operation[Target]):
    permission = FINANCE
    help: ClassVar[str | Promise] = ""
    takes_two: ClassVar[bool] = True

    def needs_approval(self, target: Target, params: Json) -> bool:
        return self.takes_two
