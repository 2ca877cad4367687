"""Filling a label cache from a corpus and a treebank, within limits of time and words."""

import logging
import math
import random
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import get_args

import torch

from distill.base.clock import Clock
from distill.base.progress import activity, say, show_progress
from distill.data.corpus import Corpus, text_hash
from distill.data.held_out import HeldOut
from distill.data.stored_splits import read_split, read_treeless
from distill.data.variations.sentences import NewWords, variations, varied_words
from distill.model.checkpoint import Checkpoint
from distill.runtime.segmenting.segmenter import Segmenter
from distill.teaching.label_cache import LabelCache, Source
from distill.teaching.labeller import Labeller
from distill.training.estimates import labelling_cost
from distill.training.workspace import Workspace
from distill.ud.samples import count_words
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

# The hash of a line, or of a part of a long one, and the words of its sentences.
Passage = tuple[int, list[list[str]]]

_PASSAGE_SENTENCES = 100
_SHARD_WORDS = 8000
_FIRST_SHARD_WORDS = 1000  # before the speed is known
_SHARD_SECONDS = 60
# A sentence with both a gold tree and the teacher's states teaches most, so those come first.
_TREEBANK_SHARE = 0.8
_COUNTED_WORDS = 5e6  # with a budget, time decides; counting a larger corpus would only spend it


@activity("label: loading the teacher and the text")
def label_corpus(
    teacher: Path,
    corpus: Corpus,
    held_out: HeldOut,
    work: Workspace,
    *,
    device: torch.device,
    max_words: float,
    announce: bool,
    command: str,
) -> None:
    """Add what the cache in the folder lacks of the corpus and the teacher's training sentences."""
    clock, ranks = work.clock, work.ranks
    model = Checkpoint.load(teacher, device)
    train, treeless = read_split(teacher, "train"), read_treeless(teacher, "train")
    countable = min(max_words, _COUNTED_WORDS) if clock.is_limited else max_words
    new_words = None if corpus.sources else NewWords.of_teacher(teacher)
    n_text = corpus.rough_words(at_most=countable) + variation_words(train, new_words)
    expected = min(max_words, count_words(train + treeless) + n_text)
    if announce:
        cost = labelling_cost(model.config.encoder, device, expected, clock.left)
        cost.announce("label", Clock())

    cache = LabelCache.open(work.folder, model.config.identity, create=True, ranks=ranks)
    cache.index.corpora, cache.index.command = corpus.names, command
    sentences = CorpusSentences(model.segmenter(), held_out)
    labeller = Labeller(model)
    n_done = sum(shard.n_words for shard in cache.index.shards)
    labeller.prepare(train, n_words=expected - n_done, seconds=clock.left)
    lines = corpus.lines(held_out, favour_long=True)
    own_lines = (line for line in lines if ranks.owns(text_hash(line)))
    fill_cache(
        cache,
        labeller,
        {
            "corpus": sentences.passages(own_lines, skip=cache.inputs("corpus")),
            **treebank_passages(train, treeless, cache, seed=corpus.seed, vary_with=new_words),
        },
        clock,
        max_words=max_words,
        expected_words=expected,
        after_shard=work.on_save,
    )
    sentences.warn_of_left_out()
    sources = [source for source in get_args(Source) if cache.shards(source)]
    counts = ", ".join(f"{cache.n_words(source):,} {source}" for source in sources)
    say(f"label: words by source: {counts}, saved in {work.folder}")


def variation_words(train: Sequence[Sentence], new_words: NewWords | None) -> int:
    """The words of the variations that stand in for a corpus. With a corpus, there are none."""
    if new_words is None:
        return 0
    return varied_words(train, has_new_words=bool(new_words.weights))


class CorpusSentences:
    """Segments a corpus, leaving out what is also a dev or test sentence."""

    def __init__(self, segmenter: Segmenter, held_out: HeldOut) -> None:
        self._n_left_out = 0
        self._segmenter = segmenter
        self._held_out = held_out

    def passages(self, texts: Iterable[str], *, skip: Container[int] = ()) -> Iterator[Passage]:
        """The sentences of each line whose hash is not in `skip`.

        A very long line comes in parts. Only the last has the line's own hash, so that the line
        counts as labelled when all of it is.
        """
        hashed = ((text_hash(text), text) for text in texts)
        unlabelled = (pair for pair in hashed if pair[0] not in skip)
        for (whole, text), segmenter in self._segmenter.reading_ahead(unlabelled, itemgetter(1)):
            parts = chain(_in_lists(self._kept(text, segmenter), _PASSAGE_SENTENCES), [[]])
            for number, (part, following) in enumerate(pairwise(parts), 1):
                key = whole ^ number if following else whole
                if key not in skip:
                    yield key, part

    def sentences(self, texts: Iterable[str]) -> Iterator[list[str]]:
        return (forms for _, sentences in self.passages(texts) for forms in sentences)

    def warn_of_left_out(self) -> None:
        if self._n_left_out:
            logger.warning("Left out %d dev or test sentences in the corpus.", self._n_left_out)
        if n_lines := self._held_out.n_wrapped_lines:
            message = "Left out %d lines of the corpus with parts of wrapped dev or test sentences."
            logger.warning(message, n_lines)

    def _kept(self, text: str, segmenter: Segmenter) -> Iterator[list[str]]:
        for sentence, is_held_out in self._held_out.mark(text, segmenter.segment(text)):
            if is_held_out:
                self._n_left_out += 1
            else:
                yield sentence.forms


def _in_lists(sentences: Iterator[list[str]], size: int) -> Iterator[list[list[str]]]:
    while part := list(islice(sentences, size)):
        yield part


def treebank_passages(
    train: Sequence[Sentence],
    treeless: Sequence[Sentence],
    cache: LabelCache,
    *,
    seed: int,
    vary_with: NewWords | None,
) -> dict[Source, Iterator[Passage]]:
    """This process's share of the unlabelled training sentences and of any variations."""

    def unlabelled(source: Source, sentences: Iterable[list[str]]) -> Iterator[Passage]:
        done = cache.inputs(source)
        for forms in sentences:
            key = text_hash("\t".join(forms))
            if key not in done and cache.ranks.owns(key):
                done.add(key)
                yield key, [forms]

    shuffled = random.Random(seed).sample([*train, *treeless], len(train) + len(treeless))
    passages: dict[Source, Iterator[Passage]] = {
        "treebank": unlabelled("treebank", (sentence.forms for sentence in shuffled))
    }
    if vary_with is not None:
        passages["variations"] = unlabelled("variations", variations(train, vary_with, seed=seed))
    return passages


def fill_cache(
    cache: LabelCache,
    labeller: Labeller,
    passages: dict[Source, Iterator[Passage]],
    clock: Clock,
    *,
    max_words: float = math.inf,
    expected_words: float = math.inf,
    after_shard: Callable[[], None],
) -> None:
    """Label shard after shard, until the passages, the clock or `max_words` run out."""

    def total() -> int:
        return sum(shard.n_words for shard in cache.index.shards)

    def done() -> float:
        return max(clock.spent / clock.budget, total() / min(max_words, expected_words))

    open_sources, ranks = dict(passages), cache.ranks
    # Without a time limit, a resumed run must cut the same shards as an unbroken one.
    n_words: float = _FIRST_SHARD_WORDS if clock.is_limited or not total() else _SHARD_WORDS
    with show_progress("label", min(done(), 1)) as meter:
        while open_sources and total() < max_words:
            is_out_of_time = clock.left <= 0 and total() > 0  # a cache gets at least one shard
            if ranks.broadcast(is_out_of_time):
                break
            start, before = clock.spent, total()
            room = (max_words - before) / ranks.size
            n_words = ranks.broadcast(min(n_words, room))
            is_behind = cache.n_words("treebank") + n_words / 2 < _TREEBANK_SHARE * total()
            source: Source = "treebank" if is_behind else "corpus"
            if source not in open_sources:
                source = next(iter(open_sources))
            keys, sentences = _take(open_sources[source], n_words)
            if not any(ranks.gather(bool(sentences))):
                del open_sources[source]
                continue
            sentences = list(_within(sentences, room))
            if not any(ranks.gather(bool(sentences))):
                break
            cache.add(source, labeller.label(sentences) if sentences else [], keys)
            after_shard()
            meter.advance(total() - before, done())
            seconds = max(clock.spent - start, 1e-3)  # Windows' clock moves in steps of 16 ms
            speed = (total() - before) / ranks.size / seconds
            n_words = min(_SHARD_WORDS, max(200, speed * min(_SHARD_SECONDS, clock.left)))
        meter.advance(0, 1)
    cache.save()


def _take(passages: Iterator[Passage], n_words: float) -> tuple[list[int], list[list[str]]]:
    keys, sentences = [], []
    for key, passage in passages:
        keys.append(key)
        sentences += passage
        n_words -= sum(map(len, passage))
        if n_words <= 0:
            break
    return keys, sentences


def _within(sentences: list[list[str]], n_words: float) -> Iterator[list[str]]:
    for forms in sentences:
        n_words -= len(forms)
        if n_words >= 0:
            yield forms
