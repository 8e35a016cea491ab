"""One order meets faults, other people's refunds, and staff who do at random whatever is offered.

PEOPLE_SEEDS=2000 makes a long run, and PEOPLE_SEED=7 starts from that seed.

The verdict goes by sums, so it cannot tell which promise someone else's refund was meant for.
Lookups never fail here. What else is left out is marked where it would have happened.
"""

import os
import random
from contextlib import suppress
from dataclasses import replace

import pytest

from ops_portal.sandbox.endpoints import PlainProvider
from refunds.audit import breaches
from refunds.models import Cancellation, Refund
from refunds.operations import offered
from refunds.outside import Position
from sagas.keys import derive_key
from sagas.models import OPEN_STEP, Step
from sagas.store import NotAllowed
from tests.providers.rig import PAYMENT, Rig
from tests.refunds.desk import Desk
from tests.world import DAY, HOUR, MINUTE, cancellation, partial_refund

SEEDS = int(os.environ.get("PEOPLE_SEEDS", 18))
FIRST_SEED = int(os.environ.get("PEOPLE_SEED", 1))

CHARGED = 100
AMOUNTS = (10, 20, 20, 50)  # Few, so that refunds are easily taken for one another.
PROVIDERS = ("keyed", "keyless", "by_amount", "blind", "stripe", "adyen")
ANOTHER_WAY = ("hold_for_bank_transfer", "not_paid_hold", "refund_to_wallet")
FAULTS = (
    {"effect": "done", "hang_up": True},
    {"effect": "failed", "hang_up": True},
    {"effect": "failed"},
    {"effect": "pending"},
    {"effect": "done", "delay": 60},
    {"effect": "done", "lands_after": 120, "status": 504},
    {"status": 503},
    {"status": 401},
    {"status": 422, "body": {"code": "cannot_receive"}},
)


class Story:
    def __init__(self, world, desk, seed):
        self.world, self.desk, self.random = world, desk, random.Random(seed)
        self.provider = PROVIDERS[seed % len(PROVIDERS)]
        for name, lookup in {"by_amount": "amount", "blind": "none"}.items():
            fake = world.sandbox.endpoints[name] = PlainProvider(keys=False, lookup=lookup)
            world.configure(providers={name: fake.settings(f"http://sandbox.invalid/{name}")})
        world.configure(services={name: {"enabled": False} for name in ("order", "restaurant")})
        self.rig = Rig(world, self.provider)
        self.has_webhooks = self.provider in ("stripe", "adyen")
        self.in_the_post = []  # Refunds as they were when their webhooks left.
        self.transfers = []  # Each a reference and an amount.

    def play(self):
        weights = {
            self.refund_part: 3,
            self.cancel: 2,
            self.withdraw: 2,
            self.refund_in_dashboard: 2,
            self.fail_late: 2,
            self.confirm: 1,
            self.deliver: 3,
            self.work: 6,
            self.act: 8,
        }
        for event in self.random.choices(list(weights), list(weights.values()), k=40):
            event()
            self.post_webhooks()

    def calm_down(self):
        self.world.sandbox.faults.clear()
        for wait in [31 * DAY] + [HOUR] * 60:
            self.confirm()
            self.post_webhooks()
            while self.in_the_post:
                self.deliver()
            self.world.skip(wait)
            self.world.run()
            for _ in self.open_steps():
                self.act()
            if self.is_quiet():
                return

    def is_quiet(self):
        self.post_webhooks()
        return not (self.open_steps() or self.in_the_post)

    def tell(self, *words):
        print(f"{self.world.now:%d %H:%M:%S}", *words)

    def open_steps(self):
        return list(Step.objects.filter(OPEN_STEP).order_by("pk"))

    def standing(self):
        self.world.sandbox.land_delayed_calls()
        return [each for each in self.rig.refunds if each.status != "failed"]

    def room(self):
        return CHARGED - sum(r.amount for r in self.standing()) - sum(n for _, n in self.transfers)

    # Callers

    def refund_part(self):
        amount, name = self.random.choice(AMOUNTS), str(self.random.random())
        self.request("refunds", partial_refund(name, amount, "IZM-1", self.provider, CHARGED))

    def cancel(self):
        body = cancellation("IZM-1", self.provider, CHARGED, benefits=[])
        del body["courier_id"]
        body |= {"stage": "placed", "reason": str(self.random.random())}
        if self.random.random() < 0.3:
            body["payments"][0]["refund_amount"] = self.random.choice(AMOUNTS)
        self.request("cancellations", body | {"wallet_consent": self.random.random() < 0.5})

    def request(self, path, body):
        status = self.world.post(path, body).status_code
        assert status in (202, 409)
        if status == 202:
            self.tell(path, body.get("amount") or body["payments"][0].get("refund_amount", "all"))

    # The provider

    def work(self):
        self.world.sandbox.faults.clear()
        if self.random.random() < 0.6:
            self.rig.fail(times=1, **(fault := self.random.choice(FAULTS)))
            self.tell("the next send:", fault)
        self.world.skip(self.random.choice((0, MINUTE, HOUR)))
        self.world.run()
        self.tell("work", [(s.pk, s.state, s.attention) for s in self.open_steps()])

    def refund_in_dashboard(self):
        """Never where docs/guarantees.md says that we cannot see it in time."""
        busy = any(
            step.state == "unknown" or step.looked_at or step.compensates_id
            for step in self.open_steps()
            if step.state != "failed" or step.compensates_id
        )
        # It would race with whoever makes that one good.
        one_failed = any(r.status == "failed" and not r.reference for r in self.rig.refunds)
        unseen = self.provider == "blind" or busy or (one_failed and self.provider == "stripe")
        amount = self.random.choice((*AMOUNTS, self.room()))
        if not unseen and 0 < amount <= self.room():
            self.tell("dashboard", self.by_hand(amount), amount)

    def by_hand(self, amount):
        refund = self.rig.refund_by_hand(amount)
        if self.provider == "adyen":  # Without a lookup, nothing else would show it.
            self.rig.deliver(self.rig.webhook(refund))
        return refund.id

    def fail_late(self):
        on_the_card = [each for each in self.standing() if each.provider == self.provider]
        if not self.has_webhooks and Step.objects.filter(name="wallet").exists():
            # A known gap: a wallet's rechecks do not see a stand-in fail on the card.
            on_the_card = [each for each in on_the_card if each.reference]
        if on_the_card and self.provider != "blind":
            refund = self.random.choice(on_the_card)
            refund.status = "failed"
            self.tell("fails", refund.id)

    def confirm(self):
        for refund in self.standing():
            refund.status = "succeeded"

    def post_webhooks(self):
        if self.has_webhooks:
            for refund in self.rig.refunds:
                told = self.rig.fake.told
                if refund.provider == self.provider and told.get(refund.id) != refund.status:
                    told[refund.id] = refund.status
                    self.in_the_post.append(replace(refund))

    def deliver(self):
        if self.in_the_post:
            refund = self.in_the_post.pop(self.random.randrange(len(self.in_the_post)))
            self.tell("webhook", refund.id, refund.status)
            self.rig.deliver(self.rig.webhook(refund))

    # People

    def withdraw(self):
        if latest := Cancellation.objects.order_by("pk").last():
            result = self.desk.together("withdraw", "all", sagas=[latest.saga_id]).result
            if result["withdrawn"]:
                self.tell("withdrawn")

    def act(self):
        choices = [
            (operation.name, step, params)
            for step in self.open_steps()
            if not step.calling
            for operation in offered(step, self.world.now)
            if (params := self.answer(operation.name, step)) is not None
        ]
        if not choices:
            return
        name, step, params = self.random.choice(choices)
        position = Position.of(step)
        if name == "made_good":
            params = {"reference": self.by_hand(position.shortfall)}
        self.tell(name, step.pk, step.state, step.attention, params)
        act = self.desk.ask(name, step.pk, **params)
        if name in ("refund_to_wallet", "hold_for_bank_transfer"):
            self.world.run()  # Each starts a lookup, which is quicker than a person.
        if act.state == "waiting":
            with suppress(NotAllowed):
                act = self.desk.approve(act)
        if (name, act.state) == ("record_bank_transfer", "done"):
            self.transfers.append((position.refund.reference, position.owed))

    def answer(self, name, step):
        """What a truthful person would fill in, or None if they would not choose it."""
        ours = [each for each in self.standing() if each.reference == step.key]
        position = Position.of(step)
        if name in ANOTHER_WAY and position.owed < position.refund.amount and not self.has_webhooks:
            return None  # A known gap: no lookup follows, to see the stand-in fail.
        match name:
            case "was_paid":
                paid = [each for each in ours if each.status == "succeeded"]
                return {"reference": paid[0].id} if paid else None
            case "send_again" | "not_paid_hold":
                return None if ours else {}
            case "send_remainder":
                bounds = position.least_still_owed, position.most_still_owed
                return {"amount": self.random.choice(bounds)}
            case "record_bank_transfer":
                is_warned = position.unreviewed or position.owed > self.room()
                return None if is_warned else {"reference": "TR-1"}
            case "refund_to_wallet":
                return {"consent": "by phone"}
        return {}

    # The verdict, by the sandbox's record

    def findings(self):
        # The audit is right to list a promise that a failed refund had lowered, if by that much.
        yield from (breach for breach in breaches() if f" is {self.room()} short," not in breach)
        for step in self.open_steps():
            names = [operation.name for operation in offered(step, self.world.now)]
            yield f"step {step.pk} stays {step.state} {step.attention}, offering {names}"
        if bugs := Step.objects.filter(history__error__endswith="Error"):
            yield f"the code of step {bugs[0].pk} failed"

        paid = [(each.reference, each.amount) for each in self.standing()] + self.transfers
        promises = dict(Refund.objects.filter(withdrawn_at=None).values_list("reference", "amount"))
        for reference, promised in promises.items():
            keys = reference, derive_key(reference, "wallet")
            if (ours := sum(amount for key, amount in paid if key in keys)) > promised:
                yield f"we paid {ours} for a promise of {promised}"
        if sum(amount for key, amount in paid if key) > sum(promises.values()):
            yield "we paid more than we promised"
        if self.room() < 0:
            yield f"{CHARGED - self.room()} went back"
        owed = sum(Refund.objects.filter(withdrawn_at=None).values_list("amount", flat=True))
        if CHARGED - self.room() < min(owed, CHARGED):
            yield f"{CHARGED - self.room()} went back of {owed} promised"


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + SEEDS))
def test_whatever_truthful_people_do_each_promise_is_paid_once(seeded_world, staff, seed, caplog):
    seeded_world.grain = 1
    story = Story(seeded_world, Desk(seeded_world, staff), seed)
    story.play()
    story.calm_down()

    for refund in seeded_world.record.refunds[PAYMENT]:
        print(refund)
    findings = [*story.findings(), *(r.message for r in caplog.records if r.exc_info)]
    assert not findings, f"PEOPLE_SEED={seed} PEOPLE_SEEDS=1 ({story.provider}): {findings}"
