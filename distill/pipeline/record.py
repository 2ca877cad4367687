"""What `job.json` holds: what was asked, and how far the work has come."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from distill.base.errors import InputError
from distill.data.corpus_records import SourceRecord
from distill.data.treebank import Treebank
from distill.formats.folders import JOB, Stored
from distill.formats.older.migrations import migrate_job_record
from distill.formats.recipes import LEARNING_RATES, RecipeRecord
from distill.pipeline.own_files import contents_of
from distill.runtime.tasks import ENTITIES
from distill.teaching.label_cache import LabelsRecord

Role = Literal["teacher", "student", "adapt"]

_ADVICE = "repeat the earlier command, or name another --out"


class JobRequest(BaseModel):
    """What decides a job's result. A job leaves out what does not concern it."""

    command: str
    seed: int | None = None
    split: str | None = None
    treebank: str | None = None  # its label
    misc: str | None = None  # the keys to learn, with commas
    entities: str | None = None  # their hash
    helpers: str | None = None  # their hashes
    dictionary: str | None = None  # its hash
    teacher: str | None = None  # a finished teacher's identity
    start: str | None = None  # the label of the start model
    segmenter_corpora: str | None = None  # the names of those that `teacher` was given
    recipes: dict[Role, RecipeRecord] = {}
    # These two may grow when the command is repeated.
    labels: LabelsRecord | None = None
    corpora: list[str] = []  # their names

    def with_data(self, treebank: Treebank) -> Self:
        """The entity files' name may change, as a treebank's may."""
        entities, dictionary = treebank.entities, treebank.dictionary
        keys = sorted(task.key for task in treebank.keys if not (entities and task == ENTITIES))
        data = {
            "treebank": treebank.label,
            "misc": ", ".join(keys) or None,
            "entities": entities and f"files with hash {entities.fingerprint[:12]}",
            "dictionary": dictionary and f"files with hash {dictionary.fingerprint[:12]}",
            "helpers": ", ".join(one.record.fingerprint[:6] for one in treebank.helpers) or None,
        }
        return self.model_copy(update=data)

    def by_flag(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "--seed": self.seed,
            "--split": self.split,
            # Before the keys, since another start model may bring keys of its own.
            "MODEL" if self.command == "adapt" else "--start": self.start,
            "--misc": self.misc,
            "--entities": self.entities,
            "--helper": self.helpers,
            "--dictionary": self.dictionary,
            "--treebank": self.treebank,
            "--teacher": self.teacher,
            "--corpus": self.segmenter_corpora,
        }

    def setting_name(self, role: Role, key: str) -> str:
        """What a recipe's key is called in this command's `--set`."""
        return key if self.command == role else f"{role}.{key}"


class JobRecord(Stored):
    from_format_1 = staticmethod(migrate_job_record)

    request: JobRequest
    sources: list[SourceRecord] = []  # of the corpus that the job itself reads
    encoder_checksum: str | None = None  # of the frozen weights under a teacher's first generation
    diverged: Role | None = None  # whose learning rates may change, since they made it fail
    restarts_student: bool = False  # its next generation starts from a new teacher, not from it
    seconds: float = 0
    step_words: dict[str, int] = {}  # trained on in its side steps, such as the segmenter's
    finished: bool = False
    # What the last generation had to work with. More of either opens a finished job again.
    budget: float | None = None
    text: str = ""  # a fingerprint

    @property
    def granted_seconds(self) -> float:
        """The time that it was given, or took if that is more."""
        return max(self.seconds, self.budget or 0)

    def is_doubled_by(self, budget: float) -> bool:
        return self.budget is not None and budget >= 2 * self.budget

    def refuse_other(self, asked: JobRequest, folder: Path) -> None:
        """Refuse a request with which this job cannot go on, and name the difference."""
        begun = self.request
        refuse_changes(begun.by_flag(), asked.by_flag(), folder)
        for role, recipe in begun.recipes.items():
            if role not in asked.recipes:
                raise InputError(f"--{role} was a recipe and is now a folder; {_ADVICE}", folder)
            before, now = recipe.resolved(), asked.recipes[role].resolved()
            # Keys that the user wrote come first, since `groups` may only follow `layers`.
            for key in [*asked.recipes[role].stated, *before]:
                if key in before and not self._may_change(role, key):
                    name = begun.setting_name(role, key)
                    refuse_changes({name: before[key]}, {name: now.get(key)}, folder)
        if begun.labels:
            refuse_other_labels(begun.labels, asked.labels, folder)
        for name in begun.corpora:
            if name not in asked.corpora:
                raise InputError(f"--corpus {name} is now missing; {_ADVICE}", folder)

    def _may_change(self, role: Role, key: str) -> bool:
        """These are the remedies for running out of memory, and for a loss that diverges."""
        return key == "batch_pieces" or (role == self.diverged and key in LEARNING_RATES)


def stored_record(folder: str | Path) -> JobRecord | None:
    """None if there is no work in the folder. One with only `job.json` may be used anew."""
    folder = Path(folder)
    if os.path.isfile(folder / JOB) and contents_of(folder) > {JOB}:
        return JobRecord.read(folder / JOB)
    return None


def stored_recipe(folder: str | Path, role: Role) -> RecipeRecord | None:
    """The recipe that the work in the folder began with, if there is such work."""
    record = stored_record(folder)
    return record.request.recipes.get(role) if record else None


def seconds_spent_in(folder: Path) -> float:
    return JobRecord.read(folder / JOB).seconds if (folder / JOB).exists() else 0


def refuse_changes(
    stored: Mapping[str, Any], asked: Mapping[str, Any], place: str | Path, advice: str = _ADVICE
) -> None:
    for key, before in stored.items():
        if asked.get(key) != before:
            raise InputError(f"{key} was {before!r} and is now {asked.get(key)!r}; {advice}", place)


def refuse_other_labels(begun: LabelsRecord, asked: LabelsRecord | None, place: str | Path) -> None:
    if asked is None:
        raise InputError(f"--labels {begun.name} is now missing; {_ADVICE}", place)
    if asked.shards[: len(begun.shards)] != begun.shards:
        cause = f"--labels {asked.name} is another cache than the one that this work began with"
        raise InputError(f"{cause}; give that one, or name another --out", place)
