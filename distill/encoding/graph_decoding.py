"""A network's graph scores to the DEPS column and empty nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distill.base.folders import GraphMethod, GraphSettings
from distill.encoding.graph_labels import GRAPH_TASK, is_from_root, tree_key
from distill.encoding.graphs import acyclic_graphs, ensemble_graphs, likely_graphs
from distill.encoding.labels import LabelSets
from distill.encoding.scores import IMPOSSIBLE, Scores
from distill.encoding.tree_priors import PriorTables
from distill.ud.enhanced import Graph, write_graph
from distill.ud.lexical_labels import Markers, lexicalise
from distill.ud.sentence import Sentence

_EDGES_AT_ONCE = 2048  # each takes a copy of its word's label queries


class Trees(NamedTuple):
    heads: np.ndarray  # [batch, 1 + n_words]; 0 for the root and padding
    relations: np.ndarray  # [batch, 1 + n_words], as classes; -1 for the root and padding
    word_counts: np.ndarray  # [batch]


class GraphDecoder:
    def __init__(self, labels: LabelSets, settings: GraphSettings, method: GraphMethod) -> None:
        self._templates = templates = labels[GRAPH_TASK]
        self._settings = settings
        self._method = method
        self._priors = None
        if method == "ensemble" and not settings.acyclic:
            self._priors = PriorTables(settings.priors, labels["deprel"], templates)
        from_root = np.array([is_from_root(template) for template in templates])
        # Rules out classes by whether the head is the root: [2, n_classes].
        self._penalties = np.float32(IMPOSSIBLE) * np.stack([from_root, ~from_root])

    def annotate(self, sentences: Sequence[Sentence], scores: Scores, trees: Trees) -> None:
        """The sentences have these trees already, and their lemmas."""
        if self._method == "tree":
            graphs = [self._from_tree(sentence) for sentence in sentences]
        else:
            edges = self._choose_edges(scores["graph_arcs"], trees)
            graphs = self._label_edges(edges, scores, trees)
        for sentence, graph in zip(sentences, graphs, strict=True):
            lexicalise(sentence, graph)
            write_graph(sentence, graph)

    def _from_tree(self, sentence: Sentence) -> Graph:
        markers, usual = Markers(sentence, []), self._settings.tree_templates
        return [
            [(word.head or 0, usual.get(tree_key(word, markers), word.deprel))]
            for word in sentence.words
        ]

    def _choose_edges(self, arcs: np.ndarray, trees: Trees) -> np.ndarray:
        if self._priors:
            arcs = arcs + self._priors.edges(trees.heads, trees.relations)
        nodes = np.arange(arcs.shape[1])
        exists = nodes <= trees.word_counts[:, None]
        possible = (exists & (nodes > 0))[:, :, None] & exists[:, None] & (nodes[:, None] != nodes)
        arcs = np.where(possible, arcs, np.float32(IMPOSSIBLE))
        in_tree = possible & (trees.heads[:, :, None] == nodes)
        if self._method == "graph":
            return likely_graphs(arcs, in_tree)
        return (acyclic_graphs if self._settings.acyclic else ensemble_graphs)(arcs, in_tree)

    def _label_edges(self, edges: np.ndarray, scores: Scores, trees: Trees) -> list[Graph]:
        graphs: list[Graph] = [[[] for _ in range(count)] for count in trees.word_counts.tolist()]
        chosen = np.argwhere(edges)
        for start in range(0, len(chosen), _EDGES_AT_ONCE):
            some = chosen[start : start + _EDGES_AT_ONCE]
            rows, words, heads = some.T
            keys = scores["graph_label_keys"][rows, heads, :, None]
            logits = (scores["graph_label_queries"][rows, words] @ keys)[..., 0]
            if self._priors:
                in_tree = trees.heads[rows, words] == heads
                logits += self._priors.labels[np.where(in_tree, trees.relations[rows, words], -1)]
            classes = (logits + self._penalties[(heads == 0).astype(np.intp)]).argmax(axis=-1)
            for (row, word, head), index in zip(some.tolist(), classes.tolist(), strict=True):
                graphs[row][word - 1].append((head, self._templates[index]))
        return graphs
