"""The one thing that would most help a finished run."""

import math
from dataclasses import dataclass, replace
from typing import Literal

_FEWEST_PASSES = 3  # over the treebank, before a teacher is near its best
_NOTABLE_GAP = 1.0  # in LAS, between teacher and parser
_BUDGET_MARGIN = 1.1  # on a suggested budget, for the loading that it pays for too
_ENOUGH_TEXT = 500_000  # words
_MANY_PASSES = 5  # of a student over its text, after which new words teach more than old ones


@dataclass(frozen=True)
class Outcome:
    """What a run has done with its time."""

    seconds: float  # its budget, or the time that it took if that is more
    treebank_words: int
    teacher_is_own: bool  # trained by the run, and so able to go on in it
    teacher_had_head_start: bool
    teacher_was_cut_short: bool
    teacher_words: int | None
    teacher_epochs: float  # its recipe's
    teacher_seconds: float
    teacher_share: float  # of a run's budget
    teacher_words_per_s: float | None  # while it trained
    text_words: int  # labelled, of the corpus
    text_ran_out: bool
    student_passes: float  # over the treebank and the labelled text
    gap: float  # how far the parser's LAS is below the teacher's
    gap_margin: float  # half the width of the gap's 95% interval; infinite if that is not known


@dataclass(frozen=True)
class Advice:
    kind: Literal["time", "text", "trees"]
    text: str
    time_budget: str  # for the next command
    needs_new_folder: bool = False
    is_unfinished: bool = False  # the run's scores say little of what its data can give


def advise(outcome: Outcome) -> Advice:
    """A weak teacher limits all else. Then comes the gap to the teacher, and last its own limit."""
    passes = (outcome.teacher_words or 0) / outcome.treebank_words
    if outcome.teacher_was_cut_short and passes < _FEWEST_PASSES:
        advice = _time_for_the_teacher(outcome, min(_FEWEST_PASSES, outcome.teacher_epochs))
        # With a head start, even a part of a pass gives a usable parser.
        return replace(advice, is_unfinished=not outcome.teacher_had_head_start)
    if outcome.gap > max(_NOTABLE_GAP, outcome.gap_margin):
        return _for_the_student(outcome)
    if outcome.teacher_was_cut_short:
        return _time_for_the_teacher(outcome, min(2 * passes, outcome.teacher_epochs))
    has_had = f"The teacher has had its passes over the treebank's {outcome.treebank_words:,} words"
    if outcome.gap + outcome.gap_margin <= _NOTABLE_GAP:
        cause = (
            f"would help most. {has_had}, and the parser is at most {_NOTABLE_GAP:g} LAS below it"
        )
    else:
        cause = (
            f"would help. {has_had}, and the scores cannot tell whether the parser is over "
            f"{_NOTABLE_GAP:g} LAS below it{_interval(outcome)}"
        )
    text = f"More trees {cause}. Put more annotated sentences in MORE.conllu, and begin a new run:"
    return Advice("trees", text, round_budget(outcome.seconds), needs_new_folder=True)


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


def _interval(outcome: Outcome) -> str:
    if math.isinf(outcome.gap_margin):
        return ""
    low, high = outcome.gap - outcome.gap_margin, outcome.gap + outcome.gap_margin
    return f" (95% interval of the gap: {low:.1f} to {high:.1f})"


def _for_the_student(outcome: Outcome) -> Advice:
    budget = round_budget(2 * outcome.seconds)
    gap = f"The parser is {outcome.gap:.1f} LAS below its teacher{_interval(outcome)}"
    knows_its_text = outcome.text_words < _ENOUGH_TEXT and outcome.student_passes >= _MANY_PASSES
    if not outcome.text_words and outcome.text_ran_out:
        cause = f"{gap}, and had no text but the treebank's"
    elif outcome.text_ran_out and knows_its_text:
        cause = (
            f"{gap}, after {outcome.student_passes:.0f} passes over the treebank and all "
            f"{outcome.text_words:,} words of the text"
        )
    else:
        text = f"More time would help most: {budget} in all. {gap}, and can learn more from it:"
        return Advice("time", text, budget)
    wanted = f"Put {_ENOUGH_TEXT:,} words or more in MORE.txt, and go on:"
    return Advice("text", f"More text would help most. {cause}. {wanted}", budget)


def _time_for_the_teacher(outcome: Outcome, wanted_passes: float) -> Advice:
    had, seen = outcome.teacher_seconds, outcome.teacher_words
    seconds = 0.0
    if seen and outcome.teacher_words_per_s:
        setting_up = max(0, had - seen / outcome.teacher_words_per_s)
        training = wanted_passes * outcome.treebank_words / outcome.teacher_words_per_s
        seconds = setting_up + training
    doubled = 2 * max(outcome.seconds, had / outcome.teacher_share)  # less would not retrain it
    budget = round_budget(max(_BUDGET_MARGIN * seconds / outcome.teacher_share, round(doubled, 3)))

    if seen is None:
        cause = "The teacher's time ran out"
    elif seen < outcome.treebank_words:
        cause = f"The teacher saw only {seen / outcome.treebank_words:.0%} of the treebank, once"
    else:
        cause = f"The teacher saw the treebank only {seen / outcome.treebank_words:.1f} times"
    cause += f", where its recipe asks for {outcome.teacher_epochs:g} passes"
    way = "Go on with it" if outcome.teacher_is_own else "Begin a run with a teacher of its own"
    text = f"More time would help most: {budget} in all. {cause}. {way}:"
    return Advice("time", text, budget, needs_new_folder=not outcome.teacher_is_own)
