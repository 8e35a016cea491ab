"""Reconciling a report, both ways. It only ever writes findings: a file moves no money."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import date, datetime
from itertools import islice
from typing import IO

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from refunds.compensation.chunks import one_of_many
from refunds.compensation.days import Span, day_of, span_of
from refunds.compensation.models import Mutex
from refunds.config import business
from refunds.models import Repayment
from refunds.reconciliation.matching import THROUGH_A_PROVIDER, Matcher, load
from refunds.reconciliation.models import OPEN, Finding, Report, Result
from refunds.reconciliation.reading import Contents, Line
from refunds.reconciliation.sheets import BadReport
from sagas import clock
from sagas.keys import derive_key
from sagas.models import Service

CHUNK = 1000


class Import:
    """Making one reads and checks the whole file, or raises `BadReport` having stored nothing."""

    def __init__(
        self,
        provider: str,
        file: IO[bytes],
        name: str,
        *,
        user: User | None = None,
        first_day: date | None = None,
        last_day: date | None = None,
        tell: Callable[[str], None] = lambda progress: None,
    ) -> None:
        known = business().providers
        if not (provider in known or Service.objects.filter(name=provider).exists()):
            names = {"provider": provider, "known": ", ".join(known) or "—"}
            raise BadReport(_("No provider is named %(provider)s. These are: %(known)s.") % names)
        if bool(first_day) != bool(last_day) or (first_day and last_day and first_day > last_day):
            raise BadReport(_("Give both a first and a last day, in that order, or neither."))

        self.tell, self.days_given = tell, {first_day, last_day} - {None}
        self.contents = Contents(file, tell)
        self.counts: Counter[str] = Counter()
        # Repayments that failed for us, and that this file has so far shown only as paid.
        self.awaiting_reversal: set[int] = set()
        self.days_matched: set[date | None] = set()

        name = "".join(filter(str.isprintable, name))[:255]
        unfinished = Report.objects.filter(provider=provider, name=name, working_at__isnull=False)
        self.report = Report(
            # The same file again takes the place of an import that was interrupted.
            pk=unfinished.values_list("pk", flat=True).last(),
            provider=provider,
            name=name,
            imported_by=user,
            imported_at=clock.now(),
            working_at=clock.now(),
            rows=self.contents.rows,
            other_rows=self.contents.other_rows,
        )
        self.report.save()

    def run(self) -> Report:
        """If it is interrupted, import the file again."""
        report = self.report
        with closing(self.contents) as contents:
            lines = contents.lines()
            while chunk := list(islice(lines, CHUNK)):
                self._take(chunk)
                self.tell(f"Matching: {report.rows_done:,} of {report.rows:,} rows")

        days = self.days_given or contents.days - {None} or self.days_matched
        if covered := sorted(filter(None, days)):
            report.first_day, report.last_day = covered[0], covered[-1]
            self._find_only_ours(span_of(covered[0], covered[-1], contents.zone))
        report.counts = {result: self.counts[result] for result in Result.values}
        report.working_at = None
        report.save()
        return report

    def _take(self, chunk: Sequence[tuple[Line, str, int]]) -> None:
        provider, now = self.report.provider, self.report.imported_at
        lines = {derive_key(provider, identity, nth): line for line, identity, nth in chunk}
        self.report.rows_done += len(chunk)
        with one_of_many():
            self._take_turn()
            known = Finding.objects.in_bulk(lines, field_name="key")
            matcher, findings = Matcher(provider, list(lines.values())), []
            for key, line in lines.items():
                result, ours = matcher.judge(line, key)
                if ours and not line.reversal:
                    self.days_matched.add(day_of(ours.paid_at or ours.recorded_at))
                if ours and result == Result.ONLY_THEIRS:
                    self.awaiting_reversal.add(ours.pk)
                earlier = known.get(key)
                # An open exception is judged anew: our own records may have caught up since.
                if earlier and (earlier.resolved_at or earlier.result == result):
                    self.counts[earlier.result] += 1
                    continue
                self.counts[result] += 1
                findings.append(
                    Finding(
                        key=key,
                        report=self.report,
                        result=result,
                        repayment_id=ours.pk if ours else None,
                        resolved_at=now if result == Result.MATCHED else None,
                        **line._asdict(),
                    )
                )
            Finding.objects.bulk_create(
                findings,
                update_conflicts=True,
                unique_fields=["key"],
                update_fields=["result", "repayment", "resolved_at"],
            )
            self._clear_explained(findings, now)
        self.report.known_rows += len(known)

    def _clear_explained(self, findings: Sequence[Finding], now: datetime) -> None:
        """Closes the exceptions to which these lines were the missing half."""
        shown = {each.repayment_id for each in findings if each.result != Result.DUPLICATE}
        failed = {f.repayment_id for f in findings if f.reversal and f.result == Result.MATCHED}
        exceptions = Finding.objects.filter(OPEN)
        cleared = {"result": Result.MATCHED, "resolved_at": now}
        exceptions.filter(repayment__in=shown - {None}, result=Result.ONLY_OURS).update(**cleared)
        exceptions.filter(repayment__in=failed, result=Result.ONLY_THEIRS).update(**cleared)
        in_this_file = len(failed & self.awaiting_reversal)
        self.counts.update({Result.ONLY_THEIRS: -in_this_file, Result.MATCHED: in_this_file})

    def _find_only_ours(self, span: Span) -> None:
        """Our confirmed refunds of those days that no report has shown."""
        provider = self.report.provider
        shown = Finding.objects.filter(repayment=OuterRef("pk"), row__isnull=False)
        unshown = Repayment.objects.filter(
            ~Exists(shown.exclude(result=Result.DUPLICATE)),
            provider=provider,
            method__in=THROUGH_A_PROVIDER,
            failed_at=None,
            refund__payment__captured=True,  # A void moves no money, so no report lists it.
        )
        remaining = unshown.filter(span.holds("paid_at")).order_by("paid_at", "pk")
        while chunk := load(remaining[:CHUNK]):
            with one_of_many():
                self._take_turn()
                # Read again under the lock, in case another import has just shown one of them.
                missing = load(unshown.filter(pk__in=[ours.pk for ours in chunk]))
                findings = [
                    Finding(
                        key=derive_key(provider, Result.ONLY_OURS, ours.pk),
                        report=self.report,
                        result=Result.ONLY_OURS,
                        repayment_id=ours.pk,
                        refund_id=ours.refund_id,
                        reference=ours.reference,
                        payment_id=ours.payment_id,
                        amount=ours.amount,
                        currency=ours.currency,
                        day=day_of(ours.paid_at or ours.recorded_at),
                    )
                    for ours in missing
                ]
                Finding.objects.bulk_create(findings, ignore_conflicts=True)
            self.counts[Result.ONLY_OURS] += len(findings)
            self.tell(f"Only ours so far: {self.counts[Result.ONLY_OURS]:,}")
            last = chunk[-1]
            rest = unshown.filter(paid_at__gte=last.paid_at, paid_at__lt=span.end)
            remaining = rest.exclude(paid_at=last.paid_at, pk__lte=last.pk).order_by(
                "paid_at", "pk"
            )

    def _take_turn(self) -> None:
        Mutex.hold(f"reports of {self.report.provider}")
        self.report.working_at = clock.now()
        self.report.save(update_fields=["rows_done", "working_at"])
