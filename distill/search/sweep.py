"""Searching for the students that trade accuracy, size and speed best."""

import math
import shlex
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import optuna
import torch

from distill.base.arguments import Duration, Sources, as_list
from distill.base.clock import Clock, parse_duration
from distill.base.cores import hardware, limit_library_threads, obeys_threads
from distill.base.errors import InputError
from distill.base.progress import activity, say
from distill.base.signals import sigterm_as_interrupt
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.data.scorable import for_training
from distill.distilling.student_data import StudentData, load_like_teacher, warn_of_no_corpus
from distill.formats.finding import find_teacher
from distill.formats.folders import read_config
from distill.formats.recipes import Settings, StudentRecipe
from distill.model.devices import choose_device, default_threads, describe_device, using_threads
from distill.pipeline.budget import SWEEP_LABEL_SHARE
from distill.pipeline.earlier_teachers import find_teacher_of, mark_in_use
from distill.pipeline.job import open_job
from distill.pipeline.label import label_request, label_text
from distill.pipeline.own_files import check_results
from distill.pipeline.record import refuse_other_labels
from distill.reporting.command_line import CommandLine
from distill.search.front import FRONT_FILES, FullTraining, write_front
from distill.search.migration import migrate_study
from distill.search.plan import GROWTH, MAX_ROUNDS, Plan, check_budget, divide_budget
from distill.search.ranking import Limits
from distill.search.rounds import Rounds
from distill.search.space import SearchSpace, SpaceRecipes
from distill.search.start import start_of_study
from distill.search.study import SharedStudy, holds_study, teacher_of_study
from distill.search.timing import REFERENCE_SHAPE, TIMED_THREADS, Timer
from distill.search.trial import TrialRunner
from distill.search.worker import Worker
from distill.teaching.label_cache import LabelCache, LabelsRecord

_TRIALS = 20
_STUDENT_BUDGET = "1h"


@activity("sweep: getting ready")
@obeys_threads
def sweep(
    *,
    teacher: str | Path,
    treebank: Sources,
    out: str | Path,
    labels: str | Path | None = None,
    trials: int | None = None,
    time_budget: Duration = None,
    trial_time: Duration = None,
    trial_words: int | None = None,
    rounds: int | None = None,
    student_budget: Duration = None,
    space: str | Path | None = None,
    max_size: float | None = None,
    min_speed: float | None = None,
    storage: str | Path | None = None,
    study: str = "sweep",
    settings: Settings | None = None,
    seed: int = 0,
    device: str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    threads: int | None = None,
) -> Path:
    """Train students of many shapes in rounds, and write their Pareto front. Returns `out`.

    Args:
        teacher: A finished teacher's folder, or that of a run, whose student the trials then
            start from.
        treebank: UD folders, CoNLL-U files or `hf:NAME` treebanks, which are joined.
        out: The folder for the trials and the front. The same call resumes the work in it, or
            adds a worker.
        labels: A folder that `label` filled. Without one, the treebank alone is labelled.
        trials: How many to train. By default 20, a grid's points, or what the budget allows.
        time_budget: The running time of all workers together, as `45m`, `1h30m` or seconds.
        trial_time: How long each trial trains in the first round. By default, its part of
            the budget.
        trial_words: Give each trial this many words in the first round, instead of equal time.
        rounds: After the first, the best students of each size and speed train on. By default
            3, or fewer for few trials or little time, and 1 with `trial_time` or `trial_words`.
        student_budget: The time that you mean to give the student that you choose, for the
            front's commands. By default an hour.
        space: A TOML file of ranges, a grid, or a list of recipes.
        max_size: Reject parsers of more MiB.
        min_speed: Reject parsers of fewer words a second on one core.
        storage: A database URL or journal file that workers on several machines share.
        study: The study's name in that storage.
        settings: Recipe keys and values that hold for every trial.
        seed: Fixes every random choice.
        device: `cpu`, `cuda`, `cuda:1` or `mps`. By default, the fastest that there is.
        split: The shares of train, dev and test for a treebank in one file. By default, it
            is divided as the teacher's was.
        encoding: That of the input files, if it is not UTF-8.
        threads: The most cores to use; all by default.
    """
    clock = Clock(parse_duration(time_budget))
    seconds = parse_duration(trial_time, "--trial-time")
    student_seconds = parse_duration(student_budget or _STUDENT_BUDGET, "--student-budget")
    limits = {"--max-size": max_size, "--min-speed": min_speed}
    _check_numbers({"--trials": trials, "--trial-words": trial_words, **limits}, rounds)
    if trial_words and trial_time:
        raise InputError("trials get equal time or equal words, not both", "--trial-words")
    out, torch_device = Path(out), choose_device(device)
    storage = str(storage) if storage else None
    folder, config = find_teacher(teacher)
    if config.earlier_identities:  # a study goes on with the teacher that it began with
        folder, config = find_teacher_of(teacher, teacher_of_study(out, storage, study))
    searched = SearchSpace.load(space, settings or {})  # refuses a bad one before any work
    max_trials = trials or (math.inf if clock.is_limited or searched.is_grid else _TRIALS)
    if not (trial_time or trial_words or holds_study(out)):
        check_budget(clock.budget, min(max_trials, searched.n_points), rounds)
    gold, split = load_like_teacher(treebank, folder, split=split, encoding=encoding)
    if gold.model_labelled:
        say("sweep: there is no gold dev set, so its `dev LAS` is agreement with the teacher")
    without_test = for_training(replace(gold, test=[]), teacher=folder)
    data = StudentData(folder, without_test, split, HeldOut.of(treebank=gold, teacher=folder))
    cache = LabelCache.of_teacher(Path(labels), config) if labels else None
    asked = {
        "--teacher": config.identity,
        "--treebank": gold.label,
        "--labels": bool(labels),
        "--seed": seed,
        "--space": searched.fingerprint if space else None,
        "--set": dict(settings or {}),
        "--trial-words": trial_words,
        **limits,
    }
    command = CommandLine.of(
        "sweep",
        settings,
        time_budget=time_budget,
        teacher=teacher,
        treebank=treebank,
        labels=labels,
        space=space,
        seed=seed,
    ).for_card()
    limit_library_threads()
    with sigterm_as_interrupt(), using_threads(default_threads()), _quiet_optuna():
        shared = SharedStudy(out, storage, study, asked)
        with shared.lock():
            check_results(out, FRONT_FILES)
            start = start_of_study(shared, teacher)
            migrate_study(shared, searched.recipes)
            searched = _space_of_study(shared, searched, space, settings or {})
            if cache:  # it may have grown
                first_labels = shared.setdefault("labels", cache.record().model_dump())
                refuse_other_labels(LabelsRecord(**first_labels), cache.record(), shared.place)
            _check_lengths(shared, rounds, seconds)
            mark_in_use(folder, config)
            say(*gold.file_lists, f"sweep: trains on {describe_device(torch_device)}")
            if start:
                say(f"sweep: trials start from {start.name}, unless they are wider than it")
            if cache is None:
                cache = _label_treebank(data, out / "labels", clock, seed, torch_device)
            runner = TrialRunner(
                replace(data, cache=cache), cache, seed, torch_device, command, start
            )
            timer = Timer(out / "reference", gold.dev, gold.train, threads=_timed_threads(shared))
            _measure_baselines(shared, runner, timer)
            budget = clock.budget - shared.setdefault("setup_seconds", clock.spent)
            n_trials = min(max_trials, searched.n_points)
            plan = _plan(shared, budget, n_trials, rounds, seconds, trial_words)

        worker = Worker(shared, runner, timer, searched, Limits(max_size, min_speed))
        progress = Rounds(shared, worker, plan, max_trials, budget)
        with activity("sweep: waiting for another worker's trial"):
            progress.work()

        inputs = ["--teacher", teacher, "--labels", labels or cache.folder]
        for source in as_list(treebank):
            inputs += ["--treebank", source]
        if split != config.treebank.split_shares:
            inputs += ["--split", split]
        if encoding:
            inputs += ["--encoding", encoding]
        full_training = FullTraining(shlex.join(map(str, inputs)), student_seconds)
        with shared.lock():
            write_front(shared, out, gold, full_training, trials_asked=trials, notes=progress.notes)
    return out


def _check_numbers(numbers: dict[str, float | None], rounds: int | None) -> None:
    for flag, value in (numbers | {"--rounds": rounds}).items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"must be more than 0, not {value}", flag)
    if rounds and rounds > MAX_ROUNDS:
        cause = (
            f"must be at most {MAX_ROUNDS}, since each makes the training {GROWTH} times as long"
        )
        raise InputError(cause, "--rounds")


def _space_of_study(
    shared: SharedStudy, today: SearchSpace, file: str | Path | None, settings: Settings
) -> SearchSpace:
    """The space with the recipes that the study began with. A key edited since is refused."""
    begun = SpaceRecipes(**shared.setdefault("recipes", today.recipes.model_dump()))
    space = SearchSpace.load(file, settings, begun)
    shared.refuse_changes(begun.base.resolved(), space.recipes.base.resolved())
    for name, record in begun.named.items():
        shared.refuse_changes(record.resolved(), space.recipes.named[name].resolved())
    return space


def _check_lengths(shared: SharedStudy, rounds: int | None, trial_seconds: float) -> None:
    """A study may be given more rounds, but not fewer, nor another length of trial."""
    stored = shared.study.user_attrs
    if math.isfinite(trial_seconds) and "trial_seconds" in stored:
        before = {"--trial-time": stored["trial_seconds"]}
        shared.refuse_changes(before, {"--trial-time": trial_seconds})
    stored_rounds = stored.get("rounds", 1)
    if rounds is None or rounds == stored_rounds:
        return
    if rounds < stored_rounds:
        shared.refuse_changes({"--rounds": stored_rounds}, {"--rounds": rounds})
    if any(result.training_seconds is None for result in shared.standings().results(1).values()):
        cause = "has trials of an earlier release, which cannot go on to another round"
        raise InputError(f"{cause}; leave out --rounds, or name another --out", shared.place)


def _timed_threads(shared: SharedStudy) -> int:
    """A study keeps those that it began with, so that all its speeds can be compared."""
    reference = shared.study.user_attrs.get("reference")
    return int(reference["threads"]) if reference else TIMED_THREADS


def _measure_baselines(shared: SharedStudy, runner: TrialRunner, timer: Timer) -> None:
    if not timer.reference.exists():
        runner.write_untrained(StudentRecipe.load(settings=REFERENCE_SHAPE), timer.reference)
    if "teacher_scores" not in shared.study.user_attrs:
        with activity("sweep: scoring the teacher on dev"):
            shared.setdefault("teacher_scores", runner.teacher_scores())
    if "reference" not in shared.study.user_attrs:
        machine = {"hardware": hardware(), "threads": timer.threads}
        shared.setdefault("reference", {"words_per_s": timer.reference_speed(), **machine})


def _plan(
    shared: SharedStudy,
    budget: float,
    n_trials: float,
    rounds: int | None,
    trial_seconds: float,
    trial_words: int | None,
) -> Plan:
    """A study keeps the plan that it began with, but for a larger number of `rounds`."""
    is_length_given = bool(trial_words) or math.isfinite(trial_seconds)
    if is_length_given:
        planned_rounds, seconds = rounds or 1, trial_seconds
    else:
        planned_rounds, seconds = divide_budget(budget, n_trials, rounds)
    if rounds:
        shared.study.set_user_attr("rounds", rounds)
    return Plan(
        rounds=shared.setdefault("rounds", planned_rounds),
        seconds=None if trial_words else shared.setdefault("trial_seconds", seconds),
        words=trial_words,
        may_stretch=not is_length_given,
    )


def _label_treebank(
    data: StudentData, folder: Path, sweep_clock: Clock, seed: int, device: torch.device
) -> LabelCache:
    """Once, for all trials."""
    warn_of_no_corpus()
    no_text, identity = Corpus([], seed, None), read_config(data.teacher).identity
    clock = Clock(SWEEP_LABEL_SHARE * sweep_clock.budget)
    with open_job(folder, label_request(identity, no_text), clock) as job:
        if not job.record.finished:
            label_text(data.teacher, no_text, data.held_out, job, device=device)
    return LabelCache.open(folder, identity)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
