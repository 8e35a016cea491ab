"""The engine's settings. Times are seconds."""

from dataclasses import dataclass, field
from typing import Annotated

from django.conf import settings
from pydantic import BaseModel, ConfigDict, Field

TEN_YEARS = 10 * 365 * 86400

Seconds = Annotated[float, Field(gt=0, le=TEN_YEARS)]
Count = Annotated[int, Field(gt=0, le=10_000)]


class Section(BaseModel):
    """A table of the configuration file. A misspelt key is an error, not a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Retry(Section):
    first_delay: Seconds = 30
    max_delay: Seconds = 900
    max_attempts: Count = 8
    escalate_after: Seconds = 1800
    give_up_after: Seconds = 259200


class Circuit(Section):
    failures: Count = 10
    probe_every: Seconds = 30


class Limits(Section):
    """How hard all workers together may press one service."""

    timeout: Seconds = 10
    max_in_flight: Count = 50
    rate: Annotated[float, Field(ge=0.1, le=1_000_000)] | None = None


@dataclass(frozen=True)
class Engine:
    retry: Retry = field(default_factory=Retry)
    circuit: Circuit = field(default_factory=Circuit)
    services: dict[str, Limits] = field(default_factory=dict)
    # Blanked out of stored errors, since services like to quote the token that they reject.
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def limits(self, service: str) -> Limits:
        return self.services.get(service, DEFAULT_LIMITS)


DEFAULT_LIMITS = Limits()


def engine() -> Engine:
    config: Engine = settings.SAGAS
    return config
