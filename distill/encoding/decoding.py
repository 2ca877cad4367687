"""A network's scores to annotations."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from distill.base.folders import GraphMethod, ModelConfig
from distill.encoding.graph_decoding import GraphDecoder, Trees
from distill.encoding.labels import ROOT_CLASS
from distill.encoding.lexicon import Lexicon
from distill.encoding.scores import IMPOSSIBLE, Scores
from distill.encoding.trees import best_trees
from distill.ud.sentence import Sentence

_LEMMA_RULES = 5  # how many of the best rules are tried on a word


class Decoder:
    def __init__(
        self, config: ModelConfig, lexicon: Lexicon, graph: GraphMethod | None = None
    ) -> None:
        self._labels = config.labels
        self._lexicon = lexicon
        self._lemma = lru_cache(maxsize=50_000)(self._choose_lemma)
        self._graphs = config.graph and GraphDecoder(
            config.labels, config.graph, graph or config.graph.method
        )

    def annotate(self, sentences: Sequence[Sentence], scores: Scores) -> None:
        """Fill in the words of the sentences that were scored."""
        words = [word for sentence in sentences for word in sentence.words]
        word_counts = np.array([len(sentence.words) for sentence in sentences])
        nodes = np.arange(word_counts.max() + 1)
        exists = nodes <= word_counts[:, None]  # [batch, 1 + n_words]
        rows, columns = np.nonzero(exists & (nodes > 0))  # [n_words] each

        arcs = np.where(exists[:, None, :], scores["arcs"], np.float32(IMPOSSIBLE))
        arcs[:, nodes, nodes] = IMPOSSIBLE
        all_heads = best_trees(arcs, word_counts)
        heads = all_heads[rows, columns]
        keys = scores["label_keys"][np.arange(len(sentences))[:, None], all_heads]
        relations = (scores["label_queries"] @ keys[..., None])[rows, columns, :, 0]
        relations[:, ROOT_CLASS] = np.where(heads == 0, -IMPOSSIBLE, IMPOSSIBLE)
        classes = relations.argmax(axis=-1)
        confidences = _probability(arcs[rows, columns], heads) * _probability(relations, classes)

        deprels = self._labels["deprel"]
        for word, head, index, confidence in zip(
            words, heads.tolist(), classes.tolist(), confidences.tolist(), strict=True
        ):
            word.head, word.deprel, word.confidence = head, deprels[index], confidence
        for task in ("upos", "xpos", "feats"):
            if names := self._labels.get(task):
                best = scores[task].argmax(axis=-1)[rows, columns].tolist()
                for word, index in zip(words, best, strict=True):
                    setattr(word, task, names[index])
        if "lemma" in self._labels:
            ranked = _best_classes(scores["lemma"][rows, columns], _LEMMA_RULES)
            for word, rules in zip(words, ranked, strict=True):
                word.lemma = self._lemma(word.form, word.upos, rules)
            for sentence in sentences:
                self._lexicon.join_particles(sentence.words)
        if self._graphs:
            all_classes = np.full_like(all_heads, -1)
            all_classes[rows, columns] = classes
            self._graphs.annotate(sentences, scores, Trees(all_heads, all_classes, word_counts))

    def _choose_lemma(self, form: str, upos: str, classes: tuple[int, ...]) -> str:
        rules = self._labels["lemma"]
        lemma = self._lexicon.choose(form, upos, [rules[index] for index in classes])
        return " ".join(lemma.split()) or form


def _probability(logits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    return weights[np.arange(len(chosen)), chosen] / weights.sum(axis=-1)


def _best_classes(logits: np.ndarray, count: int) -> list[tuple[int, ...]]:
    """Each row's best classes, in order. Overwrites the logits."""
    rows = np.arange(len(logits))
    ranks = []
    for _ in range(min(count, logits.shape[1])):
        best = logits.argmax(axis=-1)
        logits[rows, best] = -np.inf
        ranks.append(best.tolist())
    return list(zip(*ranks, strict=True))
