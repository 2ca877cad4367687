"""The teacher of a run, and whether it is worth more of the run's time."""

from collections.abc import Callable
from pathlib import Path

import torch

from distill.base.clock import Clock
from distill.base.errors import InputError
from distill.data.corpus import Corpus
from distill.distilling.run_steps import LABELS, STUDENT, TEACHER
from distill.distilling.teacher_start import FINISHED_SHARE, TeacherPlan
from distill.distilling.teacher_training import finishing_seconds, train_teacher
from distill.formats.folders import JOB, read_config
from distill.jobs.budget import (
    BUDGET_MARGIN,
    LEAST_GROWTH,
    round_budget,
    run_seconds,
    teacher_seconds,
)
from distill.jobs.job import Job, open_job, seconds_spent_in
from distill.jobs.progress import say
from distill.jobs.record import JobRecord
from distill.training.learning import is_rising


def teacher_step(
    plan: TeacherPlan,
    corpus: Corpus,
    run: Job,
    *,
    distilling_seconds: Callable[[], float],
    device: torch.device,
    command: str,
) -> None:
    """Train the run's teacher, or go on with one that has more to learn, if the budget allows.

    Args:
        plan: What the teacher is made from.
        corpus: For its segmenter.
        run: The run's job.
        distilling_seconds: Estimates how long labelling and the student's epochs would take.
        device: Where it trains.
        command: The run's, for the card.
    """
    folder = run.folder / TEACHER
    if not folder.exists() and any((run.folder / name).exists() for name in (LABELS, STUDENT)):
        cause = "was removed, and the run cannot go on with another; name another --out"
        raise InputError(cause, folder)
    elsewhere = run.clock.spent - seconds_spent_in(folder)
    clock = Clock(teacher_seconds(run.clock.budget, spent_on_the_rest=elsewhere))
    with open_job(folder, plan.request(), clock, parent=run) as job:
        has_students = job.record.finished
        if not job.record.finished:
            train_teacher(plan, corpus, job, device=device, command=command, stop_after_epochs=True)
        if not clock.is_limited:
            return
        # New labels and a new student are worth it only for a budget that has grown a good deal,
        # and more training only if it takes longer than to score and save its result.
        had = seconds_granted(folder) if has_students else job.record.seconds
        least = max(LEAST_GROWTH * had, had + 2 * finishing_seconds(plan, job, device))
        if was_cut_short(folder):
            if not has_students:
                return
            if clock.budget < least:
                _say_when_it_would_go_on(least, elsewhere=run.clock.budget - had)
                return
            say("teacher: its time had run out, so it goes on, and the later steps are done anew")
        else:
            if clock.budget < least or not is_rising(read_config(folder).dev_curve):
                return
            if run.clock.left - distilling_seconds() < min(clock.left, clock.spent):
                return
            say("teacher: it is still learning, and the student has time to spare, so it goes on")
        train_teacher(plan, corpus, job, device=device, command=command, stop_after_epochs=True)


def was_cut_short(teacher: Path) -> bool:
    """Whether its time ran out well before its recipe's epochs did.

    Args:
        teacher: A finished teacher's folder.
    """
    config = read_config(teacher)
    if config.trained_words is not None:
        planned = config.recipe["epochs"] * config.treebank.train_words
        return config.trained_words < FINISHED_SHARE * planned
    if not (teacher / JOB).exists():
        return False
    record = JobRecord.read(teacher / JOB)  # format 1 may tell no more than its time
    return record.budget is not None and record.seconds >= FINISHED_SHARE * record.budget


def seconds_granted(teacher: Path) -> float:
    """The time that a finished teacher was given, or took if that is more.

    Args:
        teacher: Its folder.
    """
    if not (teacher / JOB).exists():
        return 0
    record = JobRecord.read(teacher / JOB)
    return max(record.seconds, record.budget or 0)


def _say_when_it_would_go_on(teacher_budget: float, *, elsewhere: float) -> None:
    least = run_seconds(teacher_budget, spent_on_the_rest=elsewhere)
    say(
        "teacher: it has more to learn, but new labels and a new student would not fit, so it "
        f"stays. With --time-budget {round_budget(BUDGET_MARGIN * least)} it would go on."
    )
