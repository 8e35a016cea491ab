import re
from datetime import timedelta

import pytest
from django.db import connection
from django.utils.http import urlencode

from refunds.console.search import find_orders, lookups
from refunds.money import format_money
from sagas import store
from tests.world import DAY, cancellation

AMOUNT = format_money(45500, "TRY").replace("\u00a0", " ")


def visa(**fields):
    return [
        {
            "provider": "keyed",
            "payment_id": "pay-IZM-1",
            "amount": 45500,
            "label": "Visa 4242",
            **fields,
        }
    ]


def test_the_search_is_forgiving(world):
    world.cancel("İZM-ılık 7", customer_id="Müşteri-1", customer_phone="+90 532 111 22 33")
    world.cancel("other", customer_phone="0532 111 22 34")
    world.run()
    [refund] = world.record.refunds["pay-İZM-ılık 7"]
    typed = [
        *("İZM-ılık 7", " #izm-ILIK7 ", "IZM - ilik 7", "ızm ilik 7", "MÜŞTERİ-1", "musteri-1"),
        *("05321112233", "532 111 22 33", "+90 (532) 111-22-33", "0090 532 111 2233"),
        *("PAY-izm-ilik7", refund.id.upper(), refund.reference),
    ]
    found = {text: [order.order_id for order in find_orders(text)] for text in typed}
    assert found == {text: ["İZM-ılık 7"] for text in typed}
    assert [find_orders(text) for text in ("", "#", "İZM", "%", "().-().-")] == [[]] * 5


def test_every_way_of_searching_uses_an_index(db):
    ways = lookups("05321112233")
    assert len(ways) == 6
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL enable_seqscan = off")
    for way in ways:
        plan = way.explain()
        assert re.search(r"(Index Cond: \(+|INDEX \w+ \()(\w+_key|reference)\b", plan), plan


def test_one_match_opens_the_order_and_several_are_listed(world, support):
    world.cancel_all([cancellation("a-1"), cancellation("a-2")])
    assert "Tell the customer" in support.open("/admin/search/?q=%23A-1").text
    assert re.search("a-2.*a-1", support.open("/admin/search/?q=c-881").text)
    assert "Nothing matches “b”" in support.open("/admin/search/?q=b").text
    for bad in ("a\0", "a" * 5000):
        assert support.open(f"/admin/search/?{urlencode({'q': bad})}").status == 200


def test_promised_sent_and_confirmed_are_different_things(world, support):
    world.fail("keyed", call="send", effect="pending")
    world.cancel(payments=visa())
    assert (
        "Your order was cancelled on 6 February 2027. We will refund "
        f"{AMOUNT} to Visa 4242 by 7 Feb 2027, 12:40, as promised on 6 February 2027, "
        "and it should show by 21 February 2027."
    ) in support.order().text

    world.run()
    text = support.order().text
    assert f"We have sent a refund of {AMOUNT} to Visa 4242 and are waiting" in text
    assert "Confirmed Not yet" in text

    world.record.refunds["pay-IZM-1"][0].status = "succeeded"
    world.run(120)
    assert (
        f"We refunded {AMOUNT} to Visa 4242 on 6 February 2027, and it should show by 20 February"
    ) in support.order().text


def test_a_refund_that_was_received_and_then_refused_never_reads_as_paid(world, support):
    world.fail("keyed", call="send", effect="pending")
    world.cancel()
    world.run()
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(120)
    text = support.order().text
    assert "We will refund" in text
    assert "Sent Not yet" in text


def test_a_late_refund_gets_no_made_up_date(world, support):
    store.pause("keyed", world.now)
    world.cancel()
    world.now += timedelta(seconds=2 * DAY)
    text = support.order().text
    assert "It is taking longer than it should" in text
    assert "show by" not in text


@pytest.mark.parametrize(
    ("payments", "said"),
    [
        ([], "You were not charged for it."),
        (visa(captured=False), f"the hold of {AMOUNT} on Visa 4242 has been released."),
        (visa(already_refunded=45500), "No refund is due."),
    ],
)
def test_orders_with_nothing_to_pay_back(world, support, payments, said):
    world.cancel(payments=payments)
    world.run()
    assert said in support.order().context["view"].sentence.replace("\u00a0", " ")


def test_support_escalates_and_reads_the_answer(world, support, ops):
    world.cancel()
    world.run()
    assert "Say what ops should look into" in support.send(support.order(), kind="escalate").text
    support.send(support.order(), kind="escalate", text="Nothing on her statement")
    assert "Escalated by support" in ops.open("/admin/").text
    queue = ops.open("/admin/queue/")
    assert "Nothing on her statement" in queue.text

    ops.send(ops.follow(queue, "IZM-1"), kind="answer", text="It left on Saturday")
    assert "Nothing is waiting here." in ops.open("/admin/queue/").text
    assert "It left on Saturday" in support.order().text


def test_text_stays_text_on_every_page(world, person):
    markup = '<marquee title="x">&amp;'
    lead = person("Ops", "Approver")
    world.fail("restaurant", status=400, body={"code": markup, "message": markup})
    names = dict.fromkeys(("reason", "restaurant_name", "restaurant_phone", "customer_id"), markup)
    world.cancel(markup, payments=visa(label=markup, provider=markup, payment_id=markup), **names)
    world.run()
    lead.send(lead.order(markup), kind="escalate", text=markup)
    lead.send(lead.follow(lead.saga(markup), "It was paid"), reference=markup, reason=markup)

    queue = lead.open("/admin/queue/")
    lists = ("", "approvals/", "sagas/saga/", "refunds/refund/", "acts/act/")
    pages = [
        queue,
        lead.saga(markup),
        lead.order(markup),
        lead.open(f"/admin/search/?{urlencode({'q': markup + '?'})}"),
        *(lead.open(f"/admin/{address}") for address in lists),
        *(lead.follow(queue, link) for link in ("Retry all", "Confirmed by phone", "Take, hand")),
        lead.follow(lead.saga(markup), "Withdraw"),
    ]
    for page in pages:
        assert markup in page.text, page.url
        assert "marquee" not in page.tags, page.url
