"""Closing exceptions. Whatever must be paid or taken back is done on the order's own page."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet, Sum
from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json
from refunds.compensation.models import Mutex
from refunds.compensation.operations.base import FinanceOperation
from refunds.reconciliation.models import OPEN, Finding, Report
from sagas.store import NotAllowed

# Each act is one transaction, which must stay short.
MAX_AT_ONCE = 10_000


@dataclass(frozen=True)
class Exceptions:
    name: str
    result: str
    findings: QuerySet[Finding]


class ResolveExceptions(FinanceOperation[Exceptions]):
    """The target is `report:result` for all of one kind, or `report:result:finding` for one."""

    name, label = "resolve_exceptions", _("Close as explained")
    help = _(
        "This takes the exception off the queue and keeps your explanation. "
        "It pays nothing and changes no refund."
    )

    def lock(self, target: str) -> Exceptions:
        report_id, result, *one = target.split(":")
        report = Report.objects.get(pk=report_id)
        Mutex.hold(f"reports of {report.provider}")
        findings = report.findings.filter(OPEN, result=result)
        if one:
            finding = report.findings.get(pk=one[0])
            return Exceptions(str(finding), result, findings.filter(pk=finding.pk))
        first = findings.order_by("pk").values("pk")[:MAX_AT_ONCE]
        return Exceptions(str(report)[:200], result, Finding.objects.filter(pk__in=first))

    def subject(self, target: Exceptions) -> tuple[str, None]:
        return target.name, None

    def facts(self, target: Exceptions) -> Json:
        totals = target.findings.values_list("currency").annotate(Sum("amount"))
        return {
            "exception_kind": target.result,
            "exception_count": target.findings.count(),
            "exception_totals": dict(totals.order_by("currency")),
        }

    def check(self, target: Exceptions, params: Json, now: datetime) -> None:
        if not target.findings.exists():
            raise NotAllowed(_("This is no longer open."))

    def perform(self, target: Exceptions, params: Json, now: datetime) -> None:
        target.findings.update(resolved_at=now)
