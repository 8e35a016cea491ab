from datetime import timedelta

import pytest
from django.contrib.auth.models import Group, User
from django.db.models import Sum

from refunds.acts.models import Act
from refunds.compensation.models import Accrual
from sagas import store
from tests.world import HOUR, MINUTE, cancellation, partial_refund

APPROVALS = "/admin/approvals/"


@pytest.fixture
def in_doubt(world):
    """The provider may have paid, and offers neither keys nor a lookup."""
    world.configure(providers={"keyless": {"lookup": "none"}})
    world.fail("keyless", status=502, times=1)
    world.cancel(provider="keyless")
    world.run(HOUR)
    return world


def test_the_story_says_what_happened_and_what_comes_next(world, ops):
    world.fail("keyed", call="send", status=429)
    world.cancel()
    world.run()
    text = ops.saga().text
    assert "455.00 back by 7 Feb 2027, 12:40." in text
    assert "The call to keyed did not go through. HTTP 429" in text
    assert "What happens next: We try again in" in text
    assert "Suggested: Retry now." in text
    assert "Accruals Restaurant r-17 Cooking" in text
    store.pause("keyed", world.now)
    assert "Waits until someone resumes keyed." in ops.saga().text


def test_our_own_books_are_not_called_a_service(world, ops):
    world.fail("order", status=422)
    world.cancel()
    world.run()
    assert "Recorded in our books." in ops.saga().text
    for page in (ops.saga(), ops.open("/admin/queue/"), ops.open("/admin/")):
        assert "would not cancel" in page.text
        assert "local" not in page.text


def test_only_safe_actions_are_offered_or_accepted(in_doubt, ops):
    page = ops.saga()
    assert page.offers("It was paid")
    assert not page.offers("Retry now")
    form = ops.follow(page, "It was paid")
    unsafe = form.url.replace("was_paid", "hold_for_bank_transfer")
    assert "not safe" in ops.open(unsafe).text
    assert "not safe" in ops.post(unsafe, **form.hidden, reason="why not").text
    assert not Act.objects.exists()


def test_paying_again_takes_a_second_person(in_doubt, ops, approver):
    form = ops.follow(ops.saga(), "It was not paid; send again")
    assert "A second person must approve" in form.text
    ops.send(form, reason="Not in their dashboard")
    in_doubt.run(MINUTE)
    assert in_doubt.paid() == []

    text = approver.open(APPROVALS).text
    for said in ("send again: IZM-1", "Not in their dashboard", "pay-IZM-1", "May have happened"):
        assert said in text
    assert "Approved" in approver.decide(Act.objects.get()).text
    assert "already been decided" in approver.decide(Act.objects.get()).text
    in_doubt.run(MINUTE)
    assert in_doubt.paid() == [45500]
    assert "approver approved." in ops.saga().text


def test_not_even_a_superuser_approves_their_own_request(in_doubt, ops):
    User.objects.update(is_superuser=True)
    ops.send(ops.follow(ops.saga(), "It was paid"), reference="re_1")
    assert 'value="approve"' not in ops.open(APPROVALS).html
    assert "their own request" in ops.decide(Act.objects.get()).text
    assert Act.objects.get().state == Act.State.WAITING


@pytest.mark.parametrize("asks", ["superuser", "puppet"])
def test_a_superuser_is_not_their_own_second_person(in_doubt, person, approver, asks):
    root = person(name="root")
    User.objects.filter(username="root").update(is_superuser=True)
    roles = Group.objects.filter(name__in=["Ops", "Approver"]).values_list("pk", flat=True)
    passwords = dict.fromkeys(["password1", "password2"], "known-to-its-maker")
    root.post("/admin/auth/user/add/", username="puppet", groups=list(roles), **passwords)
    puppet = person("Ops", "Approver", name="puppet")
    first, second = (root, puppet) if asks == "superuser" else (puppet, root)

    first.send(first.follow(first.saga(), "It was paid"), reference="re_1")
    assert 'value="approve"' not in second.open(APPROVALS).html
    assert "someone else must decide" in second.decide(Act.objects.get()).text
    assert Act.objects.get().state == Act.State.WAITING
    assert "Approved" in approver.decide(Act.objects.get()).text


@pytest.mark.parametrize("tie", ["password", "e-mail"])
def test_nor_is_an_account_that_was_taken_over_or_is_also_theirs(in_doubt, ops, approver, tie):
    ops.send(ops.follow(ops.saga(), "It was paid"), reference="re_1")
    if tie == "password":
        User.objects.filter(username="ops").update(is_superuser=True)
        passwords = dict.fromkeys(["password1", "password2"], "known-to-its-maker")
        ops.post(f"/admin/auth/user/{approver.user.pk}/password/", **passwords)
        approver.client.force_login(User.objects.get(username="approver"))
    else:
        User.objects.filter(username="ops").update(email="Ada@example.com")
        User.objects.filter(username="approver").update(email="ada@example.com")
    approver.decide(Act.objects.get())
    assert Act.objects.get().state == Act.State.WAITING
    assert "someone else must decide" in approver.open(APPROVALS).text


def test_only_its_author_takes_a_request_back_and_only_while_it_waits(in_doubt, ops, approver):
    ops.send(ops.follow(ops.saga(), "It was paid"), reference="mistyped")
    mistake = Act.objects.get()
    assert "Take the request back" in ops.open(APPROVALS).text
    assert approver.decide(mistake, "take_back").status == 403
    assert "Taken back" in ops.decide(mistake, "take_back").text
    assert "already been decided" in approver.decide(mistake).text
    assert "The request was taken back." in ops.saga().text

    ops.send(ops.follow(ops.saga(), "It was paid"), reference="re_1")
    approver.decide(corrected := Act.objects.latest("pk"))
    assert "already been decided" in ops.decide(corrected, "take_back").text
    assert Act.objects.latest("pk").state == Act.State.DONE


def test_an_approval_is_void_once_the_outcome_has_changed(in_doubt, ops, approver):
    ops.send(ops.follow(ops.saga(), "It was not paid; send again"))
    ops.send(ops.follow(ops.saga(), "It was paid"), reference="re_1")
    again, paid = Act.objects.order_by("pk")
    approver.decide(paid)
    assert "State May have happened → Done" in approver.decide(again).text
    in_doubt.run(MINUTE)
    assert in_doubt.paid() == []


def test_a_missing_reference_or_reason_loses_nothing(in_doubt, ops):
    form = ops.follow(ops.saga(), "It was paid")
    assert "Seen it" in ops.send(form, reference=" ", reason="Seen it").html
    assert 'value="re_9"' in ops.send(form, reference="re_9", reason=" ").html
    assert "damaged" in ops.send(form, reference="re_9", seen="{}").text
    assert not Act.objects.exists()


def test_a_double_click_acts_once_and_a_stale_form_says_what_changed(world, ops, person):
    world.fail("restaurant", status=400)
    world.cancel(stage="preparing")
    world.run()
    colleague = person("Ops", name="colleague")
    form, theirs = (who.follow(who.saga(), "Confirmed by phone") for who in (ops, colleague))
    assert '"preparing" selected' in form.html
    for _ in range(2):
        assert "Confirmed by phone: done." in ops.send(form, stage="cooking").text
    assert "Still open: Yes → No." in colleague.send(theirs, stage="ready").text
    assert [accrual.amount for accrual in Accrual.objects.all()] == [33600]
    assert Act.objects.count() == 1


def test_one_call_covers_a_kitchens_orders_and_leads_back_to_the_queue(world, ops):
    world.cancel("told")
    world.run()
    world.fail("restaurant", status=400)
    world.cancel_all([cancellation("a"), cancellation("b"), cancellation("c", restaurant_id="r-2")])
    world.run()
    form = ops.follow(ops.open("/admin/queue/?tab=all"), "Confirmed by phone")
    assert "Also not yet told of b Still open" in form.text
    assert ops.send(form, stage="ready").url == "/admin/queue/?tab=all"

    elsewhere = ops.open(ops.saga("b").link("Confirmed by phone") + "?next=//elsewhere.invalid/")
    assert elsewhere.link("Go back") == ops.saga("b").url


def test_a_bank_transfer_is_held_for_then_recorded(world, ops, approver, support):
    world.fail("keyed", call="send", status=422, times=1)
    world.cancel()
    world.run()
    ops.send(ops.follow(ops.saga(), "Pay by bank transfer"))
    ops.send(ops.follow(ops.saga(), "Record the bank transfer"), reference="EFT-77")
    approver.decide(Act.objects.latest("pk"))
    world.run(HOUR)
    assert world.paid() == []
    text = support.order().text
    assert "to your bank account" in text
    assert "EFT-77" in text
    assert "1 attempt Paid another way" in ops.saga().text


def test_a_transfer_that_awaits_approval_is_not_overlooked(world, ops, person, approver):
    world.fail("keyed", call="send", status=422, times=1)
    world.cancel()
    world.run()
    ops.send(ops.follow(ops.saga(), "Pay by bank transfer"))
    ops.send(ops.follow(ops.saga(), "Record the bank transfer"), reference="EFT-77")

    colleague, warning = person("Ops", name="colleague"), "ops asked for approval. Talk to them"
    assert "Suggested" not in colleague.saga().text
    form = colleague.follow(colleague.saga(), "No transfer was made")
    assert warning in form.text
    colleague.send(form)
    assert warning in approver.open(f"/admin/acts/act/{Act.objects.latest('pk').pk}/change/").text


def test_the_wallet_needs_the_consent_on_record(world, ops, approver):
    world.fail("keyed", call="send", status=422)
    world.cancel()
    world.run()
    form = ops.follow(ops.saga(), "Refund to the wallet")
    assert "required" in ops.send(form).text
    ops.send(form, consent="Call 4411")
    assert "Customer's consent Call 4411" in approver.open(APPROVALS).text
    approver.decide(Act.objects.get())
    world.run()
    assert [(r.provider, r.amount) for r in world.record.refunds["pay-IZM-1"]] == [
        ("wallet", 45500)
    ]


def test_the_remainder_is_sent_after_someone_elses_refund(world, ops, approver):
    world.record.add_refund(
        provider="keyed",
        payment_id="pay-IZM-1",
        amount=3000,
        currency="TRY",
        reference=None,
        status="succeeded",
        created_at=0,
    )
    world.cancel()
    world.run()
    assert "Someone else's refund TRY 30.00 · keyed re_000001" in ops.saga().text
    form = ops.follow(ops.saga(), "Send the remainder")
    assert 'value="425.00"' in form.html
    assert "Give an amount from" in ops.send(form, amount="455").text
    ops.send(form, amount="425,00")
    approver.decide(Act.objects.get())
    assert ops.open("/admin/").context["owed"] == [("TRY", 42500)]
    world.run()
    assert world.paid() == [3000, 42500]


def test_part_of_a_known_order_is_refunded(world, ops, approver):
    world.post("refunds", partial_refund("ayran", 6000))
    world.run()
    form = ops.follow(ops.order(), "Refund part of the order")
    assert "ambiguous" in ops.send(form, amount="1.250").text
    ops.send(form, amount="12,50", reason="Cold soup")
    assert "ops asked for approval." in ops.order().text
    request = approver.open(APPROVALS)
    assert "12.50 As things stood Payment keyed · pay-IZM-1 Charged TRY 455.00" in request.text
    assert "Tell the customer" in approver.follow(request, "IZM-1").text
    approver.decide(Act.objects.get())
    world.run()
    assert world.paid() == [6000, 1250]
    assert "Cold soup" in ops.saga().text


def test_a_service_is_paused_and_resumed(world, ops):
    ops.send(ops.open("/admin/do/pause/keyed/"))
    world.cancel()
    world.run(MINUTE)
    assert world.paid() == []
    ops.send(ops.follow(ops.open("/admin/"), "Resume"))
    world.run()
    assert world.paid() == [45500]
    assert ops.open("/admin/do/pause/misspelt/").status == 404


def test_an_approver_finds_and_releases_braked_refunds(world, ops, approver):
    world.configure(refunds={"hold_above": {"TRY": 100}})
    world.cancel_all([cancellation("a"), cancellation("b")])
    world.run()
    assert not ops.open("/admin/queue/").offers("Release all")
    approver.send(approver.follow(approver.open(APPROVALS), "Release all"))
    world.run()
    assert world.paid("a") == world.paid("b") == [45500]


def test_a_callers_mistakes_are_withdrawn_by_filter(world, ops, approver):
    world.cancel("meant")
    world.now += timedelta(hours=1)
    store.pause("keyed", world.now)
    world.cancel_all([cancellation("a"), cancellation("b"), cancellation("c", restaurant_id="r-2")])
    world.run()
    listed = ops.open("/admin/sagas/saga/?since=2027-02-06T13:00&restaurant=r-17")
    preview = ops.follow(listed, "Withdraw all")
    assert "Cancellations 2" in preview.text
    world.cancel("after the preview")
    ops.send(preview)
    assert Act.objects.get().subject == "a … b (2)"
    for page in (preview, approver.open(APPROVALS)):
        assert "may already have stopped 2 of these orders" in page.text

    result = approver.decide(Act.objects.get()).text
    assert "a Withdrawn Cancel the order · Tell the kitchen" in result
    store.unpause("keyed", world.now)
    world.run()
    orders = ("meant", "a", "b", "c", "after the preview")
    assert [sum(world.paid(order)) for order in orders] == [45500, 0, 0, 45500, 45500]
    assert Accrual.objects.filter(cancellation__saga__subject="a").aggregate(n=Sum("amount")) == {
        "n": 0
    }
    assert "ops asked for approval." in ops.saga("a").text
    assert "was withdrawn. No refund is due." in ops.order("a").text


def test_one_cancellation_is_withdrawn_from_its_page(world, ops):
    world.cancel_all([cancellation("a"), cancellation("b")])
    ops.send(ops.follow(ops.saga("b"), "Withdraw"))
    assert Act.objects.get().params == {"sagas": [world.step("order", "b").saga_id]}
