import contextlib
import json
import signal
import socket
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ops_portal.demo import story
from ops_portal.demo.installation import Installation
from ops_portal.sandbox import Sandbox, storm
from ops_portal.sandbox.server import serving

EXAMPLE = {
    "order_id": "IZM-9001",
    "customer_id": "c-881",
    "restaurant_id": "r-17",
    "cause": "platform",
    "currency": "TRY",
    "food_total": 42000,
    "payments": [{"provider": "keyless", "payment_id": "pay9001", "amount": 45500}],
}
CREATE_LOGINS = "from ops_portal.demo.people import create_logins; create_logins()"
USUAL_PORT = 8000


def choose_port(asked: int | None) -> int:
    """A free one, or the storm would go to whatever listens there."""
    try:
        with socket.create_server(("127.0.0.1", USUAL_PORT if asked is None else asked)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        if asked is None:
            return choose_port(0)
        raise CommandError(f"Cannot use port {asked}. {error}") from None


class Command(BaseCommand):
    help = "Runs the portal, workers and sandbox in a temporary home, and replays the Izmir storm."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--port", type=int, help=f"default: {USUAL_PORT}, or any if that is taken"
        )

    def handle(self, *args: Any, port: int | None, **options: Any) -> None:
        port = choose_port(port)
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, self.stop)

        sandbox = Sandbox()
        orders = story.prepare(sandbox)
        with (
            contextlib.suppress(KeyboardInterrupt),
            serving(sandbox) as sandbox_url,
            Installation(story.config(sandbox, sandbox_url), port) as portal,
        ):
            self.say("Setting up...")
            portal.run("migrate")
            logins = portal.run("shell", "--verbosity=0", f"--command={CREATE_LOGINS}")
            portal.start()
            self.introduce(portal, logins, sandbox_url)
            self.replay(portal, sandbox, orders)
            self.say(f"\nStill serving at {portal.url}/admin/. Ctrl-C stops everything.")
            while True:
                portal.require_running()
                time.sleep(0.5)

    def introduce(self, portal: Installation, logins: str, sandbox_url: str) -> None:
        self.say(
            f"\nConsole   {portal.url}/admin/\n"
            f"API docs  {portal.url}/api/docs\n"
            f"Sandbox   {sandbox_url}/_sandbox/record\n"
            f"API key   {portal.key}\n\n"
            f"Logins\n{logins}\n"
            f"Cancel an order yourself:\n"
            f"  curl {portal.url}/api/v1/cancellations -H 'Authorization: Bearer {portal.key}'"
            f" -H 'Content-Type: application/json' -d '{json.dumps(EXAMPLE)}'\n"
        )

    def replay(self, portal: Installation, sandbox: Sandbox, orders: list[storm.Order]) -> None:
        self.say(
            f"The storm: {len(orders)} cancellations. 40% of refund calls fail, some after paying,"
            f" and kitchens time out. Retries run {story.SPEED_UP} times faster than by default."
        )
        portal.request("/api/v1/cancellations/batch", {"cancellations": orders})
        waiting, stuck, shown = [order["order_id"] for order in orders], [], ""
        while waiting:
            time.sleep(1)
            portal.require_running()
            for order_id in list(waiting):
                if story.is_settled(status := portal.request(f"/api/v1/orders/{order_id}")):
                    waiting.remove(order_id)
                    stuck += [status] * (status["state"] == "stuck")
            refunded = storm.tally(sandbox, orders)["once"]
            if shown != (line := f"  {refunded:3} refunded, {len(waiting):3} orders in progress"):
                self.say(shown := line)

        self.say(f"\n{len(stuck)} orders need a person, and are orange in the console:")
        for status in stuck:
            needs = [
                f"{s['name']}: {s['needs_person']}" for s in status["steps"] if s["needs_person"]
            ]
            self.say(f"  {status['order_id']}  {', '.join(needs).replace('_', ' ')}")
        counts = storm.tally(sandbox, orders)
        self.say(
            f"\nBy the sandbox's own record: paid once {counts['once']},"
            f" paid twice {counts['twice']}, not yet {counts['not yet']}."
        )

    def say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()

    def stop(self, *args: Any) -> None:
        # A second Ctrl-C must not cut the clean-up short and leave processes behind.
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, signal.SIG_IGN)
        raise KeyboardInterrupt
