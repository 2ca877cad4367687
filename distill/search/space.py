"""Which students a sweep may try: ranges, a fixed grid, or a list of recipes."""

import hashlib
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import BaseModel, TypeAdapter, ValidationError

from distill.base.errors import InputError
from distill.formats.recipes import (
    RecipeRecord,
    Settings,
    StudentRecipe,
    attention_following,
    line_of,
    read_toml,
    unknown_key,
)
from distill.formats.resources import recipe_names, shipped_folder

SPACE_FORMAT = 1

_KEYS = ("format_version", "base", "recipes", "ranges", "grid")
_FIRST_RECIPES = ("default", "tiny")
_RANDOM_TRIALS = 10  # before the sampler starts to learn; the named recipes count


class SpaceRecipes(BaseModel):
    """A space's recipes, as a study stores them."""

    base: RecipeRecord  # gives the keys that are not searched
    named: dict[str, RecipeRecord]  # the first trials


@dataclass(frozen=True)
class SearchSpace:
    recipes: SpaceRecipes
    distributions: dict[str, BaseDistribution]
    is_grid: bool  # a list of recipes alone is a grid without points
    has_points: bool
    fingerprint: str  # of the file's values, not of its comments or layout

    @classmethod
    def load(
        cls, file: str | Path | None, settings: Settings, begun: SpaceRecipes | None = None
    ) -> Self:
        """Keys in `settings` hold for every trial, and so are not searched.

        A study that has `begun` keeps the shipped recipes that it began with.
        """
        path = Path(file) if file else shipped_folder("students") / "sweep" / "space.toml"
        written = read_toml(path)

        def refuse(cause: str, key: str) -> InputError:
            return InputError(cause, path, line_of(key, path))

        def recipe(name: Any, key: str, stored: RecipeRecord | None) -> RecipeRecord:
            if not isinstance(name, str):
                raise refuse(f"{key}: {name!r} is not the name of a recipe or a file", key)
            if stored and not file:  # the default space is ours, so the user has changed nothing
                return stored
            return StudentRecipe.choose(_source(name, path.parent), settings, stored)

        version = written.get("format_version", SPACE_FORMAT)
        if type(version) is not int or version < 1:
            raise refuse(
                f"format_version = {version!r} is not a number such as 1", "format_version"
            )
        if version > SPACE_FORMAT:
            raise refuse(f"space format {version} needs a newer ud-distill", "format_version")
        for key in written:
            if key not in _KEYS:
                raise refuse(f"unknown key {key!r}; recipe keys go under [ranges] or [grid]", key)
        is_grid = "ranges" not in written
        searched = written.get("grid" if is_grid else "ranges", {})
        is_empty = not (searched or (is_grid and written.get("recipes")))
        if is_empty or not isinstance(searched, dict) or {"grid", "ranges"} <= written.keys():
            raise InputError(
                "needs `recipes`, or recipe keys under either [ranges] or [grid]", path
            )
        distributions = {}
        for key, values in searched.items():
            if key not in StudentRecipe.model_fields:
                raise refuse(unknown_key(key, StudentRecipe.model_fields), key)
            try:
                distributions[key] = _distribution(key, values, is_grid=is_grid)
            except ValueError as error:
                raise refuse(f"{key}: {error}", key) from None
        base = recipe(written.get("base", "default"), "base", begun.base if begun else None)
        stored = begun.named if begun else {}
        names = written.get("recipes")
        if not file and not begun:
            names = _compatible_recipes(settings, names, path.parent)
        elif names is None or not file:
            if begun:
                names = list(stored)
            else:
                shipped = list(dict.fromkeys([*_FIRST_RECIPES, *recipe_names("students")]))
                names = [] if is_grid else _compatible_recipes(settings, shipped, path.parent)
        if not isinstance(names, list):
            raise refuse('recipes should be a list, such as ["default"]', "recipes")
        named = {str(name): recipe(name, "recipes", stored.get(str(name))) for name in names}
        return cls(
            recipes=SpaceRecipes(base=base, named=named),
            distributions={key: distributions[key] for key in distributions if key not in settings},
            is_grid=is_grid,
            has_points=bool(searched),
            fingerprint=hashlib.sha256(repr(written).encode()).hexdigest()[:12],
        )

    @property
    def named(self) -> dict[str, StudentRecipe]:
        named = self.recipes.named
        return {name: StudentRecipe.from_record(record) for name, record in named.items()}

    @property
    def n_points(self) -> float:
        """The most trials that it has room for."""
        if self.distributions and not self.is_grid:
            return math.inf
        if not self.has_points:
            return len(self.named)
        return len(self.named) + math.prod(map(len, self._choices().values()))

    def suggest(self, trial: optuna.Trial, seed: int) -> StudentRecipe:
        """The trial's number decides what it is, so no two workers try one recipe or grid point."""
        index = trial.number - len(self.named)
        if index < 0:
            name, recipe = list(self.named.items())[trial.number]
            trial.set_user_attr("name", name)
            self._sample(trial, self.point_of(recipe), seed)
            return recipe
        fixed = self.grid_point(index) if self.is_grid else None
        return self.recipe_at(self._sample(trial, fixed, seed))

    def grid_point(self, index: int) -> dict[str, Any]:
        point = {}
        for key, choices in reversed(self._choices().items()):
            index, place = divmod(index, len(choices))
            point[key] = choices[place]
        return point

    def recipe_at(self, point: Mapping[str, Any]) -> StudentRecipe:
        """Groups are lowered to a divisor of the layers, unless a grid names them."""
        values = {**self.recipes.base.values, **attention_following(point), **point}
        if values["groups"] is not None and not (self.is_grid and "groups" in point):
            layers = values["layers"]
            values["groups"] = max(n for n in range(1, values["groups"] + 1) if layers % n == 0)
        return StudentRecipe.load(settings=values)

    def point_of(self, recipe: StudentRecipe) -> dict[str, Any]:
        """Those of a recipe's values that lie in this space."""
        values = recipe.model_dump()
        return {
            key: values[key]
            for key, distribution in self.distributions.items()
            if _holds(distribution, values[key])
        }

    def _sample(
        self, trial: optuna.Trial, fixed: dict[str, Any] | None, seed: int
    ) -> dict[str, Any]:
        """Give the trial the `fixed` point as its parameters, or else one from the sampler."""
        sampler = optuna.samplers.TPESampler(
            seed=(seed * 1_000_003 + trial.number) % 2**32, n_startup_trials=_RANDOM_TRIALS
        )
        trial.study.sampler = optuna.samplers.PartialFixedSampler(fixed or {}, sampler)
        for key in self.distributions if fixed is None else fixed:
            match self.distributions[key]:
                case CategoricalDistribution(choices=choices):
                    trial.suggest_categorical(key, choices)
                case IntDistribution() as span:
                    trial.suggest_int(key, span.low, span.high, step=span.step, log=span.log)
                case FloatDistribution() as span:
                    trial.suggest_float(key, span.low, span.high, step=span.step, log=span.log)
        return trial.params

    def _choices(self) -> dict[str, Any]:
        return {
            key: distribution.choices
            for key, distribution in self.distributions.items()
            if isinstance(distribution, CategoricalDistribution)
        }


def _source(name: str, folder: Path) -> str | Path:
    return name if name in recipe_names("students") else folder / name


def _compatible_recipes(settings: Settings, names: Any, folder: Path) -> list[str]:
    """The shipped recipes that can take `settings`. One with shared layers lacks some depths."""
    fitting = []
    for name in names:
        with suppress(InputError):
            StudentRecipe.load(_source(name, folder), settings)
            fitting.append(name)
    return fitting


def _distribution(key: str, values: Any, *, is_grid: bool) -> BaseDistribution:
    if isinstance(values, list) and values:
        return CategoricalDistribution(
            list(dict.fromkeys(_checked(key, value) for value in values))
        )
    if is_grid:
        raise ValueError("a grid takes a list of values, such as [3, 6]")
    kind = StudentRecipe.model_fields[key].annotation
    if kind not in (int, float):
        raise ValueError("takes a list of values")
    is_range = isinstance(values, dict) and values.keys() - {"step", "log"} == {"low", "high"}
    if not is_range or type(values.get("log", False)) is not bool:
        raise ValueError("takes a list, or { low = ..., high = ... } with `step` or `log = true`")
    numbers = {name: _checked(key, values[name]) for name in ("low", "high")}
    if "step" in values:
        if type(values["step"]) not in (int, kind):
            raise ValueError(f"{values['step']!r} cannot be its step")
        numbers["step"] = values["step"]
    log = values.get("log", False)
    return (IntDistribution if kind is int else FloatDistribution)(**numbers, log=log)


def _checked(key: str, value: Any) -> Any:
    adapter: TypeAdapter[Any] = TypeAdapter(StudentRecipe.model_fields[key].rebuild_annotation())
    try:
        value = adapter.validate_python(value, strict=True)
    except ValidationError as error:
        raise ValueError(f"{value!r}: {error.errors()[0]['msg']}") from None
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value!r} is not a finite number")
    return value


def _holds(distribution: BaseDistribution, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    steps = (value - distribution.low) / distribution.step if distribution.step else 0
    return distribution.low <= value <= distribution.high and abs(steps - round(steps)) < 1e-8
