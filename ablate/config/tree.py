"""From one composed config tree to validated specs."""

from collections.abc import Mapping
from typing import Any

from hydra.errors import InstantiationException
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from pydantic import BaseModel, ValidationError

from ablate.config.specs import Component, RunSpec, Settings
from ablate.errors import UsageError, one_line

# Keys below these need not be in any YAML file.
_OPEN = ("model.request", "model.thinking", "model.simulator", "sandbox")
PRESETS = ("experiment", "harness")
_RUN_KEYS = (
    "seeds",
    "concurrency",
    "executor",
    "ray_address",
    "preflight",
    "recovery_checks",
    "name",
    "results_dir",
)
_SPELLING = {"max_actions": "limits.actions"}


def assign(tree: dict[str, Any], key: str, value: Any) -> bool:
    """Sets a dotted key, if the tree has it."""
    *parents, leaf = key.split(".")
    node, path = tree, ""
    for parent in parents:
        if path.startswith(_OPEN):
            node.setdefault(parent, {})
        if not isinstance(node.get(parent), dict):
            return False
        node, path = node[parent], f"{path}{parent}."
    if leaf not in node and not path.startswith(_OPEN):
        return False
    both_mappings = isinstance(node.get(leaf), dict) and isinstance(value, dict)
    node[leaf] = node[leaf] | value if both_mappings else value
    return True


def to_specs(tree: dict[str, Any], choices: Mapping[str, str]) -> tuple[Settings, RunSpec]:
    config = _resolve({key: value for key, value in tree.items() if key not in PRESETS})
    suite, limits = _section(config, "suite"), _section(config, "limits")
    suite.pop("presets", None)
    games = suite.pop("games", None)
    config["model"] = {**_section(config, "model"), "preset": choices["model"]}
    config["max_actions"] = limits.pop("actions", None)
    run = {
        **{key: config.pop(key) for key in _RUN_KEYS},
        "limits": limits,
        "suite": {
            "name": choices["suite"],
            "games": [games] if isinstance(games, str) else games,
            "protocol": suite.pop("protocol", {}),
            "source": suite,
        },
    }
    return validated(Settings, config), validated(RunSpec, run)


def validated[Model: BaseModel](model: type[Model], values: Any, prefix: str = "") -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise _invalid(error, prefix) from None


def build(key: str, component: Component) -> Any:
    """The object that a YAML file describes, or an error that names the setting at fault."""
    try:
        return component.build()
    except InstantiationException as error:
        cause = error.__cause__ or error
        if isinstance(cause, UsageError):
            raise cause from None
        if isinstance(cause, ValidationError):
            raise _invalid(cause, f"{key}.") from None
        raise UsageError(f"The {key} {component.target} cannot be built: {one_line(cause)}") from None


def _section(config: dict[str, Any], key: str) -> dict[str, Any]:
    section = config.pop(key)
    if not isinstance(section, dict):
        raise UsageError(f"'{key}' is a group of settings. Set one of them, as in {key}.KEY=VALUE.")
    return section


def _resolve(tree: dict[str, Any]) -> dict[str, Any]:
    try:
        resolved: Any = OmegaConf.to_container(OmegaConf.create(tree), resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise UsageError(f"{error.full_key} has no default. Set it with {error.full_key}=VALUE.") from None
    except OmegaConfBaseException as error:
        raise UsageError(f"{error.full_key} cannot be resolved: {str(error).splitlines()[0]}") from None
    return dict(resolved)


def _invalid(error: ValidationError, prefix: str) -> UsageError:
    problem = error.errors()[0]
    key = prefix + ".".join(_SPELLING.get(str(part), str(part)) for part in problem["loc"])
    if problem["type"] == "missing":
        return UsageError(f"{key} is missing. Add it to the YAML file.")
    if problem["type"] == "extra_forbidden":
        return UsageError(f"Unknown key '{key}'. Remove it, or check its spelling.")
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    # Our own checks say all that is needed, and what they refuse can hold a key.
    shown = "" if problem["type"] == "value_error" else f", not {str(problem['input'])[:80]!r}"
    return UsageError(f"{key} {reason[0].lower()}{reason[1:]}{shown}.")
