"""Training targets: for each word and task, a few candidate classes with their probabilities.

Gold labels, a teacher's labels and blends of both take this one form, so one loss serves all.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from distill.base.progress import say
from distill.data.treebank import Treebank
from distill.formats.folders import LabelSets
from distill.runtime.enhanced.targets import (
    GRAPH_FIELDS,
    N_LABELLED_EDGES,
    blend_edges,
    harden_edges,
    set_gold_edges,
)
from distill.runtime.enhanced.templates import GRAPH_TASK, template_graph
from distill.runtime.labels import TAG_TASKS, Annotation, annotation_of, class_indices
from distill.runtime.lemmas.lexicon import Lexicon
from distill.runtime.tasks import KeyTask
from distill.ud.deps import Graph
from distill.ud.sentence import Sentence

logger = logging.getLogger(__name__)

N_CANDIDATES = 6
# A teacher's states have a variance of 1, and are rounded to multiples of this. The error is a
# twentieth of that variance and has a mean of zero, so the layer loss pulls towards the same point.
STATE_SCALE = 0.75


@dataclass(slots=True)
class Example:
    forms: Sequence[str]
    targets: np.ndarray  # [n_words], of `target_type`
    states: np.ndarray | None = None  # [n_words, 3, width], the teacher's, quantized


def quantize_states(states: np.ndarray) -> np.ndarray:
    return np.rint(states.astype(np.float32) / STATE_SCALE).clip(-127, 127).astype(np.int8)


def target_type(labels: LabelSets) -> np.dtype:
    """Per task, candidates with the best first. `deprel` holds for the first `head`.

    A word whose probabilities are all zero is not trained on for that task.
    """
    candidates = [("classes", "<i4", N_CANDIDATES), ("probabilities", "<f2", N_CANDIDATES)]
    fields: list[Any] = [(task, candidates) for task in ("head", *labels) if task != GRAPH_TASK]
    if GRAPH_TASK in labels:
        fields += [("edges", candidates), ("edge_labels", candidates, N_LABELLED_EDGES)]
    return np.dtype(fields)


def word_tasks(targets: np.ndarray) -> list[str]:
    """The tasks that give a word one class."""
    return [task for task in targets.dtype.names or () if task not in GRAPH_FIELDS]


def has_edges(targets: np.ndarray) -> bool:
    return "edges" in (targets.dtype.names or ())


def annotations_of(treebank: Treebank, lexicon: Lexicon) -> list[Annotation]:
    """The labels of the training sentences, those without trees last."""
    sources = [*treebank.train_by_source(), treebank.treeless.train]
    return [one for source in sources for one in source_annotations(source, lexicon, treebank.keys)]


def source_annotations(
    sentences: Sequence[Sentence], lexicon: Lexicon, keys: Sequence[KeyTask]
) -> list[Annotation]:
    """`_` means "no features" only in a source that has some.

    A source where no sentence has XPOS throughout has only stray values there. They are not
    learned, since the parser would give them to every word.
    """
    has_features = any(word.feats != "_" for sentence in sentences for word in sentence.words)
    read = partial(annotation_of, lexicon=lexicon, has_features=has_features, keys=keys)
    annotations = list(map(read, sentences))
    if any(all(annotation["xpos"]) for annotation in annotations):
        return annotations
    return [{**one, "xpos": [None] * len(one["xpos"])} for one in annotations]


def warn_of_missing_tasks(treebank: Treebank, annotations: Sequence[Annotation]) -> None:
    """Once for what no source has, and once for each source that lacks something more."""
    if all(sentence.words[0].deps == "_" for sentence in treebank.train):
        say("The treebank has no enhanced graphs, so DEPS is _.")  # as most have none
    remaining, lacks = iter(annotations), []
    for sentences in treebank.train_by_source():
        own = list(islice(remaining, len(sentences)))
        tasks = [task for task in TAG_TASKS if not any(any(labels[task]) for labels in own)]
        lacks.append(tasks)
    if nowhere := [task for task in lacks[0] if all(task in others for others in lacks)]:
        logger.warning("The treebank has no %s; the parser writes _ there.", ", ".join(nowhere))
    for number, tasks in enumerate(lacks, 1):
        if masked := [task for task in tasks if task not in nowhere]:
            message = "Treebank %d has no %s; the parser learns that from the others."
            logger.warning(message, number, ", ".join(masked))


def gold_examples(
    treebank: Treebank, annotations: Sequence[Annotation], labels: LabelSets
) -> list[Example]:
    """In the order of `annotations_of`."""
    return examples_of(treebank.train + treebank.treeless.train, annotations, labels)


def examples_of(
    sentences: Sequence[Sentence], annotations: Sequence[Annotation], labels: LabelSets
) -> list[Example]:
    graphs = list(map(template_graph, sentences)) if GRAPH_TASK in labels else []
    targets = gold_targets(sentences, annotations, graphs, labels)
    forms = [sentence.forms for sentence in sentences]
    return list(map(Example, forms, by_sentence(targets, forms)))


def gold_targets(
    sentences: Sequence[Sentence],
    annotations: Sequence[Annotation],
    graphs: Sequence[Graph],
    labels: LabelSets,
) -> np.ndarray:
    """The targets of all words. A missing or unknown label is not trained on.

    `graphs` have label templates, and are read only if `labels` has that task.
    """
    heads = [word.head for sentence in sentences for word in sentence.words]
    targets = np.zeros(len(heads), target_type(labels))
    targets["head"]["classes"][:, 0] = [head or 0 for head in heads]
    targets["head"]["probabilities"][:, 0] = [head is not None for head in heads]
    if has_edges(targets):
        set_gold_edges(targets, graphs, labels[GRAPH_TASK])
    for task in word_tasks(targets)[1:]:
        index = class_indices(labels[task])
        names = (name for annotation in annotations for name in annotation[task])
        classes = np.array([index.get(name, -1) if name else -1 for name in names])
        targets[task]["classes"][:, 0] = np.maximum(classes, 0)
        targets[task]["probabilities"][:, 0] = classes >= 0
    return targets


def join_targets(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Read-only. `np.concatenate` is slow here, since it compares and copies field by field."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)


def by_sentence(rows: np.ndarray, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
    return np.split(rows, np.cumsum([len(forms) for forms in sentences])[:-1])


def blend(gold: np.ndarray, teacher: np.ndarray, gold_weight: float) -> np.ndarray:
    """The gold label first, then all but the last of the teacher's candidates.

    A word without a gold label gets the teacher's alone.
    """
    blended = gold.copy()
    same_head = gold["head"]["classes"][:, 0] == teacher["head"]["classes"][:, 0]
    lacks_head = gold["head"]["probabilities"][:, 0] == 0
    for task in word_tasks(gold):
        weight = gold_weight * gold[task]["probabilities"][:, 0].astype(np.float32)
        rest = 1 - weight
        if task == "deprel":  # the teacher's relation to another head says nothing of this one
            weight = np.where(same_head, weight, gold[task]["probabilities"][:, 0])
            rest = np.where(same_head, rest, 0)
        blended[task]["classes"][:, 1:] = teacher[task]["classes"][:, :-1]
        blended[task]["probabilities"][:, 0] = weight
        blended[task]["probabilities"][:, 1:] = (
            rest[:, None] * teacher[task]["probabilities"][:, :-1]
        )
        is_gap = gold[task]["probabilities"][:, 0] == 0
        if task == "deprel":
            is_gap &= lacks_head | same_head
        blended[task][is_gap] = teacher[task][is_gap]
    if has_edges(gold):
        blend_edges(blended, teacher, gold_weight)
    return blended


def harden(soft: np.ndarray) -> np.ndarray:
    """Hard labels from soft ones: the best candidate gets all the probability."""
    hard = np.array(soft)
    for task in word_tasks(hard):
        hard[task]["probabilities"] = np.arange(N_CANDIDATES) == 0
    if has_edges(hard):
        harden_edges(hard)
    return hard
