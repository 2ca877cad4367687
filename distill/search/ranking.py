"""Which students go on to the next round, and which make the front. These are pure functions."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, linear_regression
from typing import NamedTuple

from distill.formats.front import CurvePoint

Curves = Mapping[int, Sequence[CurvePoint]]  # by trial

# LAS above the teacher and the best student, which no curve is taken to pass. Gold labels can lift
# a student over a teacher that trained briefly.
_HEADROOM = 3.0
_SPEED_PLACES_A_SIZE_PLACE = 3


class Candidate(NamedTuple):
    trial: int
    las: float
    size_mib: float
    words_per_s: float


def forecast_las(curves: Curves, *, more_seconds: float, teacher_las: float) -> dict[int, float]:
    """The LAS to which each trial's curve points, if it trains on for some time.

    Each student nears a limit of its own, and what it lacks of that shrinks with the square root
    of its training time. So the more a student has gained, the more it has still to gain. One with
    a single point is taken to learn as the others do on average.

    Args:
        curves: Each trial's points, in the order of its rounds.
        more_seconds: The training that each would get on top of its rounds.
        teacher_las: The teacher's score on the same sentences.
    """
    scores = [point.LAS for curve in curves.values() for point in curve]
    ceiling = min(100, max([teacher_las, *scores]) + _HEADROOM)
    steepness = {
        trial: _steepness(curve)
        for trial, curve in curves.items()
        if len({point.training_seconds for point in curve}) > 1
    }
    usual = fmean(steepness.values()) if steepness else 0
    forecasts = {}
    for trial, curve in curves.items():
        las, seconds = curve[-1].LAS, curve[-1].training_seconds
        to_gain = min(steepness.get(trial, usual) / math.sqrt(seconds), ceiling - las)
        forecasts[trial] = las + to_gain * (1 - math.sqrt(seconds / (seconds + more_seconds)))
    return forecasts


def _steepness(curve: Sequence[CurvePoint]) -> float:
    """That of the best fit of LAS = limit - steepness / sqrt(seconds)."""
    inverse_roots = [1 / math.sqrt(point.training_seconds) for point in curve]
    return max(0, -linear_regression(inverse_roots, [point.LAS for point in curve]).slope)


def promote(candidates: Sequence[Candidate], n_places: int) -> list[int]:
    """The trials that go on: the most accurate in each band of speed, then of size.

    Short training favours small shapes, so a student competes only with those like it. Most places
    go to speed. Any that the bands leave free go to the most accurate of the rest.

    Args:
        candidates: The students of one round.
        n_places: How many of them may go on.
    """
    ranked = sorted(candidates, key=lambda candidate: (-candidate.las, candidate.trial))
    n_bands = n_places - n_places // (_SPEED_PLACES_A_SIZE_PLACE + 1)
    by_speed = _best_by_band(ranked, lambda candidate: candidate.words_per_s, n_bands)
    by_size = _best_by_band(ranked, lambda candidate: candidate.size_mib, n_bands)
    in_order = [candidate.trial for candidate in (*by_speed, *by_size, *ranked)]
    return list(dict.fromkeys(in_order))[:n_places]


def _best_by_band(
    ranked: Sequence[Candidate], measure: Callable[[Candidate], float], n_bands: int
) -> list[Candidate]:
    """From the lowest band up. The bands span equal ratios.

    The outer two are centred on the extremes, so that their winners span most of the range.
    """
    places = [math.log(measure(candidate)) for candidate in ranked]
    best: dict[int, Candidate] = {}
    for candidate, place in zip(ranked, places, strict=True):
        span = max(places) - min(places)
        band = round((n_bands - 1) * (place - min(places)) / span) if span else 0
        best.setdefault(band, candidate)
    return [best[band] for band in sorted(best)]


def front_with_forecasts(
    candidates: Sequence[Candidate], forecasts: Mapping[int, float]
) -> list[int]:
    """The trials that none beats as they are, or none by its forecast. The highest forecast first.

    Args:
        candidates: Students that have had equal training.
        forecasts: By trial, the LAS that it is on course for.
    """
    trained_on = [one._replace(las=forecasts[one.trial]) for one in candidates]
    trials = dict.fromkeys([*pareto_front(trained_on), *pareto_front(candidates)])
    return sorted(trials, key=lambda trial: -forecasts[trial])


def pareto_front(candidates: Sequence[Candidate]) -> list[int]:
    """The trials that no other beats in accuracy, size and speed at once, the most accurate first.

    Args:
        candidates: Students that have had equal training.
    """

    def costs(candidate: Candidate) -> tuple[float, float, float]:
        return -candidate.las, -candidate.words_per_s, candidate.size_mib

    def beats(one: Candidate, other: Candidate) -> bool:
        pairs = zip(costs(one), costs(other), strict=True)
        return costs(one) != costs(other) and all(ours <= theirs for ours, theirs in pairs)

    return [
        candidate.trial
        for candidate in sorted(candidates, key=costs)
        if not any(beats(other, candidate) for other in candidates)
    ]
