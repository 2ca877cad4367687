"""A network's scores to annotations."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from distill.encoding.labels import ROOT_CLASS
from distill.encoding.lemmatiser import Lemmatiser
from distill.encoding.lexicon import Lexicon
from distill.encoding.trees import best_trees
from distill.encoding.word_places import WordPlaces
from distill.enhanced.decoding import GraphDecoder, Trees
from distill.formats.folders import GraphMethod, ModelConfig
from distill.formats.scores import IMPOSSIBLE, Scores, label_logits
from distill.ud.columns import WordColumns
from distill.ud.sentence import Sentence


class Decoder:
    def __init__(
        self,
        config: ModelConfig,
        lexicon: Lexicon,
        graph: GraphMethod | None = None,
        own_lemmas: Mapping[str, str] | None = None,
    ) -> None:
        """`own_lemmas` are the user's, by form. They come before all others."""
        self._own_lemmas = own_lemmas or {}
        self._names = {task: np.array(names, object) for task, names in config.labels.items()}
        self._lexicon = lexicon
        self._lemmatiser = None
        if rules := config.labels.get("lemma"):
            self._lemmatiser = Lemmatiser(lexicon, rules)
        self._graphs = config.graph and GraphDecoder(
            config.labels, config.graph, graph or config.graph.method
        )

    def annotate(self, sentences: Sequence[Sentence], scores: Scores) -> None:
        """Fill in the sentences that were scored."""
        forms = [sentence.forms for sentence in sentences]
        places = WordPlaces(list(map(len, forms)))
        rows, nodes = places.rows, places.nodes

        all_heads = best_trees(scores["arcs"], places.word_counts, scores["heads"])
        heads = all_heads[rows, nodes]
        relations = label_logits(scores, rows, nodes, heads)
        relations[:, ROOT_CLASS] = np.where(heads == 0, -IMPOSSIBLE, IMPOSSIBLE)
        classes = relations.argmax(axis=-1)
        head_probabilities = np.exp(scores["arcs"][rows, nodes, heads])
        confidences = head_probabilities * _best_probability(relations, classes)

        def best(task: str) -> list[str]:
            if task not in self._names:
                return ["_"] * len(rows)
            return self._names[task][scores[task][rows, nodes]].tolist()

        batch = WordColumns(
            lemmas=["_"] * len(rows),
            upos=best("upos"),
            xpos=best("xpos"),
            feats=best("feats"),
            heads=heads.tolist(),
            deprels=self._names["deprel"][classes].tolist(),
            deps=["_"] * len(rows),
            confidences=confidences.tolist(),
        )
        if self._lemmatiser:
            batch.lemmas = self._lemmatiser.lemmas(forms, batch.upos, scores["lemma"], places)
            for span in places.spans:
                self._lexicon.join_particles(batch, span)
        if self._own_lemmas:
            batch.lemmas = list(map(self._own_lemmas.get, chain(*forms), batch.lemmas))
        if self._graphs:
            all_classes = np.full_like(all_heads, -1)
            all_classes[rows, nodes] = classes
            trees = Trees(all_heads, all_classes, places.word_counts, forms, batch, places.spans)
            empty_nodes = self._graphs.annotate(trees, scores)
            for row, sentence in enumerate(sentences):
                sentence.empty_nodes = empty_nodes.get(row, [])
        for sentence, span in zip(sentences, places.spans, strict=True):
            batch.write_into(sentence, span)


def _best_probability(logits: np.ndarray, best: np.ndarray) -> np.ndarray:
    relative = logits - logits[np.arange(len(best)), best, None]
    return 1 / np.exp(np.maximum(relative, -60)).sum(axis=-1)  # denormal numbers would be slow
