"""The steps that bring stored recipes, lexicons, job records and studies to the current format.

Model configs, label caches and resume states need none: their later fields all have defaults.
"""

import logging
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

# Recipe keys that format 1 lacks, with the values that all its models had.
FORMAT_1_VALUES = {"label_scorer": "biaffine"}
# The defaults of recipes in formats 1 and 2, where they differ from today's.
_FORMAT_2_TEACHER = {"graph_arc_width": 128, "graph_label_width": 32}
_FORMAT_2_STUDENT = {
    "hidden": 384,
    "attention": 0,
    "activation": "gelu",
    "mix_layers": True,
    "arc_width": 256,
    "label_width": 64,
    "graph_arc_width": 128,
    "graph_label_width": 32,
    "learning_rate": 6e-4,
    "head_learning_rate": 1.5e-3,
}


def defaults_of_format(version: object, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """What a recipe file of this format takes for the keys that it leaves out."""
    if version not in (1, 2):
        return dict(defaults)
    return {**defaults, **(_FORMAT_2_STUDENT if "hidden" in defaults else _FORMAT_2_TEACHER)}


def with_later_keys(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's stored values, with those of the keys that did not exist when it was stored."""
    later: dict[str, Any] = dict(FORMAT_1_VALUES)
    if "encoder" in recipe:  # a teacher trained whole matrices, and started from the bare encoder
        later |= {"rank": 0, "start": "none"}
    if "hidden" in recipe:  # a student
        later |= {"attention": 0, "self_training": 0.0, "recombine": False}
    return {**later, **recipe}


def migrate_recipe(
    version: object, defaults: Mapping[str, Any], stated: Mapping[str, Any]
) -> dict[str, Any]:
    """The defaults that held for a recipe file of this format, which sets the `stated` keys."""
    if version != 1:
        return dict(defaults)
    migrated = {**defaults, **FORMAT_1_VALUES}
    if "groups" in defaults and defaults["groups"] is None:
        migrated["groups"] = _default_groups(stated.get("layers", defaults["layers"]))
    return migrated


def _default_groups(layers: object) -> int | None:
    """Format 1 shared a student's layers by default. None stands for unshared layers."""
    for groups in (6, 3):
        if isinstance(layers, int) and layers % groups == 0:
            return groups
    return None  # format 1 refused this depth


def migrate_lexicon(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 list every word of the treebank, and not only the irregular ones."""
    return {**fields, "lists_every_word": True}


def migrate_job_record(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has one table of settings: flags, and recipe keys that `run` gave a prefix."""
    settings = dict(fields["settings"])
    command = settings.pop("command")
    request: dict[str, Any] = {"command": command, "corpora": fields["corpora"]}
    for name in ("seed", "split", "treebank", "teacher"):
        request[name] = settings.pop(f"--{name}", None)

    def role_and_key(setting: str) -> tuple[str, str]:
        role, _, key = setting.rpartition(".")
        return role or command, key

    recipes: dict[str, Any] = {}
    for setting, value in settings.items():
        role, key = role_and_key(setting)
        recipes.setdefault(role, {"name": None, "stated": [], "values": {}})
        if key != "format_version":
            recipes[role]["values"][key] = value
    request["recipes"] = recipes

    adjustable = fields.get("adjustable")
    return {
        "request": request,
        "diverged": role_and_key(adjustable[0])[0] if adjustable else None,
        **{name: fields[name] for name in ("seconds", "finished", "budget", "text")},
    }


def migrate_study_recipe(
    name: str | None,
    values: Mapping[str, Any],
    stated: Iterable[str],
    attributes: Mapping[str, Any],
) -> dict[str, Any]:
    """The values with which a study began, for a recipe that has these `values` today.

    A study of format 1 stored only the default recipe, in its `attributes`. Every recipe had a
    number of groups, which held for trials of another depth too.
    """
    begun = dict(values)
    if name == "default":
        for key, value in with_later_keys(attributes.get("defaults", {})).items():
            if key in begun and key not in stated and key != "groups":
                begun[key] = value
    if begun["groups"] is None:
        begun["groups"] = _default_groups(begun["layers"]) or begun["layers"]
    return begun


def set_aside_results(folder: Path, names: Iterable[str]) -> None:
    """Move these files into a subfolder, before they are overwritten.

    Format 1 kept no checksums of reports and fronts, so nothing shows that they are unedited.
    """
    present = [name for name in names if (folder / name).exists()]
    if not present:
        return
    candidates = (folder / f"earlier-{number}" for number in count(1))
    aside = next(path for path in candidates if not path.exists())
    for name in present:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(aside / name)
    logger.warning("Moved %s to %s, in case you had edited any.", ", ".join(present), aside)
