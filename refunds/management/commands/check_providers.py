import asyncio
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from refunds.config import business
from refunds.providers.base import Provider
from sagas.config import engine
from sagas.http import Client
from sagas.states import CallFailed, NeedsPerson, Outcome, Verdict

REMEDIES = {
    Verdict.BROKEN: "Check the credentials and url, and that both are live or both are for tests.",
    Verdict.NOT_DONE: "Check url, and that this host may connect to it. Then try again.",
}
OTHER_REMEDY = "Check url: the provider is in trouble, or something else answers there."


class Command(BaseCommand):
    help = "Tries each provider's address and credentials, changing nothing. Exits 1 if one fails."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="*", metavar="NAME", help="left out: all of them")

    def handle(self, *args: Any, names: list[str], **options: Any) -> None:
        providers = business().providers
        if not providers:
            raise CommandError("No provider is configured. Add a [providers.NAME] table.")
        if unknown := [name for name in names if name not in providers]:
            raise CommandError(f"{unknown[0]} is not one of: {', '.join(providers)}.")
        failed = []
        for name in names or providers:
            provider = providers[name]
            finding = "not checked" if type(provider).check is Provider.check else "ok"
            try:
                advice = asyncio.run(_check(provider)) + _advice_on_settings(provider)
            except CallFailed as failure:
                failed.append(name)
                finding = f"FAILED: {_explain(failure.outcome)}"
                advice = [REMEDIES.get(failure.outcome.verdict, OTHER_REMEDY)]
            self.stdout.write("\n  ".join([f"{name} ({provider.kind}): {finding}", *advice]))
        if failed:
            raise CommandError(f"Failed: {', '.join(failed)}.")


async def _check(provider: Provider) -> list[str]:
    client = Client()
    try:
        return await provider.check(client)
    finally:
        await client.close()


def _advice_on_settings(provider: Provider) -> list[str]:
    try:
        can = provider.capabilities()
    except NeedsPerson:
        return ["It makes no calls: a person pays each refund."]
    if can.key_lifetime:
        return []
    if can.lookup == "none":
        return ["With neither keys nor a lookup, every lost reply goes to a person."]
    if provider.settle_window is None:
        return ["Without settle_window, a refund that was lost on its way may need a person."]
    return []


def _explain(outcome: Outcome) -> str:
    text = f"{outcome.error}: {outcome.detail}" if outcome.detail else outcome.error
    for secret in engine().secrets:
        text = text.replace(secret, "[secret]")
    return "".join(each if each.isprintable() else " " for each in text[:300])
