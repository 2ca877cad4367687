"""What the user's sentences teach a parser: new classes, a lexicon, and a target for each word."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from distill.adapting.corrections import has_features
from distill.adapting.graphs import UNKNOWN_LABEL, graphs_for, merged_settings
from distill.distilling.labeller import Labeller
from distill.encoding.labels import Annotation, annotation_of, merge_labels
from distill.enhanced.targets import GRAPH_FIELDS
from distill.enhanced.templates import GRAPH_TASK, collect_templates
from distill.formats.folders import LabelSets, ModelConfig
from distill.formats.recipes import StudentRecipe
from distill.model.checkpoint import Checkpoint
from distill.model.reopening import with_classes
from distill.training.targets import (
    Example,
    by_sentence,
    gold_targets,
    has_edges,
    join_targets,
    target_type,
    word_tasks,
)
from distill.ud.deps import Graph
from distill.ud.sentence import Sentence

_LEAST_REPLACEMENTS = 3  # of a class by a new one, for it to count as given up


@dataclass(frozen=True)
class Lesson:
    model: Checkpoint  # with the new classes and lexicon, but answering as before
    examples: list[Example]
    # By task, whether the user has given up each of the earlier classes for a new one.
    is_given_up: dict[str, np.ndarray]

    @classmethod
    def of(cls, start: Checkpoint, train: Sequence[Sentence]) -> Self:
        """Compare the user's sentences with what the unchanged parser makes of them.

        Args:
            start: That parser. It is left as it is.
            train: The sentences to learn.
        """
        lexicon = start.lexicon.with_corrections(train)
        annotations = [annotation_of(one, lexicon, has_features=has_features(one)) for one in train]
        config = start.config.model_copy(deep=True)
        config.labels = merge_labels(start.config.labels, annotations)
        parsed = list(start.parser().reannotate(train))
        graphs = graphs_for(train, parsed, config.graph, config.labels["deprel"])
        if config.graph or any(map(any, graphs)):
            _add_graph_classes(config, train, graphs)

        forms = [sentence.forms for sentence in train]
        examples = Labeller(start).label(forms)
        taught = as_type(join_targets([example.targets for example in examples]), config.labels)
        targets = gold_targets(train, annotations, graphs, config.labels)
        confusions = _confusions(annotations, taught, start.config.labels)
        _fill_gaps(targets, taught)

        stand_ins = {
            task: {name: counts.most_common(1)[0][0] for name, counts in by_gold.items()}
            for task, by_gold in confusions.items()
        }
        stand_ins[GRAPH_TASK] = stand_ins["deprel"]
        network = with_classes(start.network, start.config.labels, config, stand_ins)
        return cls(
            Checkpoint(start.folder, config, network, start.splitter, lexicon),
            list(map(Example, forms, by_sentence(targets, forms))),
            {
                task: _given_up(by_gold, start.config.labels[task], len(targets))
                for task, by_gold in confusions.items()
                if task != "lemma"
            },
        )


def as_type(targets: np.ndarray, labels: LabelSets) -> np.ndarray:
    """A copy that has a field for each task of these labels. A new task is not trained on.

    Args:
        targets: The unchanged parser's.
        labels: The adapted parser's.
    """
    copy = np.zeros(len(targets), target_type(labels))
    for task in targets.dtype.names or ():
        copy[task] = targets[task]
    return copy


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
    annotations: Sequence[Annotation], taught: np.ndarray, labels: LabelSets
) -> dict[str, dict[str, Counter[str]]]:
    """By task and by the user's label, how often the unchanged parser gives each of its own."""
    confusions = {}
    for task in labels.keys() - {GRAPH_TASK}:
        by_gold: dict[str, Counter[str]] = defaultdict(Counter)
        gold = (name for annotation in annotations for name in annotation[task])
        for name, best in zip(gold, taught[task]["classes"][:, 0].tolist(), strict=True):
            if name:
                by_gold[name][labels[task][best]] += 1
        confusions[task] = by_gold
    return confusions


def _given_up(by_gold: dict[str, Counter[str]], classes: Sequence[str], n_words: int) -> np.ndarray:
    """A class that the user mostly replaces by new ones, or all of a tag set that is not theirs."""
    known = set(classes)
    by_new = sum((counts for name, counts in by_gold.items() if name not in known), Counter[str]())
    by_any = sum(by_gold.values(), Counter[str]())
    has_own_tag_set = by_new.total() > n_words / 2

    def is_given_up(name: str) -> bool:
        is_replaced = by_new[name] >= max(_LEAST_REPLACEMENTS, by_any[name] / 2)
        return is_replaced or (has_own_tag_set and name not in by_gold)

    return np.array(list(map(is_given_up, classes)))


def _fill_gaps(targets: np.ndarray, taught: np.ndarray) -> None:
    """Where the user is silent, the unchanged parser speaks: the louder, the emptier the column."""
    lacks_head = targets["head"]["probabilities"][:, 0] == 0
    same_head = lacks_head | (targets["head"]["classes"][:, 0] == taught["head"]["classes"][:, 0])
    for task in word_tasks(targets):
        is_gap = targets[task]["probabilities"][:, 0] == 0
        weight = is_gap.mean() ** 2
        if task == "deprel":  # a relation to another head says nothing of this one
            is_gap &= same_head
        targets[task]["classes"][is_gap] = taught[task]["classes"][is_gap]
        targets[task]["probabilities"][is_gap] = weight * taught[task]["probabilities"][is_gap]
    # An edge's probability is no weight, so the parser's edges count fully or not at all.
    if has_edges(targets) and lacks_head.mean() > 0.5:
        for field in GRAPH_FIELDS:
            targets[field][lacks_head] = taught[field][lacks_head]
