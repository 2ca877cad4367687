"""The run's student, from which a sweep's trials inherit."""

from pathlib import Path

from distill.base.errors import InputError
from distill.formats.folders import CONFIG, MODEL_FILES, STUDENT, read_config
from distill.formats.recipes import StudentRecipe, why_not_within
from distill.formats.starts import Start
from distill.pipeline.own_files import keep_copies
from distill.search.study import SharedStudy

_START = "start"  # the study's attribute, and the folder of the sweep's own copy


def start_of_study(shared: SharedStudy, teacher: str | Path) -> Start | None:
    """The student that the study began with, if any. The caller must hold `shared.lock()`.

    The sweep keeps a copy, so that all trials start alike even if the run is trained further.
    """
    found, copy = _student_of(Path(teacher), shared.out), shared.out / _START
    is_new = "recipes" not in shared.study.user_attrs and not shared.study.trials
    identity = shared.setdefault(_START, found.config.identity if found and is_new else None)
    if identity is None:
        return None
    if not (copy / CONFIG).exists():
        if found is None or found.config.identity != identity:
            cause = f"lacks the student {identity}, which this study's trials start from"
            raise InputError(f"{cause}; name that run, or another --out and --study", teacher)
        keep_copies(found.folder, [CONFIG, *MODEL_FILES], copy)
    return Start(found.name if found else STUDENT, copy, read_config(copy))


def _student_of(run: Path, out: Path) -> Start | None:
    """Its checkpoint, or else its parser, unless that is of format 1."""
    try:
        return Start.find(run, out=out)
    except InputError:
        return None


def can_start(recipe: StudentRecipe, start: Start) -> bool:
    """Else the trial starts from the teacher."""
    values = start.recipe_values()
    if not recipe.inherit or recipe.vocabulary != values.get("vocabulary"):
        return False
    return why_not_within(recipe.model_dump(), values) is None
