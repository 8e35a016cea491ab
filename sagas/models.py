"""The engine's tables. Anyone may read them; only `sagas.store` writes them."""

from datetime import datetime, timedelta
from operator import attrgetter
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from sagas.config import engine
from sagas.decisions import Progress
from sagas.keys import derive_key
from sagas.states import UNFINISHED, Call, SagaState, State, Verdict

# The conditions of the partial indexes. A query must repeat one as it is, for SQLite to use it.
SCHEDULED = Q(wake_at__isnull=False, lease_token__isnull=True)
LEASED = Q(lease_token__isnull=False)
NEEDS_PERSON = Q(attention__gt="")
# Spelt out, since SQLite cannot match an IN list of parameters.
OPEN_STEP = Q(*(("state", state) for state in UNFINISHED), _connector=Q.OR) | NEEDS_PERSON


def is_stuck(now: datetime) -> Q:
    """The sagas shown in orange. Worked out when read, so it holds with every worker dead."""
    overdue = Q(overdue_at__lte=now)
    troubled = Step.objects.filter(OPEN_STEP, NEEDS_PERSON | overdue, saga=OuterRef("pk"))
    old = Q(started_at__lte=now - timedelta(seconds=engine().retry.escalate_after))
    return Q(closed_at=None) & (old | Q(Exists(troubled)))


class SagaQuerySet(models.QuerySet["Saga"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def stuck(self, now: datetime) -> Self:
        return self.filter(is_stuck(now))


class Saga(models.Model):
    kind = models.CharField(_("kind"), max_length=40)
    # What people know it by, such as an order id.
    subject = models.CharField(_("subject"), max_length=200)
    state = models.CharField(
        _("state"), max_length=12, choices=SagaState, default=SagaState.RUNNING
    )
    started_at = models.DateTimeField(_("started"))
    closed_at = models.DateTimeField(_("closed"), null=True)

    objects = SagaQuerySet.as_manager()

    class Meta:
        verbose_name = _("saga")
        verbose_name_plural = _("sagas")
        indexes = [
            models.Index(fields=["subject"], name="saga_subject"),
            models.Index(
                fields=["state", "id"],
                condition=Q(state=SagaState.UNDONE) | Q(state=SagaState.WITHDRAWN),
                name="saga_not_completed",
            ),
            models.Index(fields=["started_at"], name="saga_started"),
            models.Index(fields=["started_at"], condition=Q(closed_at=None), name="saga_open"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(state=SagaState.RUNNING, closed_at=None)
                | (~Q(state=SagaState.RUNNING) & Q(closed_at__isnull=False)),
                name="saga_closed_unless_running",
            )
        ]

    def __str__(self) -> str:
        return self.subject


class Step(models.Model):
    # Fixed when the step is planned
    saga = models.ForeignKey(Saga, models.PROTECT, related_name="steps")
    kind = models.CharField(_("saga kind"), max_length=40)
    name = models.CharField(_("step"), max_length=40)
    service = models.CharField(_("service"), max_length=100)
    key = models.CharField(_("reference"), max_length=32)
    body = models.JSONField(_("body"))
    compensates = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, db_index=False, related_name="compensations"
    )
    # Set where waiting does damage sooner than `escalate_after`.
    overdue_at = models.DateTimeField(null=True)

    # Progress
    state = models.CharField(_("state"), max_length=12, choices=State, default=State.PENDING)
    attention = models.CharField(_("needs a person because"), max_length=40, blank=True)
    wake_at = models.DateTimeField(_("next wake-up"), null=True)
    attempts = models.IntegerField(_("attempts"), default=0)
    last_error = models.CharField(_("last error"), max_length=200, blank=True)
    # The budget: sends counted against `max_attempts`, and when `give_up_after` began to run.
    attempts_spent = models.IntegerField(default=0)
    budget_from = models.DateTimeField()
    # Lookups in a row that led nowhere. They back off by themselves, and spend no attempt.
    idle_looks = models.IntegerField(default=0)
    # The current key: which one it is, whether it holds a failure, and its first use.
    key_serial = models.IntegerField(default=0)
    key_spent = models.BooleanField(default=False)
    key_used_at = models.DateTimeField(null=True)
    # When the last of each began: a send, a send of unknown outcome, a lookup that cleared the
    # way for a send, a failed call. `doubted_at` is never reset.
    sent_at = models.DateTimeField(null=True)
    doubted_at = models.DateTimeField(null=True)
    looked_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)

    # The lease, while a call is in flight
    calling = models.CharField(max_length=8, choices=Call, blank=True)
    lease_token = models.BigIntegerField(null=True)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("step")
        verbose_name_plural = _("steps")
        indexes = [
            models.Index(
                fields=["service", "wake_at", "id"], condition=SCHEDULED, name="step_scheduled"
            ),
            models.Index(fields=["service"], condition=LEASED, name="step_leased"),
            models.Index(fields=["saga"], condition=OPEN_STEP, name="step_open"),
            models.Index(
                fields=["attention", "service"], condition=NEEDS_PERSON, name="step_needs_person"
            ),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(calling="", lease_token=None, lease_until=None)
                | (Q(calling__gt="", lease_until__isnull=False) & LEASED),
                name="step_lease_is_whole",
            ),
            models.CheckConstraint(
                condition=~Q(state__in=[State.UNKNOWN, State.ACCEPTED])
                | Q(wake_at__isnull=False)
                | NEEDS_PERSON,
                name="step_in_doubt_is_watched",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def __copy__(self) -> "Step":
        """Made for every outcome, and Django's own goes the long way, through pickling."""
        twin = object.__new__(Step)
        vars(twin).update(vars(self))
        return twin

    @property
    def progress(self) -> Progress:
        return Progress._make(_read_progress(self))

    @property
    def idempotency_key(self) -> str:
        return derive_key(self.key, self.key_serial) if self.key_serial else self.key

    @property
    def is_open(self) -> bool:
        return self.state in UNFINISHED or bool(self.attention)


_read_progress = attrgetter(*Progress._fields)


class Attempt(models.Model):
    """One outcome, as it was reported."""

    step = models.ForeignKey(Step, models.PROTECT, related_name="history")
    call = models.CharField(_("call"), max_length=8, choices=Call)
    verdict = models.CharField(_("outcome"), max_length=12, choices=Verdict)
    error = models.CharField(_("error"), max_length=200, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    started_at = models.DateTimeField(_("started"))
    recorded_at = models.DateTimeField(_("recorded"))
    # It came after the worker had lost the step, and changed nothing.
    late = models.BooleanField(_("came too late"), default=False)

    class Meta:
        verbose_name = _("attempt")
        verbose_name_plural = _("attempts")

    def __str__(self) -> str:
        return f"{self.call}: {self.verdict}"


class Service(models.Model):
    """What all workers share about one service: its pause, its pace and its circuit."""

    name = models.CharField(_("service"), max_length=100, unique=True)
    paused_at = models.DateTimeField(_("paused"), null=True)
    next_call_at = models.DateTimeField(null=True)
    # By kind of call: how many have started, and the recent `sagas.circuit.Failure`s.
    calls_started = models.JSONField(default=dict)
    failures = models.JSONField(default=dict)
    # While the circuit is open: since when calls fail, and which kind.
    failing_since = models.DateTimeField(_("failing since"), null=True)
    failing_call = models.CharField(max_length=8, choices=Call, blank=True)
    failed_probes = models.IntegerField(default=0)
    probe_at = models.DateTimeField(_("next probe"), null=True)

    class Meta:
        verbose_name = _("service")
        verbose_name_plural = _("services")

    def __str__(self) -> str:
        return self.name

    @property
    def circuit_is_open(self) -> bool:
        return self.failing_since is not None


class Worker(models.Model):
    """A worker process's heartbeat. django-q2's own statistics show a stuck cluster as alive."""

    SILENT_AFTER = timedelta(seconds=15)

    name = models.CharField(max_length=300, unique=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
