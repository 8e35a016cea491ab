"""A payment method with no API, such as a meal card. A person pays and records the reference."""

from refunds.providers.base import Capabilities, Provider
from refunds.reasons import Need
from sagas.http import Http
from sagas.states import NeedsPerson


class ManualProvider(Provider):
    def capabilities(self) -> Capabilities:
        raise NeedsPerson(Need.PAY_BY_HAND)

    async def check(self, http: Http) -> list[str]:
        return []
