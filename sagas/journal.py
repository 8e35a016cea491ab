"""Log lines that carry a saga's ids. With their level off, they cost nothing for each step."""

import logging
from collections.abc import Sequence

from sagas.definitions import Report
from sagas.models import Saga, Step
from sagas.states import FAILURES

logger = logging.getLogger(__name__)


def ids_of(step: Step) -> dict[str, object]:
    return {
        "saga_id": step.saga_id,
        "saga_kind": step.kind,
        "step_id": step.pk,
        "step": step.name,
        "service": step.service,
    }


def started(sagas: Sequence[Saga]) -> None:
    if logger.isEnabledFor(logging.INFO):
        for saga in sagas:
            ids = {"subject": saga.subject, "saga_id": saga.pk, "saga_kind": saga.kind}
            logger.info("Saga started", extra=ids)


def recorded(reports: Sequence[Report]) -> None:
    if not logger.isEnabledFor(logging.INFO):
        reports = [report for report in reports if _is_trouble(report)]
    if not (reports and logger.isEnabledFor(logging.WARNING)):
        return
    sagas = Saga.objects.filter(pk__in={report.step.saga_id for report in reports})
    subjects = dict(sagas.values_list("pk", "subject"))
    for report in reports:
        step = report.step
        logger.log(
            logging.WARNING if _is_trouble(report) else logging.INFO,
            "Step recorded",
            extra={
                "subject": subjects[step.saga_id],
                **ids_of(step),
                "call": report.call,
                "outcome": report.outcome.verdict,
                "error": report.outcome.error,
                "state": step.state,
                "attention": step.attention,
            },
        )


def _is_trouble(report: Report) -> bool:
    return report.outcome.verdict in FAILURES or bool(report.step.attention)
