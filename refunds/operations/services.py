"""Pausing a service. Its steps wait, and spend no attempts."""

from datetime import datetime

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json, Operation
from sagas import store
from sagas.store import NotAllowed


class ServiceOperation(Operation[str]):
    def lock(self, target: str) -> str:
        return target


class Pause(ServiceOperation):
    name = "pause"
    label = _("Pause the service")

    def perform(self, service: str, params: Json, now: datetime) -> None:
        if not store.pause(service, now):
            raise NotAllowed(gettext("This service is already paused."))


class Resume(ServiceOperation):
    name = "resume"
    label = _("Resume the service")

    def perform(self, service: str, params: Json, now: datetime) -> None:
        if not store.unpause(service, now):
            raise NotAllowed(gettext("This service is not paused."))
