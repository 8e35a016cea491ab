"""A saga in plain words: what has happened, and what each step does next."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from refunds import reasons
from refunds.acts.models import Act
from refunds.console.describing import Row, describe_params, label_of
from refunds.console.formats import duration, moment
from refunds.console.models import Note
from refunds.models import OutsideRefund, PartialRefund, Payment, Refund
from refunds.money import format_money
from refunds.operations import STEP_OPERATIONS
from refunds.operations.orders import RefundPart
from refunds.refunding import is_refund
from sagas.definitions import LOCAL
from sagas.models import Attempt, Saga, Service, Step
from sagas.states import UNFINISHED, Call, SagaState, State, Verdict

MOST_ATTEMPTS = 200

KINDS = {
    "cancellation": _("Cancellation"),
    "partial_refund": _("Partial refund"),
    "payout": _("Payout"),
    "event": _("Event"),
}
STEPS = {
    "order": _("Cancel the order"),
    "hold_accruals": _("Hold the order's accruals"),
    "payment": _("Refund the payment"),
    "wallet": _("Refund to the wallet"),
    "restaurant": _("Tell the kitchen"),
    "accrue_restaurant": _("Compensate the restaurant"),
    "courier": _("Release the courier"),
    "accrue_courier": _("Compensate the courier"),
    "campaign": _("Restore coupons and points"),
    "voucher": _("Issue a voucher"),
    "book": _("Book the statement"),
    "reverse_entry": _("Reverse the booking"),
    "transfer": _("Transfer the money"),
    "deliver": _("Deliver the event"),
}
SENDS: dict[str, str | Promise] = {
    Verdict.DONE: _("Confirmed by %(service)s."),
    Verdict.ACCEPTED: _("Accepted by %(service)s, but not confirmed yet."),
    Verdict.NOT_DONE: _("The call to %(service)s did not go through."),
    Verdict.UNKNOWN: _("No clear answer came from %(service)s, so it may have gone through."),
    Verdict.REFUSED: _("Refused by %(service)s."),
    Verdict.BROKEN: _("Our request or set-up was rejected by %(service)s."),
    Verdict.DEFERRED: _("Not possible at %(service)s yet."),
}
LOOKS: dict[str, str | Promise] = {
    Verdict.DONE: _("We checked with %(service)s: it went through."),
    Verdict.ACCEPTED: _("We checked with %(service)s: it is still pending."),
    Verdict.REFUSED: _("We checked with %(service)s: it failed there."),
    Verdict.ABSENT: _("We checked with %(service)s: nothing of ours is there."),
}
VERDICT_TONES: dict[str, str] = {
    Verdict.DONE: "good",
    Verdict.NOT_DONE: "warn",
    Verdict.UNKNOWN: "warn",
    Verdict.REFUSED: "bad",
    Verdict.BROKEN: "bad",
}
STATE_TONES: dict[str, str] = {
    State.DONE: "good",
    State.COMPENSATED: "good",
    State.ACCEPTED: "info",
    State.UNKNOWN: "warn",
    State.FAILED: "bad",
    Refund.Status.PROMISED: "info",
    Refund.Status.SENT: "info",
    Refund.Status.PAID: "good",
    Act.State.WAITING: "info",
    Act.State.REJECTED: "bad",
    SagaState.RUNNING: "info",
    SagaState.COMPLETED: "good",
}


@dataclass(frozen=True)
class Entry:
    at: datetime
    heading: str | Promise
    text: str = ""
    tone: str = ""
    # The cause of a failure, and what the service said in full.
    error: str = ""
    detail: str = ""
    # A person's own words.
    quote: str = ""
    rows: list[Row] = field(default_factory=list)
    act: Act | None = None


def kind_label(kind: str) -> str:
    return str(KINDS.get(kind, kind))


def step_label(name: str) -> str:
    return str(STEPS.get(name, name))


def state_label(step: Step) -> str:
    """In this trade, "compensated" would be read as money on top of the refund."""
    if step.state == State.COMPENSATED and is_refund(step):
        return str(_("Paid another way"))
    return step.get_state_display()


def what_next(step: Step, service: Service | None, now: datetime) -> str:
    if step.calling:
        return str(_("A call is in flight."))
    if not step.is_open:
        return ""
    sends = step.progress.wants_sending
    if step.wake_at is None:
        return str(
            _("Nothing happens until a person acts.")
            if step.attention
            else _("Waits for the step before it.")
        )
    if service and service.paused_at:
        return str(_("Waits until someone resumes %(service)s.") % {"service": service})
    if service and service.circuit_is_open:
        text = _("Waits for %(service)s to recover. The next probe is at %(time)s.")
        return text % {"service": service, "time": moment(service.probe_at)}
    if step.wake_at <= now:
        return str(_("Due now: the next free worker takes it."))
    text = (
        _("We try again in %(wait)s (%(time)s).")
        if sends
        else _("We check again in %(wait)s (%(time)s).")
    )
    return text % {"wait": duration(step.wake_at - now), "time": moment(step.wake_at)}


def about(step: Step) -> list[Row]:
    """Enough to find the step in the other system."""
    rows = [(_("Step"), f"{step_label(step.name)} ({step.service})")]
    if is_refund(step):
        rows += [(_("Payment"), step.body["payment_id"]), (_("Our reference"), step.key)]
    return [(str(label), value) for label, value in rows]


def about_payment(payment: Payment) -> list[Row]:
    name = f"{payment.label or payment.provider} · {payment.payment_id}"
    charged = format_money(payment.amount, payment.order.currency)
    return [(str(_("Payment")), name), (str(_("Charged")), charged)]


def trouble(step: Step) -> str:
    error = step.last_error if step.state in (*UNFINISHED, State.FAILED) else ""
    return " · ".join(filter(None, [reasons.describe(step.attention), error]))


def timeline(saga: Saga) -> list[Entry]:
    """Oldest first. Of a very long history, only the latest attempts."""
    attempts = Attempt.objects.filter(step__saga=saga).select_related("step").order_by("-pk")
    payments = Refund.objects.filter(step__saga=saga).values("payment")
    outside = OutsideRefund.objects.filter(payment__in=payments, failed=False)
    entries = [
        _beginning(saga),
        *(entry for act in acts_of(saga) for entry in _act(act)),
        *map(_attempt, list(attempts[:MOST_ATTEMPTS])[::-1]),
        *map(_outside_refund, outside),
        *map(note_entry, saga.notes.select_related("author", "recipient").order_by("pk")),
    ]
    if saga.closed_at:
        took = _("After %(time)s.") % {"time": duration(saga.closed_at - saga.started_at)}
        tone = STATE_TONES.get(saga.state, "")
        entries.append(Entry(saga.closed_at, saga.get_state_display(), took, tone))
    return sorted(entries, key=lambda entry: entry.at)


def acts_of(saga: Saga) -> list[Act]:
    acts = Act.objects.select_related("actor", "approver")
    found = [*acts.filter(saga=saga), *acts.filter(mentions__saga=saga)]
    if refund := PartialRefund.objects.filter(saga=saga).first():
        # The act that made the saga could not name it.
        same_order = acts.filter(operation=RefundPart.name, subject=saga.subject)
        found += same_order.filter(result__request_id=refund.request_id)
    return found


def requests_about(step: Step) -> list[Act]:
    """Those that wait for approval. They are rivals: the first to be approved voids the rest."""
    acts = Act.objects.filter(saga=step.saga_id, target=str(step.pk), state=Act.State.WAITING)
    on_steps = [operation.name for operation in STEP_OPERATIONS]
    return list(acts.filter(operation__in=on_steps).select_related("actor").order_by("pk"))


def note_entry(note: Note) -> Entry:
    if note.recipient:
        text = _("By %(author)s, to %(recipient)s.")
    else:
        text = _("By %(author)s, until %(time)s.") if note.until else _("By %(author)s.")
    names = {"author": note.author, "recipient": note.recipient, "time": moment(note.until)}
    return Entry(note.written_at, note.get_kind_display(), text % names, "info", quote=note.text)


def _beginning(saga: Saga) -> Entry:
    promises = [
        _("We promised %(amount)s back by %(time)s.")
        % {"amount": format_money(refund.amount, refund.currency), "time": moment(refund.due_by)}
        for refund in Refund.objects.filter(step__saga=saga).order_by("pk")
    ]
    heading = _("%(kind)s accepted") % {"kind": kind_label(saga.kind)}
    return Entry(saga.started_at, heading, " ".join(promises), "info")


def _outside_refund(found: OutsideRefund) -> Entry:
    amount = format_money(found.amount, found.payment.order.currency)
    text = f"{amount} · {found.provider} {found.provider_refund_id}"
    return Entry(found.found_at, _("Someone else's refund"), text, "warn")


def _attempt(attempt: Attempt) -> Entry:
    if attempt.step.service == LOCAL and attempt.verdict == Verdict.DONE:
        text: str | Promise = _("Recorded in our books.")
    elif attempt.call == Call.SEND:
        text = SENDS.get(attempt.verdict, "%(outcome)s")
    elif attempt.call == Call.LOOK:
        text = LOOKS.get(attempt.verdict, _("Checking with %(service)s settled nothing."))
    elif attempt.call == Call.NOTICE:
        text = _("Notice from %(service)s: %(outcome)s.")
    else:
        text = _("A person recorded: %(outcome)s.")
    said = str(text) % {"service": attempt.step.service, "outcome": attempt.get_verdict_display()}
    if attempt.late:
        said += " " + str(_("This came too late to change anything."))
    tone = VERDICT_TONES.get(attempt.verdict, "")
    heading = step_label(attempt.step.name)
    return Entry(attempt.recorded_at, heading, said, tone, attempt.error, attempt.detail)


def _act(act: Act) -> Iterator[Entry]:
    at_once = act.state == Act.State.DONE and not act.approver
    text = _("By %(author)s.") if at_once else _("%(author)s asked for approval.")
    label, rows = label_of(act), describe_params(act)
    said = text % {"author": act.actor}
    yield Entry(act.requested_at, label, said, "info", quote=act.reason, rows=rows, act=act)
    if act.decided_at and not at_once:
        decisions: dict[str, str | Promise] = {
            Act.State.DONE: _("%(approver)s approved."),
            Act.State.REJECTED: _("%(approver)s rejected the request."),
            Act.State.TAKEN_BACK: _("The request was taken back."),
            Act.State.VOID: _("The request became void, because things had changed."),
        }
        said = str(decisions[act.state]) % {"approver": act.approver}
        yield Entry(act.decided_at, label, said, "info", quote=act.decision_note, act=act)
