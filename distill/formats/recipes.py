"""Recipes: strict TOML settings, laid over the `default` recipe, which explains each key."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from distill.base.errors import InputError
from distill.base.files import read_lines
from distill.formats.folders import EncoderShape, HeadShape, LabelScorer
from distill.formats.older.migrations import defaults_of_format, migrate_recipe, with_later_keys
from distill.formats.resources import recipe_names, shipped_folder

RECIPE_FORMAT = 3
LEARNING_RATES = ("learning_rate", "head_learning_rate", "embedding_learning_rate")
# The keys that training alone cannot change.
SHAPE_KEYS = frozenset(
    {*EncoderShape.model_fields, *HeadShape.model_fields, "vocabulary", "mix_layers", "inherit"}
)
# Of those, a student that starts from another cannot change these,
_KEPT_KEYS = frozenset({"vocabulary", "inherit"})
# and can only lower these.
_WIDTH_KEYS = ("hidden", "embedding", *(key for key in HeadShape.model_fields if "width" in key))
_MIN_VOCAB = 100

Settings = Mapping[str, Any]
Size = Annotated[int, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Adam = Annotated[list[Share], Field(min_length=3, max_length=3)]  # two betas and epsilon


class RecipeRecord(BaseModel):
    """A recipe as a job or a study stores it: its values, and which of them the user chose."""

    name: str | None  # the shipped recipe that gave the other values; None if that is unknown
    stated: list[str]  # the keys in the user's own file and settings
    values: dict[str, Any]  # `groups` is None if it was left out

    @field_validator("values")
    @classmethod
    def _add_later_keys(cls, values: dict[str, Any]) -> dict[str, Any]:
        return with_later_keys(values)

    def resolved(self) -> dict[str, Any]:
        return _with_groups(self.values)


class Recipe(BaseModel):
    """The keys that teachers and students have in common."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)
    folder: ClassVar[str]

    format_version: Size = RECIPE_FORMAT
    mix_layers: bool
    tag_width: Size
    arc_width: Size
    label_width: Size
    graph_arc_width: Size
    graph_label_width: Size
    label_scorer: LabelScorer
    epochs: Rate
    batch_pieces: Size
    learning_rate: Rate
    head_learning_rate: Rate
    warmup: Share
    weight_decay: Weight
    label_smoothing: Share
    dropout: Share
    piece_dropout: Share

    @classmethod
    def load(cls, recipe: str | Path = "default", settings: Settings | None = None) -> Self:
        """Read a named recipe or a TOML file, and change it by `settings`."""
        return cls.from_record(cls.choose(recipe, settings))

    @classmethod
    def from_record(cls, record: RecipeRecord) -> Self:
        return cls(**record.resolved())

    @classmethod
    def choose(
        cls,
        recipe: str | Path,
        settings: Settings | None,
        begun: RecipeRecord | None = None,
        start: Settings | None = None,
    ) -> RecipeRecord:
        """Check a recipe and its settings, and record them.

        Work that has `begun` keeps the shipped values that it began with. So the result differs
        from `begun` only where the user has changed something. `start` has the values of the
        start model: its shape holds unless `settings` change it, and its other values
        replace the default's.
        """
        settings = dict(settings or {})
        if start:
            refuse_shape_keys(settings.keys() & _KEPT_KEYS)
        path = _find(recipe, cls.folder)
        written = read_toml(path)

        def refuse(cause: str, key: str) -> InputError:
            if key in settings:
                return InputError(cause, "--set")
            return InputError(cause, path, line_of(key, path))

        version = written.get("format_version", RECIPE_FORMAT)
        if isinstance(version, int) and version > RECIPE_FORMAT:
            raise refuse(f"recipe format {version} needs a newer ud-distill", "format_version")
        for key in (*written, *settings):
            if key not in cls.model_fields:
                raise refuse(unknown_key(key, cls.model_fields), key)

        if recipe in recipe_names(cls.folder):
            name, stated = str(recipe), settings
        else:
            name, stated = "default", written | settings
        shipped = cls._shipped_values(name, version, begun, start or {})
        values = migrate_recipe(version, shipped, stated)
        if start:
            stated = {key: value for key, value in stated.items() if key not in SHAPE_KEYS}
            stated |= settings
            # A model without enhanced graphs may have 0 for their widths.
            shape = SHAPE_KEYS & start.keys() & cls.model_fields.keys()
            values |= {key: start[key] for key in shape if start[key] or key not in _WIDTH_KEYS}
            values["vocab"] = max(values["vocab"], _MIN_VOCAB)
            values |= _implied_by_shrinking(settings, start)
        else:
            values |= attention_following(stated)
        values |= stated
        try:
            checked = cls(**_with_groups(values)).model_dump(exclude={"format_version"})
        except ValidationError as error:
            raise refuse(*cause_and_key(error, settings, written)) from None
        if start and (cause := why_not_within(checked, start)):
            raise InputError(cause, "--set")
        if _omits_groups(values):
            checked["groups"] = None
        return RecipeRecord(name=name, stated=[k for k in stated if k in checked], values=checked)

    @classmethod
    def _shipped_values(
        cls, name: str, version: object, begun: RecipeRecord | None, start: Settings
    ) -> dict[str, Any]:
        values = defaults_of_format(version, read_toml(_find("default", cls.folder)))
        if "groups" in cls.model_fields:
            values.setdefault("groups", None)
        if name == "default":
            # The start model's recipe replaces the defaults, except for how long it trained.
            taken = (start.keys() & values.keys()) - {"format_version", "epochs"}
            values |= {key: start[key] for key in taken - SHAPE_KEYS}
        named = {} if name == "default" else read_toml(_find(name, cls.folder))
        if begun is None or begun.name not in (name, None):
            return values | named
        kept = {key: value for key, value in begun.values.items() if key not in begun.stated}
        if begun.name is None:  # the named recipe wins, so that a change of recipe is noticed
            return values | kept | named
        return values | named | kept

    def head_shape(self) -> HeadShape:
        return HeadShape(
            tag_width=self.tag_width,
            arc_width=self.arc_width,
            label_width=self.label_width,
            graph_arc_width=self.graph_arc_width,
            graph_label_width=self.graph_label_width,
            label_scorer=self.label_scorer,
        )

    def to_toml(self) -> str:
        """Writes every key, so that no later default changes it. JSON values suit TOML too."""
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in self.model_dump().items())


class TeacherRecipe(Recipe):
    folder = "teachers"

    encoder: str
    start: str
    keep_layers: Count
    window: Annotated[int, Field(ge=16)]
    rank: Count
    frozen_embeddings: bool
    frozen_layers: Count
    initial_freeze: Share
    word_vector: Literal["ends", "first"]
    acyclic: bool
    decay: Annotated[float, Field(gt=0, le=1)]
    head_anneal_factor: Annotated[float, Field(gt=0, le=1)]
    head_anneal_steps: Count
    adam: Adam
    head_adam: Adam
    clip_norm: Rate
    hidden_dropout: Share
    segmenter_epochs: Size


class StudentRecipe(Recipe):
    folder = "students"

    vocab: Annotated[int, Field(ge=_MIN_VOCAB)]
    vocabulary: Literal["trimmed", "trained"]
    embedding: Size
    hidden: Size
    inner: Size
    layers: Size
    groups: Size
    attention: Count
    heads: Count
    activation: Literal["gelu", "relu"]
    piece_layers: Size
    inherit: bool
    soft_loss: bool
    layer_loss: Weight
    gold_finetune: Share
    self_training: Share
    recombine: bool
    treebank_share: Annotated[float, Field(ge=0, le=1)]
    gold_weight: Annotated[float, Field(ge=0, le=1)]
    embedding_learning_rate: Rate

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.layers % self.groups:
            raise ValueError(f"groups = {self.groups} does not divide layers = {self.layers}")
        if self.heads and self.attention_width % self.heads:
            raise ValueError(f"heads = {self.heads} does not divide {self.attention_setting}")
        return self

    @property
    def attention_width(self) -> int:
        return self.attention or self.hidden

    @property
    def attention_setting(self) -> str:
        """The one that decides that width, for a message."""
        return f"attention = {self.attention}" if self.attention else f"hidden = {self.hidden}"

    def shape_settings(self) -> dict[str, Any]:
        """Those that give this shape to a student that starts from another."""
        return self.model_dump(include=set(SHAPE_KEYS - _KEPT_KEYS))


def _omits_groups(values: Settings) -> bool:
    return "groups" in values and values["groups"] is None


def _with_groups(values: Settings) -> dict[str, Any]:
    """Without `groups`, each of a student's layers has weights of its own."""
    if _omits_groups(values):
        return {**values, "groups": values["layers"]}
    return dict(values)


def cause_and_key(error: ValidationError, *sources: Settings) -> tuple[str, str]:
    """What is wrong, and the key to point at. Of keys that clash, one from the first source."""
    fault = error.errors()[0]
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["loc"]:
        key = str(fault["loc"][0])
        return f"{key} = {fault['input']!r}: {cause}", key
    clashing = re.findall(r"(\w+) = ", cause)
    return cause, next((key for source in sources for key in clashing if key in source), "")


def refuse_shape_keys(keys: Iterable[str]) -> None:
    for key in sorted(keys):
        if key in SHAPE_KEYS:
            cause = f"{key} is fixed by the model that the training starts from; leave it out"
            raise InputError(cause, "--set")


def attention_following(settings: Settings) -> dict[str, Any]:
    """Whoever sets another width or other heads gets attention as wide as the layers."""
    return {"attention": 0} if settings.keys() & {"hidden", "heads"} else {}


def _implied_by_shrinking(settings: Settings, start: Settings) -> dict[str, Any]:
    """What changes along with these settings: heads keep their size, and layers stay unshared."""
    values: dict[str, Any] = {}
    if isinstance(settings.get("heads"), int):
        head_size = (start["attention"] or start["hidden"]) // start["heads"]
        values["attention"] = max(0, settings["heads"]) * head_size
    elif settings.keys() & {"hidden", "attention"}:
        values["heads"] = 0
    if "layers" in settings and start["groups"] == start["layers"]:
        values["groups"] = None
    return values


def why_not_within(values: Settings, start: Settings) -> str | None:
    """Why a student of this recipe cannot inherit from that model. None if it can."""
    for key in _WIDTH_KEYS:
        if 0 < start[key] < values[key]:
            return f"{key} can be at most {start[key]}, that of the model to start from"
    if values["label_scorer"] == "biaffine":
        if start["label_scorer"] == "diagonal":
            return "the model to start from has a diagonal label_scorer; leave it"
        if any(0 < start[key] != values[key] for key in ("label_width", "graph_label_width")):
            return "labels narrower than in the model to start from need label_scorer=diagonal"
    return None


def unknown_key(key: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(key, list(known), n=1, cutoff=0)[0]
    return f"unknown recipe key {key!r}; did you mean {nearest!r}?"


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Turn `KEY=VALUE` strings into settings. A value that is not TOML is a string."""
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"{assignment!r} should be KEY=VALUE", "--set")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return settings


def split_settings(settings: Settings) -> tuple[dict[str, Any], dict[str, Any]]:
    """Settings for the teacher and for the student. A bare key goes to each that has it."""
    recipes: dict[str, type[Recipe]] = {"teacher": TeacherRecipe, "student": StudentRecipe}
    known = {f"{role}.{key}" for role, recipe in recipes.items() for key in recipe.model_fields}
    known |= {key.partition(".")[2] for key in known}
    for key in settings:
        if key not in known:
            raise InputError(unknown_key(key, known), "--set")

    def settings_for(role: str) -> dict[str, Any]:
        chosen = {}
        for key in recipes[role].model_fields:
            if f"{role}.{key}" in settings:
                chosen[key] = settings[f"{role}.{key}"]
            elif key in settings:
                chosen[key] = settings[key]
        return chosen

    return settings_for("teacher"), settings_for("student")


def _find(recipe: str | Path, folder: str) -> Path:
    names = recipe_names(folder)
    if recipe in names:
        return shipped_folder(folder) / f"{recipe}.toml"
    if not Path(recipe).is_file():
        raise InputError(f"neither a file nor a named recipe ({', '.join(names)})", recipe)
    return Path(recipe)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(read_lines(path)) + "\n")
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"not valid TOML: {error}", path, int(line[1]) if line else None) from None


def line_of(key: str, path: Path) -> int | None:
    for number, line in enumerate(read_lines(path), start=1):
        if key and line.partition("=")[0].strip(" \t[]\"'") == key:
            return number
    return None
