"""How a sweep's budget is divided into rounds: how many students each has, and for how long."""

import math
from dataclasses import dataclass

from distill.base.clock import format_duration
from distill.base.errors import InputError

GROWTH = 3  # by the end of a round, a student has trained this many times as much as before it
MOST_ROUNDS = 8
USUAL_FIXED_SECONDS = 15  # to start, export, score and time a student, until that is measured

_ROUNDS = 3
_FEWEST_FINALISTS = 4
_SINGLE_ROUND_SECONDS = 180  # without a budget; each further round halves the first
_TRIALS_IN_AN_HOUR = 16
_SHORTEST_USEFUL_SECONDS = 20  # fewer rounds are better than a first one that is shorter
_LEAST_SETUP_SECONDS = 20  # to score the teacher and time the reference parser
_LEAST_TRAINING_SECONDS = 10
_LEAST_FIXED_SECONDS = 10
_LEAST_STRETCH, _MOST_STRETCH = 0.5, 2


@dataclass(frozen=True)
class Plan:
    """Each student's first round lasts `seconds`, or else for `words`."""

    rounds: int
    seconds: float | None
    words: int | None
    may_stretch: bool  # later rounds are fitted to the time left, unless the user gave a length


def students_in(round_number: int, n_trials: int) -> int:
    """All the trials, then half, then a third, but enough for a front."""
    return max(math.ceil(n_trials / round_number), min(n_trials, _FEWEST_FINALISTS))


def length_of(round_number: int) -> int:
    """How much a student trains in this round alone, in lengths of the first: 1, 2, 6, 18."""
    if round_number == 1:
        return 1
    return int((GROWTH - 1) * GROWTH ** (round_number - 2))


def cost_of(n_trials: int, rounds: range, *, first_seconds: float, fixed_seconds: float) -> float:
    """The seconds that these rounds take.

    Args:
        n_trials: How many shapes the first round has.
        rounds: The numbers of the rounds to count.
        first_seconds: How long a student trains in the first round.
        fixed_seconds: What a student costs in each round, besides its training.
    """
    return sum(
        students_in(number, n_trials) * (length_of(number) * first_seconds + fixed_seconds)
        for number in rounds
    )


def check_budget(budget: float, n_trials: float, rounds: int | None) -> None:
    """Refuse a budget that cannot be divided among the trials.

    Args:
        budget: In seconds.
        n_trials: Infinity stands for as many as fit.
        rounds: None stands for as many as fit.
    """
    n_needed = int(n_trials) if math.isfinite(n_trials) else 1
    least = _LEAST_SETUP_SECONDS + cost_of(
        n_needed,
        range(1, (rounds or 1) + 1),
        first_seconds=_LEAST_TRAINING_SECONDS,
        fixed_seconds=_LEAST_FIXED_SECONDS,
    )
    if budget >= least:
        return
    wanted = "a trial" if n_needed == 1 else f"{n_needed} trials"
    way_out = "give at least " + format_duration(
        least if least < 3600 else 60 * math.ceil(least / 60)
    )
    if n_needed > 1:
        way_out += ", or fewer --trials"
    if rounds and rounds > 1:
        wanted += f" in {rounds} rounds"
        way_out += ", or fewer --rounds"
    raise InputError(f"is too short for {wanted}; {way_out}", "--time-budget")


def divide_budget(budget: float, n_trials: float, rounds: int | None) -> tuple[int, float]:
    """The number of rounds, and the seconds that a student trains in the first.

    Args:
        budget: The seconds that are left for trials, or infinity.
        n_trials: Infinity leaves the number to the budget.
        rounds: The user's choice, if any.
    """
    if math.isinf(n_trials):  # a larger budget goes equally into more trials and longer ones
        n_trials = max(1, round(_TRIALS_IN_AN_HOUR * math.sqrt(max(0, budget) / 3600)))
    if rounds is None:
        rounds = _ROUNDS if n_trials > _FEWEST_FINALISTS else 1
        while rounds > 1 and _first_seconds(budget, n_trials, rounds) < _SHORTEST_USEFUL_SECONDS:
            rounds -= 1
    return rounds, max(_first_seconds(budget, n_trials, rounds), _LEAST_TRAINING_SECONDS)


def stretch(
    left: float, n_trials: int, rounds: range, *, first_seconds: float, fixed_seconds: float
) -> float:
    """The factor on the lengths of the coming rounds that makes them end with the budget.

    Args:
        left: The seconds that the budget still has.
        n_trials: How many shapes the first round had.
        rounds: The numbers of the coming rounds.
        first_seconds: How long a student trained in the first round.
        fixed_seconds: What a student costs in each round, besides its training.
    """
    training = cost_of(n_trials, rounds, first_seconds=first_seconds, fixed_seconds=0)
    fixed = cost_of(n_trials, rounds, first_seconds=0, fixed_seconds=fixed_seconds)
    return min(max((left - fixed) / training, _LEAST_STRETCH), _MOST_STRETCH)


def _first_seconds(budget: float, n_trials: float, rounds: int) -> float:
    if math.isinf(budget):
        return float(_SINGLE_ROUND_SECONDS / 2 ** (rounds - 1))
    every = range(1, rounds + 1)
    fixed = cost_of(int(n_trials), every, first_seconds=0, fixed_seconds=USUAL_FIXED_SECONDS)
    return (budget - fixed) / cost_of(int(n_trials), every, first_seconds=1, fixed_seconds=0)
