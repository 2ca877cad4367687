"""The examples that `adapt` trains on: the user's corrections, and replayed text.

The start model labels a chunk only when training reaches it, so the first step comes soon.
"""

import math
import random
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from distill.adapting.extending import ExtendedModel
from distill.data.held_out import HeldOut
from distill.model.checkpoint import Checkpoint
from distill.runtime.enhanced.targets import GRAPH_FIELDS
from distill.teaching.labeller import Labeller
from distill.teaching.labelling import CorpusSentences
from distill.training.targets import (
    Example,
    by_sentence,
    has_edges,
    join_targets,
    target_type,
    word_tasks,
)

CHUNK_LINES = 150
_CHUNK_SENTENCES = 500
_MIN_GAP_WEIGHT = 0.01  # below it in every column, gaps are not worth the time to label


class CorrectionChunks:
    """The user's sentences, epoch after epoch. Missing labels get the start model's predictions.

    Their weight is the square of the share of the column that is missing. So a column that the user
    left out goes on working, while an occasional gap teaches no mistake.
    """

    def __init__(self, start: Checkpoint, extended: ExtendedModel) -> None:
        examples = random.Random(0).sample(extended.examples, len(extended.examples))
        n_chunks = math.ceil(len(examples) / _CHUNK_SENTENCES)
        self._chunks = [examples[number::n_chunks] for number in range(n_chunks)]
        self._labeller = Labeller(start)
        self._extended = extended
        targets = join_targets([example.targets for example in examples])
        self._weights = {task: _is_gap(targets, task).mean() ** 2 for task in word_tasks(targets)}
        if extended.model.config.changes_language:  # a tree is needed, even if the user has none
            self._weights = {task: self._weights[task] for task in ("head", "deprel")}
        has_gaps = max(self._weights.values()) >= _MIN_GAP_WEIGHT
        self._unfilled = set(range(n_chunks)) if has_gaps else set()

    def __call__(self, number: int) -> list[Example]:
        number %= len(self._chunks)
        if number in self._unfilled:
            self._unfilled.remove(number)
            self._chunks[number] = self._filled(self._chunks[number])
        return self._chunks[number]

    def _filled(self, examples: list[Example]) -> list[Example]:
        forms = [example.forms for example in examples]
        targets = join_targets([example.targets for example in examples]).copy()
        predicted = _label(self._labeller, forms, self._extended)
        lacks_head = _is_gap(targets, "head")
        same_head = targets["head"]["classes"][:, 0] == predicted["head"]["classes"][:, 0]
        for task, weight in self._weights.items():
            is_gap = _is_gap(targets, task)
            if task == "deprel":  # a relation to another head says nothing of this one
                is_gap &= lacks_head | same_head
            targets[task]["classes"][is_gap] = predicted[task]["classes"][is_gap]
            targets[task]["probabilities"][is_gap] = (
                weight * predicted[task]["probabilities"][is_gap]
            )
        # Edge targets cannot be weighted, so they are filled only if most heads are missing.
        if has_edges(targets) and self._weights["head"] > 0.25:
            for field in GRAPH_FIELDS:
                targets[field][lacks_head] = predicted[field][lacks_head]
        return list(map(Example, forms, by_sentence(targets, forms)))


class ReplayChunks:
    """Ordinary text with the start model's labels, epoch after epoch, against forgetting.

    A word is not trained on a class that the user has replaced.
    """

    def __init__(
        self, lines: Sequence[str], start: Checkpoint, extended: ExtendedModel, held_out: HeldOut
    ) -> None:
        self._lines = lines
        self._sentences = CorpusSentences(start.segmenter(), held_out)
        self._labeller = Labeller(start)
        self._extended = extended

    def forms(self, number: int) -> list[list[str]]:
        """The words of each sentence in this chunk."""
        first = number * CHUNK_LINES % len(self._lines)
        lines = islice(cycle(self._lines), first, first + min(CHUNK_LINES, len(self._lines)))
        return list(self._sentences.sentences(lines))

    def __call__(self, number: int) -> list[Example]:
        forms = self.forms(number)
        if not forms:
            return []
        targets = _label(self._labeller, forms, self._extended)
        for task, is_obsolete in self._extended.is_obsolete.items():
            is_masked = is_obsolete[targets[task]["classes"][:, 0]]
            targets[task]["probabilities"][is_masked] = 0
            if task == "deprel" and has_edges(targets):
                targets["edge_labels"]["probabilities"][is_masked] = 0
        return list(map(Example, forms, by_sentence(targets, forms)))


def _is_gap(targets: np.ndarray, task: str) -> np.ndarray:
    return targets[task]["probabilities"][:, 0] == 0


def _label(
    labeller: Labeller, forms: Sequence[Sequence[str]], extended: ExtendedModel
) -> np.ndarray:
    """The start model's targets, laid out for `extended`. New and redefined tasks get none."""
    predicted = join_targets([example.targets for example in labeller.label(forms)])
    targets = np.zeros(len(predicted), target_type(extended.model.config.labels))
    for task in set(predicted.dtype.names or ()) & set(targets.dtype.names or ()):
        if task not in extended.redefined:
            targets[task] = predicted[task]
    return targets
