"""Training a segmenter with the one loop, and saving it in int8."""

import shutil
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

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
from distill.runtime.segmenting.tidy_text import tidy
from distill.runtime.word_list import WordList
from distill.training.loop import DevMetric, train
from distill.training.multiwords.rules import learn_multiword_rules
from distill.training.resume import read_state
from distill.training.schedule import ParameterGroup, Schedule
from distill.training.segmenter.batches import SegmenterBatches
from distill.training.segmenter.dev_scores import DevText, best_threshold
from distill.training.segmenter.examples import (
    corpus_sentences,
    is_tokenized,
    should_learn_stops_from_corpus,
    treebank_paragraphs,
    treebank_script,
)
from distill.training.segmenter.objective import SegmenterObjective
from distill.training.workspace import Workspace
from distill.ud.samples import count_words

_TRAINING_FOLDER = "segmenter-training"
_TOKEN_TEACHER_FOLDER = f"{_TRAINING_FOLDER}/token-teacher"
# For the table and for the layers: of a new network, and of one that is trained already.
_RATES, TUNING_RATES = (1e-2, 4e-3), (3e-3, 3e-4)
# A small treebank has few numbers, hyphens and abbreviations. A new network never learns them, and
# a start's forgets them if it trains for long: more than so many passes, within these words.
_SMALL_TREEBANK_WORDS = 10_000
_TUNING_PASSES, _LEAST_TUNING_WORDS, _MOST_TUNING_WORDS = 15, 30_000, 150_000
# Up to this size, the tuned start still finds more words than a new network does. But it is larger
# and slower, and finds fewer sentences, so it only teaches the new one the corpus's tokens.
_MIDDLING_TREEBANK_WORDS = 100_000
_WARMUP, _WEIGHT_DECAY = 0.03, 0.1
# An epoch is so many passes over the treebank and the corpus, within these bounds in words.
_PASSES, _LEAST_WORDS, _MOST_WORDS = 5, 60_000, 600_000
_MOST_CORPUS_CHARACTERS = 60_000_000
_CORPUS_CHARACTERS_A_SECOND = 300_000  # of the segmenter's time, a fifth of which reading takes
# Where spaces do not mark words, the network must know the words, and a unit holds less text.
_SHAPE_WITHOUT_SPACES = SegmenterShape(rows=32_768, dilations=(1, 2, 4, 8, 16))
_CALIBRATION_BATCHES = 16
_DEV_SENTENCES = 2000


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
            n_trained = _train_and_save(treebank, corpus, work, start, epochs=epochs, seed=seed)
    shutil.rmtree(work.folder / _TRAINING_FOLDER, ignore_errors=True)
    return n_trained


def training_workspace(work: Workspace, name: str) -> Workspace:
    """A subfolder for a segmenter's resume state. The time that it has trained is charged."""
    training = replace(work, folder=work.folder / name)
    if training.is_resuming:
        training.clock.charge(read_state(training.folder / RESUME).seconds)
    return training


def _train_and_save(
    treebank: Treebank,
    corpus: Corpus,
    work: Workspace,
    start: Path | None,
    *,
    epochs: int,
    seed: int,
) -> int:
    folder, gold = work.folder, treebank.train
    n_characters = min(_MOST_CORPUS_CHARACTERS, _CORPUS_CHARACTERS_A_SECOND * work.clock.budget)
    lines = _corpus_lines(corpus, HeldOut.of(treebank=treebank), n_characters)
    if not (folder / WORD_LIST).exists():  # a resumed run keeps the list that it has learned from
        WordList.count([*(sentence.text for sentence in gold), *lines]).save(folder / WORD_LIST)
    words = WordList.load(folder / WORD_LIST)

    trainer = _Trainer(treebank, lines, words, work, seed=seed)
    if start and has_udpipe_segmenter(start):
        start = None

    # Where spaces do not mark words, a tokenized treebank still has its words to teach.
    lacks_real_text = trainer.script.spaces_mark_words and is_tokenized(gold)
    n_gold = count_words(gold)
    is_middling = n_gold < _MIDDLING_TREEBANK_WORDS and trainer.script.spaces_mark_words
    if start and (n_gold < _SMALL_TREEBANK_WORDS or lacks_real_text):
        graph, config = trainer.tune(start, _TRAINING_FOLDER)
    elif start and is_middling and trainer.has_corpus:
        token_teacher = NetworkSegmenter(*trainer.tune(start, _TOKEN_TEACHER_FOLDER), words)
        graph, config = trainer.train_new(epochs, token_teacher)
    else:
        graph, config = trainer.train_new(epochs)

    if trainer.dev.n_sentences:
        segmenter = NetworkSegmenter(graph, config, words)
        config.sentence_threshold = best_threshold(segmenter, config, trainer.dev)
    write_bytes(folder / SEGMENTER_GRAPH, graph)
    config.write(folder / SEGMENTER_CONFIG)  # last, since it marks the segmenter as whole
    return trainer.n_trained


class _Trainer:
    """Trains networks on one treebank and corpus. Each comes as its int8 graph and its config."""

    def __init__(
        self, treebank: Treebank, lines: list[str], words: WordList, work: Workspace, *, seed: int
    ) -> None:
        self._treebank, self._words, self._work, self._seed = treebank, words, work, seed
        self.script = treebank_script(treebank)
        self._paragraphs = treebank_paragraphs(treebank.train)
        self._corpus = corpus_sentences(lines, treebank.train)
        # One language's contraction is another's word, as Portuguese "do" is in English.
        self._multiwords = learn_multiword_rules(
            [] if treebank.is_multilingual else treebank.train, words, lines, treebank.dictionary
        )
        self.has_corpus = bool(self._corpus)
        self.dev = DevText(treebank.dev[:_DEV_SENTENCES], self.script.sentence_space)
        self.n_trained = 0

    def tune(self, start: Path, subfolder: str) -> tuple[bytes, SegmenterConfig]:
        network = read_segmenter(SegmenterConfig.read(start / SEGMENTER_CONFIG).shape, start)
        return self._train(network, TUNING_RATES, _tuning_words(self._treebank), subfolder)

    def train_new(
        self, epochs: int, token_teacher: NetworkSegmenter | None = None
    ) -> tuple[bytes, SegmenterConfig]:
        torch.manual_seed(self._seed)
        shape = SegmenterShape() if self.script.spaces_mark_words else _SHAPE_WITHOUT_SPACES
        n_given = count_words(self._treebank.train)
        n_given += sum(line.count(" ") + 1 for line in self._corpus)
        n_words = epochs * min(max(_PASSES * n_given, _LEAST_WORDS), _MOST_WORDS)
        return self._train(
            SegmenterNetwork(shape), _RATES, n_words, _TRAINING_FOLDER, token_teacher
        )

    def _train(
        self,
        network: SegmenterNetwork,
        rates: tuple[float, float],
        n_words: int,
        subfolder: str,
        token_teacher: NetworkSegmenter | None = None,
    ) -> tuple[bytes, SegmenterConfig]:
        script, work = self.script, self._work
        config = SegmenterConfig(
            shape=network.shape,
            by_letter=script.by_letter,
            spaces_in_tokens=script.spaces_in_tokens,
            multiwords=self._multiwords,
        )
        batches = SegmenterBatches(
            self._paragraphs,
            self._corpus,
            config,
            self._words,
            sentence_space=script.sentence_space,
            seed=self._seed,
            corpus_teaches_stops=should_learn_stops_from_corpus(chain(*self._paragraphs)),
            token_teacher=token_teacher,
        )
        objective = SegmenterObjective(
            network, batches.row_counts(), spaces_mark_words=script.spaces_mark_words
        )

        def dev_f1() -> float:
            graph = segmenter_to_onnx(network, "fp32", batches)
            return self.dev.sentence_f1(NetworkSegmenter(graph, config, self._words))

        if n_words:
            # Its time counts from here, or reading the data could use up all of a short budget.
            own_time = work.for_side_task(work.folder, work.clock.budget)
            self.n_trained += train(
                objective,
                parameter_groups(network, *rates),
                batches,
                Schedule(n_words, reserve=0, warmup=_WARMUP, weight_decay=_WEIGHT_DECAY),
                training_workspace(own_time, subfolder),
                stage="segmenter",
                seed=self._seed,
                dev=DevMetric("sentence F1", dev_f1) if self.dev.n_sentences else None,
            )
        return segmenter_to_onnx(network, "int8", batches), config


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
