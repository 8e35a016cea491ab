"""Reading the configuration: a TOML file, with the environment over it."""

import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, PlainValidator, SecretStr, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from ops_portal.site_config import Oidc, Site
from refunds import providers as adapters
from refunds.config import Business, Refunds, Service
from refunds.events.config import SERVICE_PREFIX, Destination
from refunds.providers.base import Provider
from sagas.config import Circuit, Engine, Retry

PREFIX = "OPS_PORTAL_"
# Too short to be a credential, and blanking it out would garble the errors that we keep.
SHORTEST_SECRET = 6


class ConfigError(Exception):
    """Stops start-up. Django would swallow an `ImproperlyConfigured` and carry on."""


class _Environment(EnvSettingsSource):
    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        """A token such as 12e34 is text, and not JSON."""
        return value


class Config(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        extra="forbid",
        hide_input_in_errors=True,
    )

    site: Site = Site()
    oidc: Oidc | None = None
    retry: Retry = Retry()
    circuit: Circuit = Circuit()
    refunds: Refunds = Refunds()
    services: dict[str, Service] = {}
    providers: dict[str, Annotated[Provider, PlainValidator(adapters.load)]] = {}
    events: dict[Annotated[str, Field(pattern=r"^[\w-]{1,50}$")], Destination] = {}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return _Environment(settings_cls), init_settings

    @model_validator(mode="after")
    def names_agree(self) -> Self:
        if shared := sorted(self.services.keys() & self.providers.keys()):
            raise ValueError(f"{shared[0]} names both a service and a provider")
        if any(name.startswith(SERVICE_PREFIX) for name in (*self.services, *self.providers)):
            raise ValueError(f"names that begin with {SERVICE_PREFIX} are kept for events")
        if self.refunds.wallet_provider not in (None, *self.providers):
            raise ValueError("refunds.wallet_provider names no provider")
        return self

    def engine(self) -> Engine:
        secrets = tuple(text for text in _secrets(self) if len(text) >= SHORTEST_SECRET)
        destinations = {SERVICE_PREFIX + name: each for name, each in self.events.items()}
        called = {**self.services, **self.providers, **destinations}
        return Engine(self.retry, self.circuit, called, secrets)

    def business(self) -> Business:
        return Business(self.refunds, self.services, self.providers)


def load() -> Config:
    known = {"home", "config", *Config.model_fields}
    for name in os.environ:
        if (
            name.startswith(PREFIX)
            and name.removeprefix(PREFIX).split("__")[0].lower() not in known
        ):
            raise ConfigError(f"The environment variable {name} is not a setting.")
    try:
        return Config(**_read_file())
    except ValidationError as error:
        problems = (f"  {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise ConfigError("\n".join(["The configuration is not valid:", *problems])) from None


def _read_file() -> dict[str, Any]:
    if not (path := os.environ.get(f"{PREFIX}CONFIG")):
        return {}
    try:
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{PREFIX}CONFIG: cannot read {path}: {error}") from None
    return tables


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | dict):
        for inner in dict(value).values():
            yield from _secrets(inner)
