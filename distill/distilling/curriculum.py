"""Which batch a student trains on at each step."""

import random
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice

from distill.formats.recipes import StudentRecipe
from distill.model.checkpoint import Checkpoint
from distill.teaching.labeller import Labeller
from distill.training.ranks import Ranks
from distill.training.streams import BatchStream, ExampleChunks
from distill.training.targets import Example, blend, by_sentence, harden, join_targets

_LIVE_CHUNK_SENTENCES = 200
_MAX_OVERSAMPLING = 3  # a treebank word is shown at most this much more often than a corpus word
_LABELLED_PASSES = 4


class DistillingCurriculum:
    """Batches from the treebank or from text that the teacher labelled; at the end, gold alone."""

    def __init__(
        self,
        streams: dict[str, BatchStream],
        labelled: Sequence[Example],
        recipe: StudentRecipe,
        *,
        student: Checkpoint,
        treebank_share: float,
        seed: int,
    ) -> None:
        """`streams` has "treebank", and perhaps "cache", "live" and "recombined".

        "recombined" replaces the treebank until the gold fine-tuning at the end. `labelled` has the
        teacher's labels for treebank sentences.
        """
        self.streams = streams
        self._labelled = by_forms(labelled)
        self._recipe = recipe
        self._student = student
        self._treebank_share = treebank_share
        self._seed = seed

    def draw(self, step: int, done: float) -> list[Example]:
        treebank = self.streams["treebank"]
        if done >= 1 - self._recipe.gold_finetune:
            return treebank.draw()
        rng = random.Random(f"{self._seed} {step}")
        others = [self.streams[name] for name in ("cache", "live") if name in self.streams]
        rng.shuffle(others)
        if rng.random() >= self._treebank_share:
            for stream in others:  # a live stream runs dry after its one epoch
                if examples := stream.draw():
                    if done > 1 - self._recipe.self_training:
                        examples = self._relabelled(examples)
                    return self._soft_or_hard(examples)
        if "recombined" in self.streams:
            return self.streams["recombined"].draw()
        return with_teacher(treebank.draw(), self._labelled, self._recipe)

    def count_words(self, batch: list[Example]) -> int:
        return sum(len(example.forms) for example in batch)

    def _relabelled(self, examples: list[Example]) -> list[Example]:
        """With the student's own labels, which it must then find despite dropout."""
        self._student.network.eval()
        own = Labeller(self._student).label([example.forms for example in examples])
        self._student.network.train()
        return [replace(old, targets=new.targets) for old, new in zip(examples, own, strict=True)]

    def _soft_or_hard(self, examples: list[Example]) -> list[Example]:
        if self._recipe.soft_loss:
            return examples
        return [replace(example, targets=harden(example.targets)) for example in examples]


def by_forms(examples: Iterable[Example]) -> dict[tuple[str, ...], Example]:
    return {tuple(example.forms): example for example in examples}


def with_teacher(
    gold: Sequence[Example], labelled: Mapping[tuple[str, ...], Example], recipe: StudentRecipe
) -> list[Example]:
    """Gold examples, with the teacher's states and soft labels for those that it has labelled."""
    by_teacher = {
        index: labelled[forms]
        for index, example in enumerate(gold)
        if (forms := tuple(example.forms)) in labelled
    }
    targets = [gold[index].targets for index in by_teacher]
    if by_teacher and recipe.soft_loss:  # all at once, which is far faster than one by one
        teacher_targets = join_targets([example.targets for example in by_teacher.values()])
        blended = blend(join_targets(targets), teacher_targets, recipe.gold_weight)
        targets = by_sentence(blended, [example.forms for example in by_teacher.values()])
    examples = list(gold)
    for (index, example), own_targets in zip(by_teacher.items(), targets, strict=True):
        examples[index] = replace(example, targets=own_targets)
    return examples


def treebank_share(wanted: float, *, treebank_words: int, other_words: float) -> float:
    """The recipe's share of batches, lowered for a treebank small enough to be overfitted."""
    if wanted == 1:
        return 1
    return min(wanted, _MAX_OVERSAMPLING * treebank_words / (treebank_words + other_words))


def labelled_first(treebank: ExampleChunks, labelled: Container[tuple[str, ...]]) -> ExampleChunks:
    """The first passes have only the sentences that the teacher has had time to label.

    Only those have the teacher's states, so repeating them teaches more than new gold trees do.
    """

    def chunk(number: int) -> Sequence[Example]:
        examples = treebank(number)
        if number >= _LABELLED_PASSES:
            return examples
        return [example for example in examples if tuple(example.forms) in labelled] or examples

    return chunk


class LiveChunks:
    """One pass over a corpus, labelled as the student needs it. Each process labels a part."""

    def __init__(self, sentences: Iterator[list[str]], labeller: Labeller, ranks: Ranks) -> None:
        self._sentences = sentences
        self._labeller = labeller
        self._ranks = ranks
        self._next = 0

    def __call__(self, number: int) -> list[Example]:
        skipped = (number - self._next) * _LIVE_CHUNK_SENTENCES  # when resuming
        self._next = number + 1
        sentences = islice(self._sentences, skipped, skipped + _LIVE_CHUNK_SENTENCES)
        own = list(sentences)[self._ranks.rank :: self._ranks.size]
        return list(chain.from_iterable(self._ranks.gather(self._labeller.label(own))))
