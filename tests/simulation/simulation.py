"""Plays a plot against the real intake, store and decisions, then lets the faults stop."""

import heapq
import itertools
import random
from collections import Counter
from datetime import timedelta
from functools import partial

from ops_portal.sandbox.wire import Response
from refunds import intake
from refunds.requests import Conflict
from sagas import store
from sagas.models import NEEDS_PERSON, Step
from sagas.states import Reason
from tests.simulation import plot
from tests.world import HOUR, MINUTE

# Events happen on these beats, so that requests arrive together as they do from an outbox.
BEAT = 30


class Simulation:
    def __init__(self, world, seed, sagas):
        self.world, self.chance = world, random.Random(seed)
        self.began, self.events, self.numbers = world.now, [], itertools.count()
        self.providers = plot.add_providers(world, self.chance)
        self.orders, self.outbox, self.answers = [], [], Counter()
        self.happened = Counter()
        # Lasting trouble, which may rightly end with a person: by payment id, or order and service.
        self.refused, self.bounced, self.refunded_by_others = set(), set(), {}
        self.refusals = {}

        while sagas > 0:
            order = plot.draw_order(self.chance, f"o{len(self.orders)}", self.providers)
            self.stage(order)
            sagas -= len(order.requests) - len(order.too_much)
        for mishap, times in (
            (self.crash, 8),
            (self.freeze, 8),
            (self.press_retry, 3),
            (self.let_banks_answer, 4),
        ):
            for _ in range(times):
                self.at(self.some_time(), mishap)
        for service in (*plot.SERVICES, *self.providers, "wallet"):
            self.at(self.some_time(), self.outage, service)

    def play(self):
        plot.add_bad_weather(self.world, self.chance, self.providers)
        handle = self.world.sandbox.handle
        self.world.sandbox.handle = lambda request: self.with_refusals(handle, request)
        while self.events:
            moment = self.events[0][0]
            self.world.run(max(moment - self.elapsed, 0))
            while self.events and self.events[0][0] == moment:
                heapq.heappop(self.events)[2]()
            self.deliver()

        self.world.sandbox.faults.clear()
        self.world.grain = MINUTE / 3
        for _ in range(4):
            self.let_banks_answer(bouncing=False)
            self.world.run(HOUR / 2)
            self.retry(Reason.OUT_OF_ATTEMPTS, Reason.SETUP)
        self.let_banks_answer(bouncing=False)
        self.world.run(HOUR)

    # The timetable

    @property
    def elapsed(self):
        return (self.world.now - self.began) / timedelta(seconds=1)

    def some_time(self, within=plot.DURATION):
        return self.chance.randrange(0, within, BEAT)

    def at(self, moment, event, *args):
        heapq.heappush(self.events, (moment, next(self.numbers), partial(event, *args)))

    # Orders

    def stage(self, order):
        self.orders.append(order)
        moment = self.some_time(plot.DURATION * 2 // 3)
        for request in order.requests:
            moment += self.chance.choice([0, 0, BEAT, 4 * BEAT])
            self.at(moment, self.outbox.append, request)
            for _ in range(self.chance.choice([0, 0, 0, 1, 2])):
                again = moment + self.chance.choice([0, self.some_time(10 * MINUTE)])
                self.at(again, self.outbox.append, request)

        for payment in order.payments:
            luck = self.chance.random()
            has_lookup = self.providers[payment.provider].lookup != "none"
            if luck < 0.04:
                self.refused.add(payment.payment_id)
                self.refuse(payment.provider, payment.payment_id, "send", code="cannot_receive")
            elif luck < 0.07 and has_lookup and len(order.requests) == 1:
                self.refunded_by_others[payment.payment_id] = self.world.record.add_refund(
                    provider=payment.provider,
                    payment_id=payment.payment_id,
                    amount=25,
                    currency="TRY",
                    reference=None,
                    status="succeeded",
                    created_at=self.began.timestamp() - HOUR,
                )
        for service, call in (
            ("courier", "release"),
            ("campaign", "restore"),
            ("restaurant", "stop"),
        ):
            if self.chance.random() < 0.05:
                self.refused.add((order.order_id, service))
                self.refuse(service, order.order_id, call, stage="cooking")

    def refuse(self, service, subject, call, **body):
        self.refusals[service, call, subject] = body

    def with_refusals(self, handle, request):
        """A dictionary, because thousands of faults in the sandbox's list would slow each call."""
        call, subject = self.world.sandbox.endpoints[request.service].describe(request)
        if (body := self.refusals.get((request.service, call, subject))) is None:
            return handle(request)
        is_down = self.world.sandbox.faults and self.chance.random() < 0.2
        return Response(503) if is_down else Response(422, body)

    def deliver(self):
        for request, answer in zip(self.outbox, intake.accept(self.outbox), strict=True):
            self.answers[request, "conflict" if isinstance(answer, Conflict) else answer.value] += 1
        self.outbox.clear()

    # Mishaps

    def catch_the_worker_busy(self):
        self.deliver()
        self.world.run(self.chance.randrange(3) * self.world.grain)
        self.happened["calls cut off"] += len(self.world.calls.in_flight)

    def crash(self):
        self.catch_the_worker_busy()
        self.world.crash()

    def freeze(self):
        """The worker is replaced, but wakes up later and reports what it has heard."""
        self.catch_the_worker_busy()
        frozen = self.world.runner
        self.world.crash()
        self.at(self.elapsed + self.some_time(12 * MINUTE), frozen.record)

    def outage(self, service):
        """It is down, hangs, rejects our token, or does everything and answers nothing."""
        how = self.chance.choice(
            [{"status": 503}, {"delay": 60}, {"status": 401}, {"effect": "done", "hang_up": True}]
        )
        faults = self.world.sandbox.faults
        self.world.fail(service, **how)
        faults.insert(0, faults.pop())
        self.at(self.elapsed + self.some_time(15 * MINUTE), faults.remove, faults[0])

    def press_retry(self):
        """On everything at once, as an impatient operator would."""
        self.retry()

    def retry(self, *reasons):
        steps = Step.objects.filter(state__in=["pending", "unknown"])
        if reasons:
            steps = steps.filter(NEEDS_PERSON, attention__in=reasons)
        retried = store.retry(store.lock(list(steps.values_list("pk", flat=True))), self.world.now)
        self.happened["retried after the faults"] += len(retried) if reasons else 0

    def let_banks_answer(self, bouncing=True):
        """Pending refunds succeed, and a few refunds fail, even after they had succeeded."""
        self.world.sandbox.land_delayed_calls()
        for refund in itertools.chain.from_iterable(self.world.record.refunds.values()):
            visible = self.world.sandbox.endpoints[refund.provider].lookup != "none"
            if bouncing and visible and refund.reference and self.chance.random() < 0.01:
                refund.status = "failed"
                self.bounced.add(refund.payment_id)
            elif refund.status == "pending":
                refund.status = "succeeded"
