"""Which stages of a finished run are worth training further, when it gets more time or text."""

from distill.base.clock import format_duration
from distill.base.progress import say
from distill.distilling.student_data import StudentData
from distill.formats.folders import CONFIG, TEACHER
from distill.pipeline import budget
from distill.pipeline.job import Job
from distill.pipeline.record import stored_record
from distill.pipeline.teacher import was_cut_short
from distill.reporting.advice import round_budget
from distill.teaching.teacher_start import TeacherPlan


def run_has_training_left(run: Job, text: str, reserve: float) -> bool:
    """More time must be enough to train and to export again. If not, this says what would be."""
    record, clock = run.record, run.clock
    has_grown = record.finished and clock.is_limited and clock.budget > (record.budget or 0)
    if not has_grown or text != record.text:
        return not run.is_done(text)
    had = record.granted_seconds
    if clock.budget - had > 2 * reserve:
        return True
    say(
        f"{run.folder} has had {format_duration(had)}, and {format_duration(clock.budget)} in all "
        "leave too little to train it further. To go on, give at least "
        f"--time-budget {round_budget(had + 4 * reserve)}."
    )
    return False


def teacher_deserves_more(plan: TeacherPlan, run: Job) -> bool:
    """Whether a finished teacher ran out of time, and the budget has at least doubled since.

    Its labels and its student must then be made anew, which a smaller budget would not repay.
    """
    folder = run.folder / TEACHER
    record = stored_record(folder)
    if not (run.clock.is_limited and record and record.finished and record.budget):
        return False
    if not (folder / CONFIG).exists() or not was_cut_short(folder):
        return False
    share = budget.run_teacher_share(has_head_start=bool(plan.start))
    if record.is_doubled_by(share * run.clock.budget):
        say("teacher: its time had run out, so it goes on, and the budget counts from zero again")
        return True
    enough = round_budget(round(2 * record.budget / share, 3))
    say(
        "teacher: it has more to learn, but too little time to repay new labels, so it "
        f"stays. With --time-budget {enough} it would go on."
    )
    return False


def student_has_training_left(student: Job, data: StudentData, reserve: float) -> bool:
    record, clock = student.record, student.clock
    if not record.finished or (record.text != data.text_fingerprint() and clock.left > 0):
        return True
    if not clock.is_limited:
        return False
    # After a kill during export, the time that it has left unused is no reason to train again.
    gain = clock.budget - max(clock.spent, record.budget or 0)
    if gain > reserve:
        return True
    say(f"student: finished, and {format_duration(gain)} more are too little to go on with it")
    return False
