"""Extending the start model by a user's labels and lemmas, and making their training examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from distill.adapting.corrections import is_annotated
from distill.adapting.features import has_features
from distill.adapting.graphs import UNKNOWN_LABEL, graphs_for, merged_settings
from distill.formats.folders import LabelSets, ModelConfig
from distill.formats.recipes import StudentRecipe
from distill.model.checkpoint import Checkpoint
from distill.model.reopening import with_classes
from distill.runtime.enhanced.templates import GRAPH_TASK, collect_templates
from distill.runtime.labels import (
    Annotation,
    annotation_of,
    collect_labels,
    merge_labels,
    tag_tasks,
)
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.tasks import KeyTask, key_tasks
from distill.training.targets import (
    Example,
    by_sentence,
    gold_targets,
)
from distill.ud.deps import Graph
from distill.ud.sentence import Sentence

_MIN_REPLACEMENTS = 3  # of a class by new ones, before it counts as obsolete


@dataclass(frozen=True)
class ExtendedModel:
    model: Checkpoint  # with the new classes and lexicon, but still with the same predictions
    examples: list[Example]  # values that the user left out have no target
    # By task, for each of the start model's classes, whether the user replaces it by new ones.
    is_obsolete: dict[str, np.ndarray]
    # The keys of MISC that have new values. The start model would teach that no word has those.
    redefined: frozenset[str]

    @classmethod
    def of(
        cls,
        start: Checkpoint,
        train: Sequence[Sentence],
        parsed: Sequence[Sentence],
        *,
        keys: Sequence[KeyTask] = (),
        changes_language: bool = False,
    ) -> Self:
        """`parsed` is `train` as `start` annotates it. `start` is not changed.

        `keys` are those of MISC that the model is to have, beside any that `start` has.
        """
        keys = list(dict.fromkeys([*key_tasks(start.config.labels), *keys]))
        start_lexicon = start.lexicon
        if changes_language:
            start_lexicon = Lexicon(marks=start_lexicon.marks).with_word_list_from(start.folder)
        has_columns = list(map(is_annotated, train))
        lexicon = start_lexicon.with_corrections(
            list(compress(train, has_columns)), list(compress(parsed, has_columns))
        )
        read = partial(annotation_of, lexicon=lexicon, keys=keys)
        annotations = [read(sentence, has_features=has_features(sentence)) for sentence in train]
        config = start.config.model_copy(deep=True)
        config.labels = merge_labels(start.config.labels, annotations)
        config.changes_language = changes_language
        if changes_language:
            _drop_old_language(config, train, annotations)
        graphs = graphs_for(train, parsed, config.graph, config.labels["deprel"])
        if config.graph or any(map(any, graphs)):
            _add_graph_classes(config, train, graphs)

        forms = [sentence.forms for sentence in train]
        targets = gold_targets(train, annotations, graphs, config.labels)
        predicted = [read(sentence, has_features=True) for sentence in parsed]
        confusions = _confusions(annotations, predicted, start.config.labels)
        similar_classes = {
            task: {name: counts.most_common(1)[0][0] for name, counts in by_gold.items()}
            for task, by_gold in confusions.items()
        }
        similar_classes[GRAPH_TASK] = similar_classes["deprel"]
        network = with_classes(start.network, start.config.labels, config, similar_classes)
        return cls(
            Checkpoint(start.folder, config, network, start.splitter, lexicon),
            list(map(Example, forms, by_sentence(targets, forms))),
            {
                task: _obsolete_classes(by_gold, start.config.labels[task], len(targets))
                for task, by_gold in confusions.items()
                if task != "lemma"
            },
            frozenset(
                key.name
                for key in key_tasks(start.config.labels)
                if config.labels[key.name] != start.config.labels[key.name]
            ),
        )


def _drop_old_language(
    config: ModelConfig, train: Sequence[Sentence], annotations: Sequence[Annotation]
) -> None:
    """Keep only the columns that the user annotates, and only the user's XPOS tags and features."""
    own = collect_labels(annotations)
    for task in tag_tasks(config.labels):
        if task not in own:
            config.labels.pop(task, None)
        elif task in ("xpos", "feats"):
            config.labels[task] = own[task]
    if all(sentence.words[0].deps == "_" for sentence in train):
        config.labels.pop(GRAPH_TASK, None)
        config.graph = None


def _add_graph_classes(config: ModelConfig, train: Sequence[Sentence], graphs: list[Graph]) -> None:
    if config.graph is None:
        widths = StudentRecipe.load().model_dump(include={"graph_arc_width", "graph_label_width"})
        config.head = config.head.model_copy(update=widths)
    # However rare a new relation is, its tree arcs need an edge of that name.
    on_arcs = [
        label
        for sentence, graph in zip(train, graphs, strict=True)
        for word, edges in zip(sentence.words, graph, strict=True)
        for head, label in edges
        if (head, label) == (word.head, word.deprel)
    ]
    templates = [*config.labels.get(GRAPH_TASK, ()), *collect_templates(graphs), *on_arcs]
    config.labels[GRAPH_TASK] = [name for name in dict.fromkeys(templates) if name != UNKNOWN_LABEL]
    config.graph = merged_settings(config.graph, train, graphs, config.labels["deprel"])


def _confusions(
    annotations: Sequence[Annotation], predicted: Sequence[Annotation], labels: LabelSets
) -> dict[str, dict[str, Counter[str]]]:
    """By task and gold label, how often the start model predicts each of its labels."""
    confusions = {}
    for task in labels.keys() - {GRAPH_TASK}:
        by_gold: dict[str, Counter[str]] = defaultdict(Counter)
        for gold, prediction in zip(annotations, predicted, strict=True):
            for name, predicted_name in zip(gold[task], prediction[task], strict=True):
                if name and predicted_name:
                    by_gold[name][predicted_name] += 1
        confusions[task] = by_gold
    return confusions


def _obsolete_classes(
    by_gold: dict[str, Counter[str]], classes: Sequence[str], n_words: int
) -> np.ndarray:
    """For each class, whether the user mostly replaces it by new ones.

    If the user has a tag set of their own, all classes outside it count as replaced.
    """
    known = set(classes)
    by_new = sum((counts for name, counts in by_gold.items() if name not in known), Counter[str]())
    by_any = sum(by_gold.values(), Counter[str]())
    has_own_tag_set = by_new.total() > n_words / 2

    def is_obsolete(name: str) -> bool:
        is_replaced = by_new[name] >= max(_MIN_REPLACEMENTS, by_any[name] / 2)
        return is_replaced or (has_own_tag_set and name not in by_gold)

    return np.array(list(map(is_obsolete, classes)))
