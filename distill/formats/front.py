"""The result of a sweep, as its `front.json` holds it. Reading it needs no torch or Optuna."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from distill.base.errors import InputError
from distill.formats.folders import Stored

FRONT = "front.json"
SWEEP_RECORD = "sweep.json"

_SHAPE_KEYS = ("vocab", "embedding", "hidden", "inner", "layers", "groups", "attention")


class CurvePoint(BaseModel):
    """A student at the end of a round. Seconds and words count its earlier rounds too."""

    round: int  # from 1
    training_seconds: float
    trained_words: int | None
    LAS: float


class FrontTrial(BaseModel):
    """One shape, after the last round that it reached. Without a result, its figures are None."""

    trial: int
    name: str | None = None  # of the recipe that it came from, if it was not sampled
    outcome: str
    recipe: dict[str, Any] | None = None
    front: bool
    chosen: bool = False  # the student to choose: the most accurate of the front
    within_limits: bool

    LAS: float | None = None  # of the int8 parser, on dev with gold words
    LAS_noise: float | None = None  # half of its 95% interval, over samples of dev sentences
    p_value: float | None = None  # of its gap in LAS to the chosen student, by a paired test
    size_mib: float | None = None
    parameters: int | None = None
    words_per_s: float | None = None  # the median of its timings
    words_per_s_spread: float | None = None  # their standard deviation

    round: int = 1
    curve: list[CurvePoint] = []
    seconds: float | None = None  # all that it cost, with export and timing
    trained_words: int | None = None
    labelled_words: int | None = None
    parser: str | None = None  # its folder, relative to the sweep's; None if another machine has it
    command: str | None = None  # for a student of the front: shell lines that train it fully

    @property
    def short_name(self) -> str:
        """Such as `tiny` or `trial 7`."""
        return Path(self.name).stem if self.name else f"trial {self.trial}"

    @property
    def shape(self) -> str:
        """Such as `v=12000 e=96 h=256 i=768 l=3 g=3`, in the symbols of `distill size`."""
        if self.recipe is None:
            return ""
        stated = [key for key in _SHAPE_KEYS if self.recipe.get(key)]
        return " ".join(f"{key[0]}={self.recipe[key]}" for key in stated)


class Reference(BaseModel):
    """The fixed parser against which all speeds were timed, and the machine that it ran on."""

    words_per_s: float
    hardware: str
    threads: int


class Round(BaseModel):
    """What each student of a round has had by its end: equal time or equal words."""

    students: int
    seconds: float | None = None
    words: int | None = None


class Front(Stored):
    """A sweep of format 1 has one round, and no noise, speed spread or parameter counts."""

    treebank: str  # its dev set gave every score
    dev_words: int | None = None
    trial_seconds: float | None  # of the first round; None where trials got equal words
    trial_words: int | None
    rounds: list[Round] = []
    max_size: float | None
    min_speed: float | None
    reference: Reference
    teacher_LAS: float
    searched: list[str]  # the recipe keys
    importances: dict[str, dict[str, float]]  # by objective and key, from the first round
    trials_asked: int | None = None
    notes: list[str] = []  # sentences on what was asked for and not trained
    trials: list[FrontTrial]

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.rounds:
            students = len(self.trained)
            self.rounds = [
                Round(students=students, seconds=self.trial_seconds, words=self.trial_words)
            ]
        if self.students and self.chosen is None:
            self.students[0].chosen = True
        return self

    @property
    def trained(self) -> list[FrontTrial]:
        """The trials that have a result, the most accurate first."""
        with_result = [trial for trial in self.trials if trial.LAS is not None]
        return sorted(with_result, key=lambda trial: trial.LAS or 0, reverse=True)

    @property
    def students(self) -> list[FrontTrial]:
        """The front itself, the most accurate first."""
        students = [trial for trial in self.trained if trial.front]
        return sorted(students, key=lambda trial: (trial.LAS, trial.chosen), reverse=True)

    @property
    def chosen(self) -> FrontTrial | None:
        """None if no student is within the limits."""
        return next((trial for trial in self.trials if trial.chosen), None)


def is_sweep(folder: Path) -> bool:
    return (folder / SWEEP_RECORD).is_file() or (folder / FRONT).is_file()


def read_front(folder: Path) -> Front:
    if not (folder / FRONT).is_file():
        raise InputError(
            "has no front yet; repeat its `distill sweep` command to finish it", folder
        )
    return Front.read(folder / FRONT)
