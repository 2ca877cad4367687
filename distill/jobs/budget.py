"""How a time budget is divided. What a step leaves unused goes to the steps after it."""

import math

from distill.base.clock import Clock, format_duration
from distill.base.errors import InputError

# A run. Its student gets all the time that is left, but for that of the export and the report.
RUN_TEACHER_SHARE = 0.42  # of the budget
_RUN_MOST_TEACHER_SHARE = 0.5  # of what earlier labels and students have left of it
RUN_LABEL_SHARE = 0.3  # of what the teacher leaves
RUN_TIMING_SHARE = 0.005  # of the budget, to time the teacher for the report
RUN_LEAST_GAIN_SHARE = 0.05  # of a finished student's time; less is no reason to train it again

# A teacher or segmenter is trained again only for this many times the time that it had. For a
# teacher, its new labels and student then get as long as the earlier ones did.
LEAST_GROWTH = 1.5
BUDGET_MARGIN = 1.1  # on a budget that is suggested to the user, for the start that it pays for too

# A teacher's segmenter, as shares of the teacher's budget.
_SEGMENTER_SHARE = 0.06
_UNSPACED_SEGMENTER_SHARE = 0.2  # where spaces do not mark words, it has the words to learn
_LEAST_SEGMENTER_SECONDS = 6

# A student, as shares of the time that it has left.
TREEBANK_LABEL_SHARE = 0.2  # to label the treebank, where no cache of labels is given
INHERITANCE_SHARE = 0.06
LIVE_LABEL_SHARE = 0.5  # an estimate, which decides whether a live teacher runs in int8

# Any training.
DEV_SCORING_SHARE = 0.03  # for the dev curve
ANNEALING_SHARE = 0.25  # of the training so far, to end one whose dev curve is flat

# A sweep.
SWEEP_LABEL_SHARE = 0.1  # of the budget, where no cache of labels is given
_TRIAL_TRAINING_SHARE = 0.85  # of a trial's part of the budget; the rest exports and times it
_TRIAL_SECONDS = 180  # unless a budget or the user says otherwise
_FEWEST_TRIALS = 6  # within a budget, if neither their number nor their time is given
_LEAST_SETUP_SECONDS = 20  # to score the teacher and time the reference parser
_LEAST_TRAINING_SECONDS = 10  # of a trial
_LEAST_MEASURING_SECONDS = 10  # to export, score and time a trial


def teacher_seconds(run_budget: float, *, spent_on_the_rest: float) -> float:
    """A run's teacher's time, over all its trainings."""
    most = _RUN_MOST_TEACHER_SHARE * (run_budget - spent_on_the_rest)
    return max(min(RUN_TEACHER_SHARE * run_budget, most), 1e-3)


def run_seconds(teacher_budget: float, *, spent_on_the_rest: float) -> float:
    """The least budget of a run that gives its teacher this time."""
    for_the_cap = spent_on_the_rest + teacher_budget / _RUN_MOST_TEACHER_SHARE
    return max(teacher_budget / RUN_TEACHER_SHARE, for_the_cap)


def round_budget(seconds: float) -> str:
    """At least this long, and as a person would give it to `--time-budget`."""
    minutes = max(1, math.ceil(seconds / 60))
    for below, step in ((10, 1), (60, 5), (180, 15), (math.inf, 60)):
        if minutes <= below:
            minutes = step * math.ceil(minutes / step)
            break
    hours, minutes = divmod(minutes, 60)
    if not hours:
        return f"{minutes}m"
    return f"{hours}h{minutes}m" if minutes else f"{hours}h"


def segmenter_seconds(teacher_budget: float, *, spaces_mark_words: bool) -> float:
    share = _SEGMENTER_SHARE if spaces_mark_words else _UNSPACED_SEGMENTER_SHARE
    return max(share * teacher_budget, _LEAST_SEGMENTER_SECONDS)


def check_sweep_budget(clock: Clock, n_trials: float) -> None:
    """Refuse a budget that cannot be divided among the trials. Infinity is as many as fit."""
    n_needed = int(n_trials) if math.isfinite(n_trials) else 1
    least = _LEAST_SETUP_SECONDS + n_needed * (_LEAST_TRAINING_SECONDS + _LEAST_MEASURING_SECONDS)
    if clock.budget >= least:
        return
    rounded_up = format_duration(least if least < 3600 else 60 * math.ceil(least / 60))
    if n_needed == 1:
        cause = f"is too short for a trial; give at least {rounded_up}"
    else:
        cause = f"is too short for {n_needed} trials; give at least {rounded_up}, or fewer --trials"
    raise InputError(cause, "--time-budget")


def trial_seconds(clock: Clock, n_trials: float) -> float:
    """How long each trial of a sweep trains. Infinity stands for as many trials as fit."""
    if not clock.is_limited:
        return _TRIAL_SECONDS
    part = clock.left / (n_trials if math.isfinite(n_trials) else _FEWEST_TRIALS)
    seconds = min(_TRIAL_TRAINING_SHARE * part, part - _LEAST_MEASURING_SECONDS)
    if not math.isfinite(n_trials):
        seconds = min(seconds, _TRIAL_SECONDS)
    return max(seconds, _LEAST_TRAINING_SECONDS)
