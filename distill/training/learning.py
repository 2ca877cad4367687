"""Whether a model is still learning, by its scores on a small sample of dev.

Such scores are noisy, and the end of every schedule flatters or flattens them. So both questions
ask for clear evidence, and a curve may be neither flat nor rising.
"""

import math
from collections.abc import Sequence
from statistics import fmean, linear_regression
from typing import NamedTuple

from distill.formats.folders import CurvePoint

_NOTABLE_GAIN = 1.0  # in points, for twice the training
_LEAST_NOISE = 0.5  # of one score, however well a few of them line up
_FEWEST_POINTS = 3
_FEWEST_FLAT_POINTS = 10


class Gain(NamedTuple):
    """What twice the training adds to the score."""

    points: float
    standard_error: float
    n_scores: int


def recent_gain(curve: Sequence[CurvePoint]) -> Gain | None:
    """The slope over the logarithm of the words, in the second half of the training so far.

    None, if that half has too few scores.

    Args:
        curve: Scores in the order of their words.
    """
    recent = [point for point in curve if point.words and 2 * point.words >= curve[-1].words]
    if len({point.words for point in recent}) < _FEWEST_POINTS:
        return None
    doublings = [math.log2(point.words) for point in recent]
    scores = [point.score for point in recent]
    slope, intercept = linear_regression(doublings, scores)
    residuals = [y - slope * x - intercept for x, y in zip(doublings, scores, strict=True)]
    noise = max(math.hypot(*residuals) / math.sqrt(len(recent) - 2), _LEAST_NOISE)
    middle = fmean(doublings)
    spread = math.hypot(*(x - middle for x in doublings))
    return Gain(slope, noise / spread, len(recent))


def is_flat(curve: Sequence[CurvePoint], *, least_words: float) -> bool:
    """Whether twice the training would add under a point, even by a generous reading.

    A flat model still gains from a falling learning rate: anneal it, do not just stop it.

    Args:
        curve: Scores in the order of their words.
        least_words: Before so many, no curve is flat. One sample of dev may by chance hold none of
            the words that a young model is learning.
    """
    if not curve or curve[-1].words < least_words:
        return False
    gain = recent_gain(curve)
    if gain is None or gain.n_scores < _FEWEST_FLAT_POINTS:
        return False
    return gain.points + 2 * gain.standard_error < _NOTABLE_GAIN


def is_rising(curve: Sequence[CurvePoint]) -> bool:
    """Whether a finished training ended with a gain that annealing and noise hardly explain.

    Args:
        curve: Scores in the order of their words.
    """
    gain = recent_gain(curve)
    return gain is not None and gain.points - gain.standard_error > _NOTABLE_GAIN
