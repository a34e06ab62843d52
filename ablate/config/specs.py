"""Frozen, validated settings. These, and never Hydra's objects, are what the rest of the code sees."""

import ipaddress
import json
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ablate.sandbox.limits import SandboxLimits
from ablate.simulator.behaviour import Behaviour
from ablate.tasks.protocol import FrameFormat, Presentation

# Strict, so that `true` is not taken for 1.
Count = Annotated[int, Field(gt=0, strict=True)]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)]
Rate = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Component(BaseModel):
    """A class to build, and its keyword arguments."""

    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True)
    target: str = Field(alias="_target_")

    def build(self) -> Any:
        from hydra.utils import instantiate

        return instantiate(self.model_dump(), _convert_="all")


class Price(Spec):
    """Dollars per million tokens. Cache rates default to the input rate."""

    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class ModelSpec(Spec):
    preset: str
    """The name of its YAML file."""
    protocol: Literal["responses"]
    name: str = Field(min_length=1)
    base_url: str | None
    """None starts a simulator for the run."""
    api_key_env: str | None
    encoding: str
    effort: str | None
    max_output_tokens: Count
    request: dict[str, Any]
    """Merged into every request body."""
    reasoning_context: bool
    """Whether the server accepts `reasoning.context`."""
    counts_replayed_reasoning: bool
    """Whether the provider's input figure includes reasoning that was sent back."""
    stream: bool
    timeout_seconds: Amount
    provider: str | None
    """Whose prices to look up."""
    price: Price
    simulator: Behaviour | None = None

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("should be a URL such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("is stored with the results, so keep keys out of it and use model.api_key_env")
        return url

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if self.base_url is None and self.simulator is None:
            raise ValueError("has no server. Set model.base_url")
        return self

    @property
    def host(self) -> str:
        """The server's host name, or `loopback`."""
        host = urlsplit(self.base_url or "http://localhost").hostname or ""
        try:
            return "loopback" if host == "localhost" or ipaddress.ip_address(host).is_loopback else host
        except ValueError:
            return host


class PromptSpec(Spec):
    carry_forward: bool


class Settings(Spec):
    """Everything that one cell's episodes are played with."""

    model: ModelSpec
    reasoning: Component
    history: Component
    memory: Component
    tools: Literal["none", "shell", "shell_log"]
    tool_calls_per_turn: Count
    sandbox: SandboxLimits
    interface: Literal["messages", "files"]
    actions_per_turn: Annotated[Count, Field(le=1000)]
    frames: FrameFormat
    max_frames: Count
    window: Count
    prompt: PromptSpec
    max_actions: Count | None

    @cached_property
    def treatment(self) -> dict[str, Any]:
        """The settings that can change play, by dotted key."""
        flat = flatten_keys(
            self.model_dump(mode="json", exclude={"max_actions": True, "model": {"simulator"}})
        )
        if self.tools == "none":
            flat = {key: value for key, value in flat.items() if not key.startswith("sandbox.")}
        flat |= {"limits.actions": self.max_actions, "model.host": self.model.host}
        if self.model.simulator:
            flat |= flatten_keys(self.model.simulator.model_dump(exclude_defaults=True), "model.simulator.")
        return {key: value for key, value in flat.items() if value is not None and changes_play(key)}

    @cached_property
    def fingerprint(self) -> str:
        return short_hash(self.treatment)

    @property
    def presentation(self) -> Presentation:
        return Presentation(self.frames, self.max_frames, self.prompt.carry_forward, self.actions_per_turn)


class Limits(Spec):
    usd: Amount | None
    tokens: Count | None
    retry_seconds: Rate


class SuiteSpec(Spec):
    name: str
    source: Component
    games: tuple[str, ...] | None
    protocol: dict[str, Any]
    """The settings that published scores on this suite were obtained with."""


class RunSpec(Spec):
    """The settings that are the same for a whole experiment and do not change play."""

    suite: SuiteSpec
    seeds: Annotated[Count, Field(le=10_000)]
    concurrency: Annotated[Count, Field(le=10_000)]
    limits: Limits
    name: Annotated[str, Field(pattern=r"^\w[\w.+=-]{0,119}$")] | None
    results_dir: Annotated[Path, Field(strict=False)]


class Preset(Spec):
    """An experiment's or a harness's YAML file."""

    description: str = ""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    set: dict[str, Any] = {}


class Cell(Spec):
    label: str
    arms: dict[str, str]
    settings: Settings


class Design(Spec):
    name: str
    factors: dict[str, tuple[str, ...]]
    cells: tuple[Cell, ...]
    fixed: dict[str, Any]
    """The play-changing settings that are not swept."""
    run: RunSpec
    overrides: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.run.results_dir.expanduser() / self.name


# How a call travels and what it costs. These may change between two starts of one experiment.
_MODEL_LOGISTICS = (
    "model.base_url",
    "model.api_key_env",
    "model.stream",
    "model.timeout_seconds",
    "model.provider",
    "model.price",
    "model.simulator.faults",
    "model.simulator.latency",
)


def changes_play(key: str) -> bool:
    played_with = key in ("harness", "limits.actions") or key.partition(".")[0] in Settings.model_fields
    return played_with and not key.startswith(_MODEL_LOGISTICS)


def flatten_keys(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten_keys(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def short_hash(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]
