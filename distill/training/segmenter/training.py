"""Training a segmenter with the one loop, and saving it in int8."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import torch

from distill.base.progress import activity
from distill.base.writing import write_bytes
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.data.treebank import Treebank
from distill.formats.folders import (
    RESUME,
    SEGMENTER_CONFIG,
    SEGMENTER_GRAPH,
    WORD_LIST,
    Precision,
    segmenter_files,
)
from distill.formats.older.folders import has_udpipe_segmenter
from distill.model.devices import using_threads
from distill.model.onnx.export import build_graph, calibrate
from distill.model.onnx.segmenter_graph import read_segmenter, write_segmenter
from distill.model.segmenter_network import SegmenterNetwork
from distill.runtime.segmenting.config import SegmenterConfig, SegmenterShape
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.tidy_text import tidy
from distill.runtime.word_list import WordList
from distill.training.loop import DevMetric, train
from distill.training.multiwords.rules import learn_multiword_rules
from distill.training.resume import read_state
from distill.training.schedule import ParameterGroup, Schedule
from distill.training.segmenter.batches import SegmenterBatches
from distill.training.segmenter.examples import (
    corpus_sentences,
    is_tokenized,
    should_learn_stops_from_corpus,
    treebank_paragraphs,
    treebank_script,
)
from distill.training.segmenter.objective import SegmenterObjective
from distill.training.workspace import Workspace
from distill.ud.samples import count_words, running_text, starts_paragraph
from distill.ud.scoring import score
from distill.ud.sentence import Sentence

_TRAINING_FOLDER = "segmenter-training"
# For the table and for the layers: of a new network, and of one that is trained already.
_RATES, TUNING_RATES = (1e-2, 4e-3), (3e-3, 3e-4)
# A small treebank has few numbers, hyphens and abbreviations. A new network never learns them, and
# a start's forgets them if it trains for long: more than so many passes, within these words.
_SMALL_TREEBANK_WORDS = 10_000
_TUNING_PASSES, _LEAST_TUNING_WORDS, _MOST_TUNING_WORDS = 15, 30_000, 150_000
_WARMUP, _WEIGHT_DECAY = 0.03, 0.1
# An epoch is so many passes over the treebank and the corpus, within these bounds in words.
_PASSES, _LEAST_WORDS, _MOST_WORDS = 5, 60_000, 600_000
_MOST_CORPUS_CHARACTERS = 60_000_000
_CORPUS_CHARACTERS_A_SECOND = 300_000  # of the segmenter's time, a fifth of which reading takes
# Where spaces do not mark words, the network must know the words, and a unit holds less text.
_SHAPE_WITHOUT_SPACES = SegmenterShape(rows=32_768, dilations=(1, 2, 4, 8, 16))
_CALIBRATION_BATCHES = 16
_DEV_SENTENCES = 2000
_THRESHOLDS = np.arange(-4, 4.1, 0.5)
_SENTENCES_A_THRESHOLD = 3  # that dev must gain for a step of 1 away from even odds


def train_segmenter(
    treebank: Treebank,
    corpus: Corpus,
    work: Workspace,
    *,
    epochs: int,
    seed: int,
    start: Path | None = None,
) -> int:
    """Write the segmenter and the word list into a model's folder, unless they are there.

    With a small or tokenized treebank, it only tunes the network of the model in `start`. It trains
    on one core, and resumes where it stopped. Returns the words that it trained on.
    """
    n_trained = 0
    if not (work.folder / segmenter_files(work.folder)[-1]).exists():
        with using_threads(1):
            n_trained = _train(treebank, corpus, work, start, epochs=epochs, seed=seed)
    shutil.rmtree(work.folder / _TRAINING_FOLDER, ignore_errors=True)
    return n_trained


def training_workspace(work: Workspace, name: str) -> Workspace:
    """A subfolder for a segmenter's resume state. The time that it has trained is charged."""
    training = replace(work, folder=work.folder / name)
    if training.is_resuming:
        training.clock.charge(read_state(training.folder / RESUME).seconds)
    return training


def _train(
    treebank: Treebank,
    corpus: Corpus,
    work: Workspace,
    start: Path | None,
    *,
    epochs: int,
    seed: int,
) -> int:
    folder, gold, script = work.folder, treebank.train, treebank_script(treebank)
    n_characters = min(_MOST_CORPUS_CHARACTERS, _CORPUS_CHARACTERS_A_SECOND * work.clock.budget)
    lines = _corpus_lines(corpus, HeldOut.of(treebank=treebank), n_characters)
    if not (folder / WORD_LIST).exists():  # a resumed run keeps the list that it has learned from
        WordList.count([*(sentence.text for sentence in gold), *lines]).save(folder / WORD_LIST)
    words = WordList.load(folder / WORD_LIST)

    trusted = corpus_sentences(lines, gold)
    torch.manual_seed(seed)
    # Where spaces do not mark words, a tokenized treebank still has its words to teach.
    lacks_real_text = script.spaces_mark_words and is_tokenized(gold)
    teaches_little = count_words(gold) < _SMALL_TREEBANK_WORDS or lacks_real_text
    if start and teaches_little and not has_udpipe_segmenter(start):
        network = read_segmenter(SegmenterConfig.read(start / SEGMENTER_CONFIG).shape, start)
        n_words, rates = _tuning_words(treebank), TUNING_RATES
    else:
        shape = SegmenterShape() if script.spaces_mark_words else _SHAPE_WITHOUT_SPACES
        network = SegmenterNetwork(shape)
        n_given = count_words(gold) + sum(line.count(" ") + 1 for line in trusted)
        n_words, rates = epochs * min(max(_PASSES * n_given, _LEAST_WORDS), _MOST_WORDS), _RATES
    config = SegmenterConfig(
        shape=network.shape,
        by_letter=script.by_letter,
        spaces_in_tokens=script.spaces_in_tokens,
        # One language's contraction is another's word, as Portuguese "do" is in English.
        multiwords=learn_multiword_rules(
            [] if treebank.is_multilingual else gold, words, lines, treebank.dictionary
        ),
    )
    paragraphs = treebank_paragraphs(gold)
    batches = SegmenterBatches(
        paragraphs,
        trusted,
        config,
        words,
        sentence_space=script.sentence_space,
        seed=seed,
        corpus_teaches_stops=should_learn_stops_from_corpus(chain.from_iterable(paragraphs)),
    )
    schedule = Schedule(n_words, reserve=0, warmup=_WARMUP, weight_decay=_WEIGHT_DECAY)
    groups = parameter_groups(network, *rates)
    dev = _DevText(treebank.dev[:_DEV_SENTENCES], script.sentence_space)

    def dev_f1() -> float:
        return dev.sentence_f1(
            NetworkSegmenter(segmenter_to_onnx(network, "fp32", batches), config, words)
        )

    objective = SegmenterObjective(
        network, batches.row_counts(), spaces_mark_words=script.spaces_mark_words
    )
    metric = DevMetric("sentence F1", dev_f1) if dev.n_sentences else None
    n_trained = 0
    if n_words:
        # Its time counts from here, or reading the data could use up all of a short budget.
        training = training_workspace(
            work.for_side_task(folder, work.clock.budget), _TRAINING_FOLDER
        )
        n_trained = train(
            objective, groups, batches, schedule, training, stage="segmenter", seed=seed, dev=metric
        )

    graph = segmenter_to_onnx(network, "int8", batches)
    if dev.n_sentences:
        segmenter = NetworkSegmenter(graph, config, words)
        config.sentence_threshold = _best_threshold(segmenter, config, dev)
    write_bytes(folder / SEGMENTER_GRAPH, graph)
    config.write(folder / SEGMENTER_CONFIG)  # last, since it marks the segmenter as whole
    return n_trained


def _tuning_words(treebank: Treebank) -> int:
    if treebank.is_text_alone:  # a start's own cuts have nothing to teach it
        return 0
    n_words = _TUNING_PASSES * count_words(treebank.train)
    return min(max(n_words, _LEAST_TUNING_WORDS), _MOST_TUNING_WORDS)


def parameter_groups(
    network: SegmenterNetwork, table_rate: float, layer_rate: float
) -> list[ParameterGroup]:
    layers = [weight for weight in network.parameters() if weight is not network.table]
    return [ParameterGroup([network.table], table_rate), ParameterGroup(layers, layer_rate)]


@activity("segmenter: reading the corpus")
def _corpus_lines(corpus: Corpus, held_out: HeldOut, n_characters: float) -> list[str]:
    lines = []
    for line in corpus.lines(held_out):
        if n_characters <= 0:
            break
        if not any(held_out.mask([line.split()])):
            lines.append(tidy(line))
            n_characters -= len(line)
    return lines


def segmenter_to_onnx(
    network: SegmenterNetwork, precision: Precision, batches: SegmenterBatches
) -> bytes:
    write = partial(write_segmenter, network=network)
    samples = (batches.draw(step, 0).inputs._asdict() for step in range(_CALIBRATION_BATCHES))
    return build_graph(write, precision, calibrate(write, samples) if precision == "int8" else [])


def segmenting_merit(segmenter: Segmenter, gold: Sequence[Sentence]) -> float:
    """The F1 of words and of sentences, weighted by about what each costs in LAS."""
    spelled = [
        replace(sentence, comments=["# newpar"] if starts_paragraph(sentence) else [])
        for sentence in gold
    ]
    text = running_text(spelled)
    scores = score(spelled, segmenter.segment(text, max_words=len(text)))
    return 0.9 * scores["Words"] + 0.1 * scores["Sentences"]


class _DevText:
    """Dev sentences as running text."""

    def __init__(self, sentences: Sequence[Sentence], space: str) -> None:
        self.n_sentences = len(sentences)
        self._text = ""
        ends = []
        for sentence in sentences:
            self._text += "\n\n" if starts_paragraph(sentence) else space
            self._text += tidy(sentence.text) or "_"
            ends.append(len(self._text))
        self._spans = _spans(ends)

    def sentence_f1(self, segmenter: NetworkSegmenter) -> float:
        found = segmenter.find(self._text)
        spans = _spans(found.ends[found.ends_sentence].tolist())
        return 200 * len(spans & self._spans) / (len(spans) + len(self._spans))


def _spans(ends: Iterable[int]) -> set[tuple[int, int]]:
    return set(pairwise([0, *ends]))


def _best_threshold(segmenter: NetworkSegmenter, config: SegmenterConfig, dev: _DevText) -> float:
    """Synthetic layouts and a corpus skew how common sentence ends seem, so dev decides."""

    def merit(threshold: float) -> float:
        config.sentence_threshold = threshold
        caution = 100 * _SENTENCES_A_THRESHOLD * abs(threshold) / dev.n_sentences
        return dev.sentence_f1(segmenter) - caution

    return max(_THRESHOLDS.tolist(), key=merit)
