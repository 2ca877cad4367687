"""A network's graph scores to the DEPS column and empty nodes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from operator import add
from typing import NamedTuple

import numpy as np

from distill.formats.folders import GraphMethod, GraphSettings, LabelSets
from distill.formats.scores import IMPOSSIBLE, Scores, label_logits
from distill.runtime.enhanced.agreement import Edges, TreeAgreement
from distill.runtime.enhanced.edge_search import (
    acyclic_graphs,
    connected,
    ensemble_graphs,
    likely_graphs,
)
from distill.runtime.enhanced.empty_nodes import expand_graph
from distill.runtime.enhanced.lexical_labels import REFERENCE, Markers, lexicalise
from distill.runtime.enhanced.priors import PriorTables
from distill.runtime.enhanced.templates import GRAPH_TASK, is_from_root, tree_key
from distill.ud.columns import WordColumns
from distill.ud.deps import Graph
from distill.ud.sentence import EmptyNode


class Trees(NamedTuple):
    """A batch that is fully annotated except for its enhanced graphs."""

    heads: np.ndarray  # [batch, 1 + n_words]; 0 for the root and padding
    relations: np.ndarray  # [batch, 1 + n_words], as classes; -1 for the root and padding
    is_overruled: np.ndarray  # [batch, 1 + n_words]; such a word's only edge is its tree arc
    word_counts: np.ndarray  # [batch]
    forms: Sequence[list[str]]
    columns: WordColumns  # of all the batch's words, with lemmas
    spans: Sequence[slice]  # of each sentence in those


class GraphDecoder:
    def __init__(self, labels: LabelSets, settings: GraphSettings, method: GraphMethod) -> None:
        templates = labels[GRAPH_TASK]
        self._templates = np.array(templates, object)
        self._has_placeholder = np.array(["[" in template for template in templates])
        self._has_empty_node = np.array([">" in template for template in templates])
        self._is_reference = self._templates == REFERENCE
        self._settings = settings
        self._method = method
        self._agreement = TreeAgreement(labels["deprel"], templates, settings.priors)
        self._priors = None
        if method == "ensemble" and not settings.acyclic:
            self._priors = PriorTables(settings.priors, labels["deprel"], templates)
        from_root = np.array([is_from_root(template) for template in templates])
        # Rules out classes by whether the head is the root: [2, n_classes].
        self._penalties = np.float32(IMPOSSIBLE) * np.stack([from_root, ~from_root])
        # And less strictly by the tree's relation: [n_relations + 1, n_classes].
        self._misfit_penalties = np.float32(IMPOSSIBLE / 2) * ~self._agreement.fits

    def annotate(self, trees: Trees, scores: Scores) -> dict[int, list[EmptyNode]]:
        """Fill in the column `deps`. Returns the empty nodes, by the rows that may have any."""
        if self._method == "tree":
            parts = map(trees.columns.part, trees.spans)
            graphs = dict(enumerate(map(self._from_tree, trees.forms, parts)))
        else:
            is_edge = self._choose_edges(scores["graph_arcs"], trees)
            edges = self._label_edges(is_edge, scores, trees)
            if not self._settings.acyclic:  # an antecedent's edge closes a cycle
                edges = self._without_contradictions(edges, is_edge, scores, trees)
            labels = self._fill_templates(trees, edges)
            trees.columns.deps = _deps(edges, labels)
            rows = set(edges.rows[self._has_empty_node[edges.classes]].tolist())
            graphs = {row: _graph_of(row, len(trees.forms[row]), edges, labels) for row in rows}
        empty_nodes = {}
        for row, graph in graphs.items():
            trees.columns.deps[trees.spans[row]], empty_nodes[row] = expand_graph(graph)
        return empty_nodes

    def _from_tree(self, forms: list[str], columns: WordColumns) -> Graph:
        """Each tree arc, with the template that such arcs usually have in the treebank."""
        markers = Markers(forms, columns)
        arcs = enumerate(zip(columns.heads, columns.deprels, strict=True), 1)
        graph = [
            [(head, self._usual_template(word, deprel, markers))] for word, (head, deprel) in arcs
        ]
        lexicalise(forms, columns, graph)
        return graph

    def _usual_template(self, word: int, deprel: str, markers: Markers) -> str:
        return self._settings.tree_templates.get(tree_key(word, deprel, markers), deprel)

    def _choose_edges(self, arcs: np.ndarray, trees: Trees) -> np.ndarray:
        nodes = np.arange(arcs.shape[1])
        exists = nodes <= trees.word_counts[:, None]
        is_word = exists & (nodes > 0)
        # [batch, dependent, head]: from any node of the sentence to any other of its words.
        possible = is_word[:, :, None] & exists[:, None] & (nodes[:, None] != nodes)
        arcs = np.where(possible, arcs, np.float32(IMPOSSIBLE))
        in_tree = possible & (trees.heads[:, :, None] == nodes)
        arcs[trees.is_overruled] = np.where(in_tree[trees.is_overruled], -IMPOSSIBLE, IMPOSSIBLE)
        if self._method == "graph":
            return likely_graphs(arcs, in_tree)
        if self._priors is None:
            return acyclic_graphs(arcs, in_tree)
        # Few pairs could be likely with any prior, and only those are given theirs.
        may_be_likely = arcs > -self._priors.max_gain[trees.relations][:, :, None]
        pairs = np.unravel_index(np.flatnonzero(may_be_likely | in_tree), arcs.shape)
        log_odds = np.full_like(arcs, IMPOSSIBLE)
        log_odds[pairs] = arcs[pairs] + self._priors.edges(trees.heads, trees.relations, pairs)
        return ensemble_graphs(log_odds, in_tree)

    def _label_edges(
        self, is_edge: np.ndarray, scores: Scores, trees: Trees, implied: Edges | None = None
    ) -> Edges:
        """In the order of their sentences, words and heads.

        Tree arcs get a label that fits their relation, and so do the `implied` edges.
        """
        places = np.flatnonzero(is_edge)
        rows, words, heads = np.unravel_index(places, is_edge.shape)
        relations = np.where(trees.heads[rows, words] == heads, trees.relations[rows, words], -1)
        if implied is not None:
            relations[_indices_in(places, implied, is_edge.shape)] = implied.classes
        logits = label_logits(scores, rows, words, heads, prefix="graph_")
        if self._priors:
            logits += self._priors.labels[relations]
        logits += self._penalties[(heads == 0).astype(np.intp)]
        logits += self._misfit_penalties[relations]
        return Edges(rows, words, heads, logits.argmax(axis=-1))

    def _without_contradictions(
        self, edges: Edges, is_edge: np.ndarray, scores: Scores, trees: Trees
    ) -> Edges:
        """An antecedent takes its pronoun's place, and no word gets a second subject."""
        agreement, tree = self._agreement, (trees.heads, trees.relations)
        implied = agreement.antecedents(edges, *tree)
        implied = implied.where(~trees.is_overruled[implied.rows, implied.words])
        surplus = agreement.second_subjects(edges, *tree)
        # One that is right already keeps its label, whatever else in the batch must change.
        is_right = is_edge[implied.pairs]
        present = implied.where(is_right)
        classes = edges.classes[_indices_in(np.flatnonzero(is_edge), present, is_edge.shape)]
        is_right[is_right.copy()] = agreement.fits[present.classes, classes]
        if is_right.all() and not len(surplus.rows):
            return edges  # as nearly always
        is_edge[surplus.pairs], is_edge[implied.pairs] = False, True
        nodes = np.arange(is_edge.shape[1])
        in_tree = (trees.heads[:, :, None] == nodes) & (trees.relations >= 0)[:, :, None]
        is_edge = connected(is_edge, in_tree, in_tree)
        return self._label_edges(is_edge, scores, trees, implied.where(~is_right))

    def _fill_templates(self, trees: Trees, edges: Edges) -> list[str]:
        """Each edge's label."""
        labels = self._templates[edges.classes].tolist()
        # The batch counts as one long sentence with many roots, which saves a set-up for each.
        starts = np.array([span.start for span in trees.spans])[edges.rows]
        words, heads = starts + edges.words, np.where(edges.heads > 0, starts + edges.heads, 0)
        references = np.stack([words, heads], axis=1)[self._is_reference[edges.classes]].tolist()
        markers = Markers(list(chain(*trees.forms)), _with_batch_ids(trees), references)
        to_fill = np.flatnonzero(self._has_placeholder[edges.classes])
        arcs = zip(to_fill.tolist(), heads[to_fill].tolist(), words[to_fill].tolist(), strict=True)
        for index, head, word in arcs:
            labels[index] = markers.label(head, word, labels[index])
        at_word = edges.rows, edges.words
        is_kept = trees.is_overruled[at_word] & (trees.heads[at_word] == edges.heads)
        for index in np.flatnonzero(is_kept).tolist():
            head, word = int(heads[index]), int(words[index])
            template = self._usual_template(word, trees.columns.deprels[word - 1], markers)
            labels[index] = markers.label(head, word, template)
        return labels


def _indices_in(places: np.ndarray, edges: Edges, shape: tuple[int, ...]) -> np.ndarray:
    """Of these edges, among the sorted places in a flattened [batch, dependent, head]."""
    return places.searchsorted(np.ravel_multi_index(edges.pairs, shape))


def _with_batch_ids(trees: Trees) -> WordColumns:
    """The columns, with heads that count the words of the whole batch."""
    starts = np.array([span.start for span in trees.spans])
    heads = np.where(trees.heads > 0, trees.heads + starts[:, None], 0)
    return replace(trees.columns, heads=heads[trees.relations >= 0].tolist())


def _deps(edges: Edges, labels: list[str]) -> list[str]:
    """As `expand_graph` where there is no empty node, but for a whole batch and much faster."""
    prefixes = np.array([f"{head}:" for head in range(edges.heads.max() + 1)], object)
    texts = list(map(add, prefixes[edges.heads].tolist(), labels))
    same_word = (edges.words[1:] == edges.words[:-1]) & (edges.rows[1:] == edges.rows[:-1])
    for index in np.flatnonzero(same_word)[::-1].tolist():
        texts[index] += "|" + texts.pop(index + 1)
    return texts  # every word has an edge, since the graph is connected


def _graph_of(row: int, n_words: int, edges: Edges, labels: list[str]) -> Graph:
    graph: Graph = [[] for _ in range(n_words)]
    for index in np.flatnonzero(edges.rows == row).tolist():
        graph[edges.words[index] - 1].append((int(edges.heads[index]), labels[index]))
    return graph
