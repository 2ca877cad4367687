"""How a time budget is divided. What a stage leaves unused goes to the stages after it."""

import math

import torch

from distill.base.clock import Clock
from distill.data.corpus import Corpus
from distill.data.treebank import Treebank
from distill.distilling.student_start import student_cost
from distill.formats.folders import EncoderShape
from distill.formats.recipes import StudentRecipe
from distill.training.estimates import Cost, forward_seconds, labelling_cost
from distill.training.finishing import scored_split
from distill.ud.samples import count_words, sample_of
from distill.ud.sentence import Sentence

# A run. Its student gets all the time that is left, but for that of the export and the report.
_RUN_TEACHER_SHARE, _RUN_BARE_TEACHER_SHARE = 0.25, 0.42  # of the budget
RUN_LABEL_SHARE = 0.48  # of what the teacher leaves
_RUN_TIMING_SHARE = 0.005  # of the budget, to time the teacher for the report

# Of a teacher's budget.
_SEGMENTER_SHARE = 0.06
_UNSPACED_SEGMENTER_SHARE = 0.2  # where spaces do not mark words, it has the words to learn
_LEAST_SEGMENTER_SECONDS = 6
# The most that a run's teacher pays for being scored, or a large test set would leave it untrained.
# The later stages pay the rest.
RUN_SCORING_SHARE = 0.2
NEW_WORDS_SHARE = 0.08  # without a corpus, for its encoder to propose words

ADAPT_SEGMENTER_SHARE = 0.1
SWEEP_LABEL_SHARE = 0.1  # where no cache of labels is given

_CPU = torch.device("cpu")
_FEWEST_TIMED_WORDS, _MOST_TIMED_WORDS = 1000, 10_000
# Counting a large corpus would spend the budget. One with more than the first is taken to have
# the second.
_COUNTED_WORDS, _ASSUMED_CORPUS_WORDS = 2e5, 5e6


def run_teacher_share(*, has_head_start: bool) -> float:
    """A teacher from the bare encoder must first learn what a tree is."""
    return _RUN_TEACHER_SHARE if has_head_start else _RUN_BARE_TEACHER_SHARE


def segmenter_seconds(teacher_budget: float, *, spaces_mark_words: bool) -> float:
    share = _SEGMENTER_SHARE if spaces_mark_words else _UNSPACED_SEGMENTER_SHARE
    return max(share * teacher_budget, _LEAST_SEGMENTER_SECONDS)


def distilling_cost(
    recipe: StudentRecipe,
    teacher: EncoderShape,
    treebank: Treebank,
    corpus: Corpus,
    clock: Clock,
    device: torch.device,
) -> Cost:
    """Of a run's labels and student."""
    n_words: float = count_words(treebank.train)
    n_text = corpus.rough_words(at_most=_COUNTED_WORDS if clock.is_limited else math.inf)
    n_words += _ASSUMED_CORPUS_WORDS if clock.is_limited and n_text == _COUNTED_WORDS else n_text
    labelling = labelling_cost(teacher, device, n_words, RUN_LABEL_SHARE * clock.left)
    return labelling.then(student_cost(recipe, teacher, device, recipe.epochs * n_words))


def timed_sample(treebank: Treebank, teacher: EncoderShape, clock: Clock) -> list[Sentence]:
    """The sentences on which a run's report times the models."""
    affordable = _RUN_TIMING_SHARE * clock.budget / forward_seconds(teacher, _CPU, 1)
    n_words = min(max(affordable, _FEWEST_TIMED_WORDS), _MOST_TIMED_WORDS)
    return sample_of(scored_split(treebank)[1], n_words)


def export_and_report_seconds(
    teacher: EncoderShape, student: EncoderShape, treebank: Treebank, timed: list[Sentence]
) -> float:
    """Both run on the CPU."""
    n_scored, n_timed = count_words(scored_split(treebank)[1]), count_words(timed)
    n_calibrated = 2 * 6000  # twice the words, since calibrating uses one core
    # The parser is scored twice: with gold words, and on running text.
    passes = forward_seconds(student, _CPU, n_calibrated + 2 * n_scored + 2 * n_timed)
    return 5 + passes + forward_seconds(teacher, _CPU, n_timed)
