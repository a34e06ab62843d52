"""Checks a design against the games and the environment, before anything is written or spent."""

import os
import platform
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from ablate.cards.declaration import declare
from ablate.cards.traffic import Usage
from ablate.config.model import ModelSpec
from ablate.config.specs import Cell, Design, Limits, Settings, SuiteSpec
from ablate.config.tree import build
from ablate.environment import RELAY_VARIABLE
from ablate.episode.handover import can_hand_over
from ablate.episode.sizing import trigger
from ablate.errors import UsageError, unknown
from ablate.learning.seeds import Seed, freeze
from ablate.models import prices
from ablate.models.tokens import counter
from ablate.models.transport import api_key
from ablate.runner.compatibility import cautions, check_cell, check_prompts
from ablate.runner.manifest import CellRecord, Manifest
from ablate.sandbox.check import require_sandbox
from ablate.tasks.protocol import Game, Suite

_PACKAGES = ("ablate-harness", "openai", "anthropic", "arc-agi", "arcengine", "tiktoken", "genai-prices")
_MOST_EPISODES = 1_000_000


@dataclass(frozen=True)
class Prepared:
    design: Design
    suite: Suite
    manifest: Manifest
    seeds: list[Seed]


def check_access(design: Design) -> None:
    for cell in design.cells:
        _check_access(cell.settings.model, design.run.limits)
        _check_key_is_for_host(cell.settings.model, design.overrides)
    suite: Suite = build("suite", design.run.suite.source)
    if suite.needs_sandbox or any(cell.settings.tools != "none" for cell in design.cells):
        require_sandbox()


def prepare(design: Design) -> Prepared:
    suite: Suite = build("suite", design.run.suite.source)
    for cell in design.cells:
        _check_suite(cell.settings, suite, design.run.suite.name)
    cells = [_record(cell, design.run.suite) for cell in design.cells]
    check_prompts(design.cells)
    games = _chosen_games(suite, design.run.suite)
    if (episodes := len(cells) * len(games) * design.run.seeds) > _MOST_EPISODES:
        raise UsageError(
            f"That is {episodes:,} episodes, and the limit is {_MOST_EPISODES:,}. Use fewer seeds."
        )
    for cell in design.cells:
        _check_window(cell.settings, suite)
    design, seeds = freeze(design, games)
    if seeds:
        cells = [_record(cell, design.run.suite) for cell in design.cells]
    manifest = Manifest(
        id=uuid.uuid4().hex,
        name=design.name,
        suite=design.run.suite.name,
        metric=suite.metric,
        factors={factor: list(arms) for factor, arms in design.factors.items()},
        fixed=design.fixed,
        cells=cells,
        games=games,
        seeds=design.run.seeds,
        overrides=list(design.overrides),
        versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
    )
    return Prepared(design, suite, manifest, seeds)


def _record(cell: Cell, suite: SuiteSpec) -> CellRecord:
    settings, treatment = cell.settings, cell.settings.treatment
    reasoning, history, memory = (
        build(key, getattr(settings, key)) for key in ("reasoning", "history", "memory")
    )
    if memory.claim.needs_shell and settings.tools == "none":
        raise UsageError(f"The memory of {cell.label} needs a shell. Set tools=shell or tools=shell_log.")
    if settings.learning.start != "cold" and not can_hand_over(memory):
        raise UsageError(
            f"The memory of {cell.label} cannot be handed to another episode, so learning="
            f"{settings.learning.start} would be cold. Choose one that can, such as memory=prose."
        )
    declaration = declare(settings, reasoning, history, memory, cell.approximation)
    check_cell(cell, declaration)
    return CellRecord(
        label=cell.label,
        arms=cell.arms,
        fingerprint=settings.fingerprint,
        treatment=treatment,
        declaration=declaration.model_dump(exclude={"replay_proven"}),
        cautions=cautions(cell, declaration),
        prices=prices.source(settings.model),
        off_protocol=[
            f"{key}={treatment.get(key)} (protocol: {'unset' if value is None else value})"
            for key, value in suite.protocol.items()
            if treatment.get(key) != value
        ],
    )


def _chosen_games(suite: Suite, spec: SuiteSpec) -> list[Game]:
    games = suite.games()
    if spec.games is not None:
        names = {alias: game.name for game in games for alias in (game.name.lower(), game.version.lower())}
        if misspelt := [name for name in spec.games if name.lower() not in names]:
            raise unknown("game", misspelt[0], (game.name for game in games))
        chosen = {names[name.lower()] for name in spec.games}
        games = [game for game in games if game.name in chosen]
    if not games:
        raise UsageError("suite.games is empty. Name some games, or leave it out to play them all.")
    if len({game.baseline_source for game in games}) > 1:
        raise UsageError(
            "Some games have human baselines and some a solver's, so their scores cannot be averaged. "
            "Pick one kind with suite.games=[...]."
        )
    return games


def _check_suite(settings: Settings, suite: Suite, name: str) -> None:
    claim = build("memory", settings.memory).claim
    if claim.needs_boards and not suite.has_boards:
        raise UsageError(
            f"suite={name} has no boards, which {settings.memory.target} needs. Choose another memory."
        )
    for key, value in suite.fixed.items():
        if (given := settings.treatment.get(key)) != value:
            raise UsageError(
                f"{key}={given} does not apply to suite={name}. Leave it out or, if a harness or an "
                f"experiment sets it, add {key}={value}."
            )


def _check_window(settings: Settings, suite: Suite) -> None:
    count = counter(settings.model.encoding)
    largest = count(suite.largest_observation(settings.presentation)) + count(settings.prompt.text or "")
    if largest > trigger(settings.window):
        enough = next(
            window for window in range(largest // 1000 * 1000, 10**10, 1000) if trigger(window) >= largest
        )
        frames = f" with frames={settings.frames} and max_frames={settings.max_frames}" * suite.has_boards
        raise UsageError(
            f"window={settings.window} is too small: one observation can take {largest:,} tokens{frames}. "
            f"Set window={enough} or more."
        )


def _check_access(model: ModelSpec, limits: Limits) -> None:
    if limits.usd is not None and prices.cost(model, Usage()).usd is None:
        raise UsageError(
            f"The price of {model.name} is unknown, so limits.usd cannot hold. Set model.price.input and "
            "model.price.output (dollars per million tokens), or use limits.tokens instead."
        )
    if (key := api_key(model)) and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{model.api_key_env} holds a character that no key has. Copy the key again.")
    relay = os.environ.get(RELAY_VARIABLE)
    if model.host == "loopback" and not (relay and f"{model.base_url}/".startswith(f"{relay}/")):
        return
    if model.api_key_env and not api_key(model):
        raise UsageError(
            f"{model.api_key_env} is not set. Export it, or put it in a .env file in this folder."
        )
    if limits.usd is None and limits.tokens is None:
        raise UsageError(
            f"{model.name} is not on loopback, so it needs a cap. Add limits.usd=N or limits.tokens=N."
        )


def _check_key_is_for_host(model: ModelSpec, overrides: Sequence[str]) -> None:
    """`model=chat` takes any server, and OpenAI's key must not reach another company's by default."""
    expected = model.host in ("loopback", "api.openai.com") or model.base_url == os.environ.get(
        "OPENAI_BASE_URL"
    )
    if (
        model.preset == "chat"
        and not expected
        and not any("model.api_key_env=" in given for given in overrides)
    ):
        raise UsageError(
            f"{model.api_key_env} would be sent to {model.host}. Name that server's variable with "
            "model.api_key_env=NAME, or null if it needs no key."
        )
