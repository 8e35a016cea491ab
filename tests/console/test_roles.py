"""Every action and every page, as every role. Forms are sent whether or not a button was shown."""

from uuid import uuid4

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import reverse

from refunds.acts.base import registry
from refunds.acts.models import Act
from refunds.console.models import Note
from refunds.console.urls import VIEWS
from refunds.models import Order, Payment, Refund
from refunds.operations import StepOperation
from sagas.models import Saga

ROLES = ["Support", "Ops", "Approver", "Finance", "None"]
EVERY_ROLE = {"Support", "Ops", "Approver", "Finance"}
BACK_OFFICE = {"Ops", "Approver", "Finance"}
FOR_APPROVERS = {"release", "release_all"}


@pytest.fixture
def stuck(world, person):
    world.fail("keyed", call="send", status=400)
    world.cancel()
    world.run()
    asker = person("Ops", name="asker")
    asker.send(asker.follow(asker.saga(), "It was paid"), reference="re_1")
    return world


def address(name, *args):
    return reverse(f"admin:{name}", args=args)


def operations(world):
    """The address of each of the console's operations."""
    step = world.step("payment")
    return {
        **{
            name: address("act_on_step", step.pk, name)
            for name, operation in registry.items()
            if isinstance(operation, StepOperation)
        },
        **{
            name: address("act_on_filter", name)
            for name in ("retry_all", "check_all", "release_all")
        },
        "pause": address("pause", "keyed"),
        "resume": address("resume", "keyed"),
        "refund_part": address("refund_part", Payment.objects.get().pk),
        "withdraw": address("withdraw"),
    }


def actions(world):
    """By name: the address, what is sent, and who may."""
    saga = address("sagas_saga_change", Saga.objects.get().pk)
    order = address("refunds_order_change", Order.objects.get().pk)
    cause = f"{address('cause')}?service=keyed&need=setup&error=HTTP+400"
    table = {
        name: (url, {"reason": "a test"}, {"Approver"} if name in FOR_APPROVERS else {"Ops"})
        for name, url in operations(world).items()
    }
    for name in ("retry_all", "check_all", "release_all"):
        table[f"{name} of a cause"] = (address("act_on_cause", name), *table[name][1:])
    for decision in ("approve", "reject"):
        url = address("decide", Act.objects.get().pk)
        table[decision] = (url, {"decision": decision}, {"Approver"})
    for kind in Note.Kind.values:
        sent = {"kind": kind, "token": uuid4(), "text": "a test", "minutes": 15}
        sent |= {"recipient": User.objects.get(username="asker").pk, "saga": Saga.objects.get().pk}
        table[f"{kind} on a saga"] = (saga, sent, BACK_OFFICE)
        table[f"{kind} on a cause"] = (cause, sent, BACK_OFFICE)
        table[f"{kind} on an order"] = (
            order,
            sent,
            EVERY_ROLE if kind in ("note", "escalate") else set(),
        )
    return table


def test_the_table_leaves_no_operation_out(stuck):
    ours = {
        name for name, each in registry.items() if each.__module__.startswith("refunds.operations")
    }
    assert set(operations(stuck)) == ours


@pytest.mark.parametrize("role", ROLES)
def test_every_action(stuck, person, role):
    client, allowed, expected = person(role).client, set(), set()
    for name, (url, sent, who) in actions(stuck).items():
        with transaction.atomic():
            before = list(Act.objects.values()), Note.objects.count()
            if client.post(url, sent).status_code == 403:
                assert (list(Act.objects.values()), Note.objects.count()) == before
            else:
                allowed.add(name)
            transaction.set_rollback(True)
        expected |= {name} if role in who else set()
    assert allowed == expected


@pytest.mark.parametrize("role", ["Support", "Approver", "Finance"])
def test_a_form_that_ops_were_shown_does_nothing_for_another_role(stuck, ops, person, role):
    form = ops.follow(ops.saga(), "Retry now")
    assert person(role).send(form).status == 403
    assert "Retry now: done." in ops.send(form).text


@pytest.mark.parametrize("role", ROLES)
def test_every_page(stuck, person, role):
    pages = {
        address("search"): EVERY_ROLE,
        address("refunds_order_change", Order.objects.get().pk): EVERY_ROLE,
        address("queue"): BACK_OFFICE,
        address("cause"): BACK_OFFICE,
        address("approvals"): BACK_OFFICE,
    }
    for name, model in {"sagas_saga": Saga, "refunds_refund": Refund, "acts_act": Act}.items():
        pages[address(f"{name}_changelist")] = BACK_OFFICE
        pages[address(f"{name}_change", model.objects.get().pk)] = BACK_OFFICE
    who = person(role)
    assert {url: who.open(url).status for url in pages} == {
        url: 200 if role in roles else 403 for url, roles in pages.items()
    }
    assert ("Open orders" in who.open(address("index")).text) == (role in BACK_OFFICE)


def test_every_address_asks_a_stranger_to_sign_in(stuck, client):
    urls = [url for url, _, _ in actions(stuck).values()]
    urls += [address(name) for route, _, name in VIEWS if "<" not in route]
    for url in urls:
        assert "login" in client.post(url).url


def test_not_even_a_superuser_adds_edits_or_deletes(stuck, ops):
    User.objects.update(is_superuser=True)
    for model in (Saga, Order, Refund, Act):
        name, row = (
            f"{model._meta.app_label}_{model._meta.model_name}",
            model.objects.values().get(),
        )
        assert ops.post(address(f"{name}_add")).status == 403
        assert ops.post(address(f"{name}_delete", row["id"]), post="yes").status == 403
        ops.post(address(f"{name}_change", row["id"]), state="completed", amount=1, currency="USD")
        assert model.objects.values().get() == row


def test_the_task_queues_own_pages_are_gone():
    assert [model for model in admin.site._registry if model._meta.app_label == "django_q"] == []


def test_a_dead_end_says_so_and_leads_back(ops):
    strict = Client(enforce_csrf_checks=True)
    for reply, said in (
        (ops.client.get("/admin/no-such-page/"), "There is nothing at this address."),
        (strict.post("/admin/login/"), "This form has expired"),
    ):
        assert said in reply.text
        assert "Go to the portal" in reply.text
