"""Distilling a teacher into a student."""

from pathlib import Path

import torch

from distill.base.arguments import Duration, Sources, as_list
from distill.base.clock import Clock, parse_duration
from distill.base.cores import obeys_threads
from distill.base.errors import InputError
from distill.base.progress import activity, say
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.data.scorable import for_training
from distill.distilling.continuing import is_foreign
from distill.distilling.student_data import StudentData, load_like_teacher, warn_of_no_corpus
from distill.distilling.student_start import student_cost, student_shape
from distill.distilling.student_training import train_student
from distill.formats.folders import CONFIG, JOB, read_config
from distill.formats.recipes import RecipeRecord, Settings, StudentRecipe, why_not_within
from distill.formats.starts import Start
from distill.model.devices import choose_device
from distill.pipeline.earlier_teachers import find_teacher_for, mark_in_use
from distill.pipeline.generations import train_generation
from distill.pipeline.job import Job, open_job
from distill.pipeline.own_files import discard_folder, remove_resume_state
from distill.pipeline.record import JobRecord, JobRequest, stored_recipe
from distill.pipeline.replacing import NEXT
from distill.reporting.command_line import CommandLine
from distill.teaching.label_cache import LabelCache
from distill.training.ranks import Ranks
from distill.training.workspace import Workspace


@activity("student: reading the data")
@obeys_threads
def student(
    *,
    teacher: str | Path,
    treebank: Sources | None = None,
    out: str | Path,
    labels: str | Path | None = None,
    corpus: Sources | None = None,
    recipe: str | Path = "default",
    time_budget: Duration = None,
    settings: Settings | None = None,
    seed: int = 0,
    device: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    start: str | Path | None = None,
    shape: str | Path | None = None,
    threads: int | None = None,
) -> Path:
    """Train a student on cached labels, beside its teacher on a corpus, or on both.

    Returns the checkpoint's folder.

    Args:
        teacher: A finished teacher's folder, or that of a run.
        treebank: UD folders, CoNLL-U files or `hf:NAME` treebanks, which are joined. A teacher
            that had text alone needs none.
        out: The checkpoint's folder. The same call resumes the work in it, and a larger
            budget or more text extends it; the model that is better on dev then stays.
        labels: A folder that `label` filled with this teacher.
        corpus: Plain text that the teacher labels during training, in one pass.
        recipe: The name of a student recipe, or a TOML file.
        time_budget: The running time over all starts, as `45m`, `1h30m` or seconds.
            Without one, the recipe's `epochs` decide.
        settings: Recipe keys and the values that replace theirs.
        seed: Fixes every random choice.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, the fastest that there is.
        split: The shares of train, dev and test for a treebank in one file. By default, it
            is divided as the teacher's was.
        encoding: That of the input files, if it is not UTF-8.
        start: A parser, a student's checkpoint, a run or a sweep's trial to go on from. It gives
            the shape and the vocabulary, and its recipe stands in for the default one.
        shape: With `start`, a recipe whose smaller shape that model is first shrunk to.
        threads: The most cores to use; all by default.
    """
    clock = Clock(parse_duration(time_budget))
    folder, config = find_teacher_for(teacher, out)
    earlier = Start.find(start, out=out) if start else None
    values = earlier.recipe_values() if earlier else None
    of_shape = _shape_settings(shape, earlier, settings or {}) if shape else {}
    chosen = StudentRecipe.choose(
        recipe, {**of_shape, **(settings or {})}, stored_recipe(out, "student"), values
    )
    loaded = StudentRecipe.from_record(chosen)
    source = earlier.config if earlier else config
    student_shape(loaded, source.encoder)  # refuses a shape that cannot be
    torch_device = choose_device(device)
    ranks = Ranks.join(torch_device)
    gold, split = load_like_teacher(treebank, folder, split=split, encoding=encoding)
    if earlier and is_foreign(gold.train, earlier.folder):
        cause = f"learned another language than that of {gold.name}; leave out --start"
        raise InputError(cause, start)
    text = Corpus(as_list(corpus), seed, encoding)
    data = StudentData(
        teacher=folder,
        treebank=for_training(gold, teacher=folder, start=earlier.folder if earlier else None),
        split=split,
        held_out=HeldOut.of(treebank=gold, teacher=folder),
        cache=LabelCache.of_teacher(Path(labels), config) if labels else None,
        live=text if text.sources else None,
    )
    text.check(gold.train, is_limited=clock.is_limited)
    if not data.corpora():
        warn_of_no_corpus()
    command = CommandLine.of(
        "student",
        settings,
        time_budget=time_budget,
        teacher=teacher,
        treebank=treebank,
        labels=labels,
        corpus=corpus,
        start=start,
        shape=shape,
        recipe=recipe,
        seed=seed,
    ).for_card()
    request = student_request(chosen, data, seed)
    if earlier:
        request.start = earlier.label
    if data.cache:
        request.labels = data.cache.record()
    with open_job(out, request, clock, corpus=text, ranks=ranks) as job:
        if not job.is_done(data.text_fingerprint()):
            mark_in_use(folder, config)
            say(*gold.file_lists)
            if earlier:
                layers = f"{loaded.layers} layers of width {loaded.hidden}"
                say(f"student: goes on from {earlier.name}, with {layers}")
            n_words = loaded.epochs * data.words_an_epoch()
            student_cost(loaded, source.encoder, torch_device, n_words).announce("student", clock)
            train_student_generation(
                chosen, data, job, seed=seed, device=torch_device, command=command, start=earlier
            )
    return Path(out)


def _shape_settings(shape: str | Path, start: Start | None, settings: Settings) -> Settings:
    if start is None:
        raise InputError("shrinks a --start model; without one, give a --recipe", "--shape")
    values = StudentRecipe.load(shape, settings).shape_settings()
    if cause := why_not_within(values, start.recipe_values()):
        raise InputError(cause, "--shape")
    return values


def student_request(recipe: RecipeRecord, data: StudentData, seed: int) -> JobRequest:
    return JobRequest(
        command="student",
        seed=seed,
        treebank=data.treebank.label,
        teacher=read_config(data.teacher).identity,
        recipes={"student": recipe},
        corpora=data.corpora(),
    )


def train_student_generation(
    recipe: RecipeRecord,
    data: StudentData,
    job: Job,
    *,
    seed: int,
    device: torch.device,
    command: str,
    start: Start | None = None,
) -> None:
    """The first generation begins with `start` or the teacher, a later one with the last."""

    def train(work: Workspace, current: Path | None) -> None:
        train_student(
            recipe,
            data,
            work,
            source=None if job.record.restarts_student else current or start,
            seed=seed,
            device=device,
            command=command,
            is_compared=current is not None,
        )

    train_generation(job, train, data.treebank, device, text=data.text_fingerprint())


def restart_student(folder: Path, begun: JobRequest, request: JobRequest) -> None:
    """Hand a student's job to a new teacher. A finished student stays until it is beaten."""
    with open_job(folder, begun, Clock()):
        discard_folder(folder / NEXT)
        remove_resume_state(folder)
        if (folder / CONFIG).exists():
            (folder / NEXT).mkdir()
        JobRecord(request=request, restarts_student=True).write(folder / JOB)
