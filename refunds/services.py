"""The calls that we make to the company's own services."""

import json
from dataclasses import replace
from typing import ClassVar

from refunds.config import Service, business
from refunds.providers.base import bearer
from sagas.decisions import Guarantees
from sagas.definitions import Action
from sagas.http import Http, classify
from sagas.models import Step
from sagas.states import NeedsPerson, Outcome, Reason, Verdict


class ServiceCall(Action):
    """A JSON POST under an idempotency key, which the service must honour."""

    path: ClassVar[str]

    def service(self, step: Step) -> Service:
        service = business().services.get(step.service)
        if service is None or not service.enabled:
            raise NeedsPerson(Reason.NOT_CONFIGURED)
        return service

    def guarantees(self, step: Step) -> Guarantees:
        self.service(step)
        return super().guarantees(step)

    async def send(self, step: Step, http: Http) -> Outcome:
        service = self.service(step)
        reply = await http.request(
            "POST",
            service.address(self.path),
            headers={
                **{name: value.get_secret_value() for name, value in service.headers.items()},
                **bearer(service.token),
                "Content-Type": "application/json",
                "Idempotency-Key": step.idempotency_key,
            },
            body=json.dumps(step.body, sort_keys=True).encode(),
            timeout=service.timeout,
        )
        outcome = classify(reply)
        if reply.status in (409, 422) and outcome.code == "already_done":
            return replace(outcome, verdict=Verdict.DONE, error="")
        return outcome
