"""The engine's vocabulary."""

from dataclasses import dataclass
from typing import Any

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class SagaState(TextChoices):
    RUNNING = "running", _("Running")
    COMPLETED = "completed", _("Completed")
    UNDONE = "undone", _("Undone")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class State(TextChoices):
    """What we know of a step's effect on the other system."""

    PENDING = "pending", _("Not done yet")
    UNKNOWN = "unknown", _("May have happened")
    ACCEPTED = "accepted", _("Accepted, not confirmed")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    COMPENSATED = "compensated", _("Compensated")
    SKIPPED = "skipped", _("Skipped")


UNFINISHED = (State.PENDING, State.UNKNOWN, State.ACCEPTED)
NO_EFFECT = (State.PENDING, State.FAILED)


class Call(TextChoices):
    """How an outcome reached us."""

    SEND = "send", _("Send")
    LOOK = "look", _("Lookup")
    NOTICE = "notice", _("Notice from the provider")
    PERSON = "person", _("Recorded by a person")


class Verdict(TextChoices):
    DONE = "done", _("Done")
    ACCEPTED = "accepted", _("Accepted, not confirmed")
    NOT_DONE = "not_done", _("Did not go through")
    UNKNOWN = "unknown", _("Outcome unknown")
    REFUSED = "refused", _("Refused")
    BROKEN = "broken", _("Our request or set-up is wrong")
    DEFERRED = "deferred", _("Not possible yet")
    ABSENT = "absent", _("Not found there")


FAILURES = (Verdict.NOT_DONE, Verdict.UNKNOWN, Verdict.BROKEN)


class Reason(TextChoices):
    """Why a step needs a person. An application adds reasons of its own."""

    OUT_OF_ATTEMPTS = "out_of_attempts", _("All attempts failed")
    OUT_OF_TIME = "out_of_time", _("The time for retries ran out")
    SETUP = "setup", _("Our request or set-up is wrong")
    NOT_CONFIGURED = "not_configured", _("The service is not configured")
    BUG = "bug", _("The step's code failed")
    REFUSED = "refused", _("The service refused")
    UNKNOWN = "unknown", _("It may have gone through; sending again is not safe")
    REFUSED_AFTER_UNKNOWN = "refused_after_unknown", _("Refused, but an earlier call may count")
    UNCONFIRMED = "unconfirmed", _("Accepted, but no confirmation came")
    REVERSED = "reversed", _("It succeeded and later failed")
    # The only reason that stops no retry: ops are told, and the step keeps trying.
    BLOCKED = "blocked", _("Waiting for something that only we can fix")


# An outage can cause these, so its end resumes the step with nobody asking.
OUTAGE_REASONS = (Reason.OUT_OF_ATTEMPTS, Reason.SETUP)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a call, a notice or a person says about a step."""

    verdict: Verdict
    # The root cause in a few words that many steps share ("HTTP 503"), and this one's particulars.
    error: str = ""
    detail: str = ""
    # The service's own error code, and whatever else the step's action wants from the reply.
    code: str = ""
    data: Any = None
    retry_after: float = 0
    # The fault was ours and is over, so there is nothing to back off from.
    retry_now: bool = False
    # A reason to ask for a person, beyond those that follow from the verdict.
    attention: str = ""
    # The service holds this failure under the key, and would only replay it.
    key_spent: bool = False


class CallFailed(Exception):
    """Ends a call early with its outcome."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.error)
        self.outcome = outcome


class NeedsPerson(Exception):
    """No call can be made for this step."""

    def __init__(self, reason: str, error: str = "") -> None:
        super().__init__(reason, error)
        self.reason, self.error = reason, error
