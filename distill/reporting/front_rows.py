"""A sweep's students as rows, with the note on how they were measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distill.base.clock import format_duration
from distill.base.errors import InputError
from distill.evaluation.significance import LEVEL
from distill.formats.folders import CONFIG, read_config
from distill.formats.front import Front, FrontTrial, Round, read_front
from distill.model.sizes import count_parameters, shape_name
from distill.reporting.columns import Rows, table_of
from distill.reporting.tables import CHOSEN, SIGNIFICANT, Table

_SHAPE_KEYS = ("vocab", "embedding", "hidden", "inner", "layers", "groups", "activation")
_USUAL_COLUMNS = ("shape", "parameters", "LAS", "size_mib", "words_per_s")


def open_front(sweep: Path) -> Front:
    """A sweep's front, which must have a student. Its parsers give missing parameter counts."""
    front = read_front(sweep)
    if not front.students:
        raise InputError("has no student within its limits; its front.md lists every trial", sweep)
    for trial in front.trained:
        parser = parser_folder(sweep, trial)
        if trial.parameters is None and (parser / CONFIG).is_file():
            trial.parameters = count_parameters(read_config(parser))
    return front


def parser_folder(sweep: Path, trial: FrontTrial) -> Path:
    """Where a trial's parser is, unless it was removed or trained on another machine."""
    return sweep / (trial.parser or f"trials/{trial.trial}/parser")


def trial_name(front: Front, trial: FrontTrial) -> str:
    """Its short name, with its number if another trial has the same name."""
    if sum(other.short_name == trial.short_name for other in front.trials) > 1:
        return f"{trial.short_name} ({trial.trial})"
    return trial.short_name


def recipe_keys(front: Front) -> list[str]:
    """The recipe keys of the shape, and any other that was searched."""
    return list(dict.fromkeys([*_SHAPE_KEYS, *front.searched]))


def front_rows(front: Front, trials: Sequence[FrontTrial]) -> list[dict[str, Any]]:
    """A row for each trial. A figure that the sweep did not record is None."""
    note, rows = front_note(front), []
    for trial in trials:
        recipe = trial.recipe or {}
        rows.append(
            {
                "name": trial_name(front, trial),
                "trial": trial.trial,
                "chosen": trial.chosen,
                "shape": shape_name(recipe),
                "parameters": trial.parameters,
                "LAS": trial.LAS,
                "LAS_spread": trial.LAS_noise,
                "LAS_p_value": None if trial.chosen else trial.p_value,
                "size_mib": trial.size_mib,
                "words_per_s": trial.words_per_s,
                "words_per_s_spread": trial.words_per_s_spread,
                "round": trial.round,
                "trained_words": trial.trained_words,
                **{key: recipe.get(key) for key in recipe_keys(front)},
                "threads": front.reference.threads,
                "hardware": front.reference.hardware,
                "command": trial.command,
                "note": note,
            }
        )
    return rows


def front_columns(rows: Rows) -> list[str]:
    """The keys that can be chosen as columns."""
    with_others = ("_spread", "_p_value", "note")
    return [key for key in rows[0] if not key.endswith(with_others)]


def front_table(
    rows: Rows, columns: Sequence[str] = (), *, more: Sequence[str] = (), less: Sequence[str] = ()
) -> Table:
    """`columns` replaces the usual ones, `more` adds to them and `less` leaves some out."""
    if not columns:
        usual = [key for key in (*_USUAL_COLUMNS, *more) if key not in less]
        columns = [key for key in usual if any(row[key] is not None for row in rows)]
    marked = [{**row, "name": f"{row['name']} {CHOSEN}"} if row["chosen"] else row for row in rows]
    return table_of(marked, columns, {"name": "student", "LAS": "dev LAS"})


def training_of(part: Round) -> str:
    """What each student has had by the end of a round, such as "3m00s" or "400,000 words"."""
    return f"{part.words:,} words" if part.words else format_duration(part.seconds or 0)


def front_note(front: Front) -> str:
    """The test set, the hardware, and what the table's marks mean."""
    reference = front.reference
    scores = f"Scores: int8 parsers on the {front.treebank} dev set"
    if front.dev_words:
        scores += f" ({front.dev_words:,} words)"
    scores += ", gold words"
    if any(trial.LAS_noise is not None for trial in front.trained):
        scores += ", ± half a 95% interval over its sentences"
    threads = "1 thread" if reference.threads == 1 else f"{reference.threads} threads"
    speed = f"Speed: {threads}, {reference.hardware}"
    if any(trial.words_per_s_spread is not None for trial in front.trained):
        speed += "; median ± standard deviation"
    sentences = [f"{scores}; the teacher has LAS {front.teacher_LAS:.2f}.", f"{speed}."]
    if front.chosen:
        last = front.rounds[min(front.chosen.round, len(front.rounds)) - 1]
        sentences.append(f"The front's students were trained for {training_of(last)} each.")
        sentences.append(f"{CHOSEN} is the student to choose.")
    if any(trial.p_value is not None and not trial.chosen for trial in front.trained):
        sentences.append(
            f"{SIGNIFICANT} differs from it at p < {LEVEL}, in a paired test over sentences."
        )
    return " ".join(sentences)
