"""Fine-tuning the segmenter on the user's sentences, while replaying the original's output."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from distill.adapting.corrections import is_annotated
from distill.base.writing import write_bytes
from distill.data.treebank import Treebank
from distill.formats.folders import (
    SEGMENTER_CONFIG,
    SEGMENTER_GRAPH,
    WORD_LIST,
    segmenter_files,
)
from distill.formats.older.folders import has_udpipe_segmenter
from distill.model.checkpoint import copy_segmenter
from distill.model.devices import using_threads
from distill.model.onnx.segmenter_graph import read_segmenter
from distill.model.segmenter_network import SegmenterNetwork
from distill.runtime.segmenting.config import SegmenterConfig, SegmenterShape
from distill.runtime.segmenting.network_segmenter import NetworkSegmenter
from distill.runtime.segmenting.segmenter import Segmenter
from distill.runtime.segmenting.tidy_text import tidy
from distill.runtime.word_list import WordList
from distill.training.loop import DevMetric, train
from distill.training.multiwords.rules import corrected_multiword_rules
from distill.training.schedule import Schedule
from distill.training.segmenter.batches import SegmenterBatch, SegmenterBatches
from distill.training.segmenter.dev_scores import segmenting_merit
from distill.training.segmenter.examples import script_of, treebank_paragraphs
from distill.training.segmenter.objective import SegmenterObjective
from distill.training.segmenter.training import (
    TUNING_RATES,
    parameter_groups,
    segmenter_to_onnx,
    training_workspace,
)
from distill.training.workspace import Workspace
from distill.ud.samples import count_words

_WARMUP = 0.1
_PASSES, _LEAST_WORDS, _MOST_WORDS = 40, 60_000, 300_000  # replay included
_JUDGED_SENTENCES = 1000
_SEEN_OFTEN = 1e6  # times, for a feature that is never hidden for being rare


def adapt_segmenter(
    start: Path, treebank: Treebank, lines: Sequence[str], work: Workspace, *, seed: int
) -> None:
    """Write a segmenter and a word list into the folder, unless they are there.

    The start model's stays if the new one is no better, or if it is UDPipe's. `lines` are the text
    to replay, and may be empty.
    """
    folder = work.folder
    if (folder / segmenter_files(start)[-1]).exists():
        return
    # An entity file does not tell where spaces are, nor which words make a multiword token.
    own, dev = (list(filter(is_annotated, part)) for part in (treebank.train, treebank.dev))
    treebank = replace(treebank, train=own, dev=dev)
    if has_udpipe_segmenter(start) or not (own and dev):
        copy_segmenter(start, folder)
        return
    earlier = Segmenter.load(start)
    own, dev = own[:_JUDGED_SENTENCES], dev[:_JUDGED_SENTENCES]
    before = [segmenting_merit(earlier, sentences) for sentences in (own, dev)]
    config = SegmenterConfig.read(start / SEGMENTER_CONFIG)
    config.multiwords = corrected_multiword_rules(config.multiwords, treebank.train)
    words = WordList.load(start / WORD_LIST)

    with using_threads(1):
        network, training = (
            read_segmenter(config.shape, start),
            training_workspace(work, "training"),
        )
        tuned = _train(network, treebank, lines, config, words, training, seed)

    # With the user's multiword tokens alone, and then with the new network too.
    best_merit, best_graph = sum(before), None
    for graph in ((start / SEGMENTER_GRAPH).read_bytes(), tuned):
        segmenter = Segmenter(NetworkSegmenter(graph, config, words), config.multiwords)
        after = [segmenting_merit(segmenter, sentences) for sentences in (own, dev)]
        if after[1] >= before[1] and sum(after) > best_merit:
            best_merit, best_graph = sum(after), graph
    if best_graph is None:
        copy_segmenter(start, folder)
        return
    write_bytes(folder / WORD_LIST, (start / WORD_LIST).read_bytes())
    write_bytes(folder / SEGMENTER_GRAPH, best_graph)
    config.write(folder / SEGMENTER_CONFIG)  # last, since it marks the segmenter as whole


class _ReplayBatches(SegmenterBatches):
    def draw(self, step: int, done: float) -> SegmenterBatch:
        return super().draw(step, 0)  # replay goes on to the very end


class _ReplayObjective(nn.Module):
    """On text that is not the user's, the targets are the unchanged network's answers."""

    def __init__(self, network: SegmenterNetwork, *, spaces_mark_words: bool) -> None:
        super().__init__()
        counts = np.full(network.shape.rows, _SEEN_OFTEN, np.float32)
        self.objective = SegmenterObjective(network, counts, spaces_mark_words=spaces_mark_words)
        self.unchanged = deepcopy(network).requires_grad_(False)

    def forward(self, batch: SegmenterBatch) -> Tensor:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            answers = self.unchanged(*map(torch.from_numpy, batch.inputs)).sigmoid().numpy()
        is_users = batch.is_known[:, :1] > 0
        targets = np.where(is_users, batch.targets, answers)
        return self.objective(batch._replace(targets=targets, is_known=np.ones_like(targets)))


def _train(
    network: SegmenterNetwork,
    treebank: Treebank,
    lines: Sequence[str],
    config: SegmenterConfig,
    words: WordList,
    work: Workspace,
    seed: int,
) -> bytes:
    """Returns the int8 graph."""
    batches = _ReplayBatches(
        treebank_paragraphs(treebank.train),
        list(filter(str.split, map(tidy, lines))),
        config,
        words,
        sentence_space=script_of(treebank.train).sentence_space,
        seed=seed,
    )
    spaces_mark_words = config.shape == SegmenterShape()  # any other has a larger table
    n_words = min(max(_PASSES * count_words(treebank.train), _LEAST_WORDS), _MOST_WORDS)

    def merit() -> float:
        finder = NetworkSegmenter(segmenter_to_onnx(network, "fp32", batches), config, words)
        return segmenting_merit(Segmenter(finder, config.multiwords), treebank.dev)

    train(
        _ReplayObjective(network, spaces_mark_words=spaces_mark_words),
        parameter_groups(network, *TUNING_RATES),
        batches,
        Schedule(n_words, reserve=0, warmup=_WARMUP, weight_decay=0),
        work,
        stage="segmenter",
        seed=seed,
        dev=DevMetric("F1", merit),
    )
    return segmenter_to_onnx(network, "int8", batches)
