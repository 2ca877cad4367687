"""Scoring a parser on partial annotation, where only the given values count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from distill.adapting.corrections import has_whole_tree
from distill.adapting.features import WrittenFeatures, has_features
from distill.base.logs import held_warnings
from distill.runtime.accuracy import raw_accuracy
from distill.runtime.parser import Parser
from distill.runtime.tasks import KeyTask
from distill.ud.key_scoring import KeyCounts
from distill.ud.misc import misc_without
from distill.ud.scoring import METRICS, count_correct_arcs, judge_words, rounded, score
from distill.ud.sentence import Sentence, Word

_STANDARD_ERRORS = 2  # a difference within these may be chance
_SEGMENTER_METRICS = ("Tokens", "Sentences", "Words")
_COLUMNS = ("lemma", "upos", "xpos", "feats", "head", "deprel", "deps")


def parse_for_scoring(
    parser: Parser,
    gold: Sequence[Sentence],
    written: WrittenFeatures | None,
    keys: Sequence[KeyTask] = (),
) -> list[Sentence]:
    """Parse the gold words. With `written`, features that the user never writes are removed.

    So are the `keys` that the parser lacks, since it would copy their gold values.
    """
    parsed = list(parser.reannotate(gold))
    if copied := [task.key for task in keys if task not in parser.key_tasks]:
        for word in (word for sentence in parsed for word in sentence.words):
            word.misc = misc_without(word.misc, copied)
    return list(map(written.without_others, gold, parsed)) if written else parsed


def given_counts(
    gold: Sequence[Sentence], parsed: Sequence[Sentence], keys: Sequence[KeyTask] = ()
) -> dict[str, list[tuple[int, int]]]:
    """For each metric and sentence, the correct and total counts over words that have its column.

    Both count the gold and the predicted side, so their ratio is the F1.
    """
    counts = defaultdict(list)
    for sentence, predicted in zip(gold, parsed, strict=True):
        correct: Counter[str] = Counter()
        totals: Counter[str] = Counter()
        verdicts = judge_words(sentence, predicted)
        for metrics, verdict in zip(_given_metrics(sentence), verdicts, strict=True):
            for metric in metrics:
                correct[metric] += 2 * verdict.correct[metric]
                totals[metric] += verdict.total(metric)
        for metric, total in totals.items():
            counts[metric].append((correct[metric], total))
        for key in keys:
            if key.is_annotated(sentence):
                of_key = KeyCounts.of(key, [sentence], [predicted])
                counts[key.metric].append((of_key.correct, of_key.total))
    return dict(counts)


def given_scores(
    gold: Sequence[Sentence], parsed: Sequence[Sentence], keys: Sequence[KeyTask] = ()
) -> dict[str, float]:
    """The official scores, each over the words that have its column, if any word has."""
    scores = dict.fromkeys(_SEGMENTER_METRICS, 100.0)
    for metric, counts in given_counts(gold, parsed, keys).items():
        correct, total = map(sum, zip(*counts, strict=True))
        scores[metric] = 100 * correct / (total or 1)
    if all(map(has_whole_tree, gold)):
        scores["CLAS"] = score(gold, parsed)["CLAS"]
    metrics = [*METRICS, *(key.metric for key in keys)]
    return rounded({metric: scores[metric] for metric in metrics if metric in scores})


def given_raw_scores(
    parser: Parser, gold: Sequence[Sentence], written: WrittenFeatures | None
) -> dict[str, float] | None:
    """From running text, for the columns without any gap. None if the trees have gaps."""
    if not all(map(has_whole_tree, gold)):
        return None
    # A parser that is not adapted yet may find no sentence end at all. Its score says so.
    with held_warnings("distill.runtime.segmenting.stream"):
        scores = raw_accuracy(parser, gold)
    if scores is None:
        return None
    whole = set.intersection(
        *(metrics for sentence in gold for metrics in _given_metrics(sentence))
    )
    if written:
        whole.discard("UFeats")  # it would count the features that are not given
    return {name: value for name, value in scores.items() if name in {*whole, *_SEGMENTER_METRICS}}


def _given_metrics(sentence: Sentence) -> list[set[str]]:
    """For each word, the metrics whose columns are annotated."""
    with_features = has_features(sentence)

    def metrics_of(word: Word) -> set[str]:
        is_given = {
            "UPOS": word.upos != "_",
            "XPOS": word.xpos != "_",
            "UFeats": with_features,
            "Lemmas": word.lemma != "_",
            "UAS": word.head is not None,
            "LAS": word.head is not None and word.deprel != "_",
            "EULAS": word.deps != "_",
            "ELAS": word.deps != "_",
        }
        return {metric for metric, holds in is_given.items() if holds}

    return list(map(metrics_of, sentence.words))


@dataclass(frozen=True)
class CorrectCounts:
    """How much of each sentence a parser gets right."""

    values: np.ndarray  # exact matches in all columns, including subtypes and non-UD features
    arcs: np.ndarray  # as LAS counts them
    n_values: int  # annotated values in all sentences

    @classmethod
    def of(
        cls,
        parser: Parser,
        gold: Sequence[Sentence],
        written: WrittenFeatures | None,
        keys: Sequence[KeyTask] = (),
    ) -> Self:
        values, arcs, n_values = [], [], 0
        parsed = parse_for_scoring(parser, gold, written, keys)
        for sentence, predicted in zip(gold, parsed, strict=True):
            pairs = list(zip(sentence.words, predicted.words, strict=True))
            with_features = has_features(sentence)
            verdicts = [same for pair in pairs for same in _compare(*pair, with_features)]
            for key in keys:
                verdicts += _compare_key(key, sentence, predicted)
            values.append(sum(verdicts))
            n_values += len(verdicts)
            arcs += count_correct_arcs([sentence], [predicted])
        return cls(np.array(values), np.array(arcs), n_values)

    @property
    def accuracy(self) -> float:
        return 100 * int(self.values.sum()) / self.n_values

    def is_worse_than(self, other: "CorrectCounts") -> bool:
        """Fewer values are right; or fewer arcs, without a significant gain in all values.

        `other` must count the same sentences.
        """
        if self.values.sum() < other.values.sum():
            return True
        return self.arcs.sum() < other.arcs.sum() and not is_significantly_lower(
            other.values, self.values
        )


def is_significantly_lower(first: np.ndarray, second: np.ndarray) -> bool:
    """A paired test of two counts for each sentence.

    A sentence's words go wrong together, so the samples are sentences and not words.
    """
    lost = second - first
    return bool(lost.sum() > _STANDARD_ERRORS * np.sqrt(np.square(lost).sum()))


def _compare(gold: Word, predicted: Word, with_features: bool) -> list[bool]:
    """Whether each of the given values is the same."""
    verdicts = [
        getattr(gold, column) == getattr(predicted, column)
        for column in ("lemma", "upos", "xpos")
        if getattr(gold, column) != "_"
    ]
    if with_features:
        verdicts.append(set(gold.feats.split("|")) == set(predicted.feats.split("|")))
    if gold.head is not None:
        verdicts.append(gold.head == predicted.head)
    if gold.deprel != "_":
        verdicts.append(gold.deprel == predicted.deprel and gold.head in (None, predicted.head))
    return verdicts


def _compare_key(key: KeyTask, gold: Sentence, predicted: Sentence) -> list[bool]:
    pairs = zip(key.read(gold), key.read(predicted), strict=True)
    return [label == (found or key.no_value) for label, found in pairs if label]


def changed_shares(
    before: Parser, after: Parser, lines: Sequence[str]
) -> tuple[dict[str, float], int]:
    """The percentage of words whose value differs, by column, and the number of words.

    Only columns that `before` fills count. Both parsers get the segmentation of `before`.
    """
    old = [sentence for line in lines for sentence in before.parse(line)]
    old_words = [word for sentence in old for word in sentence.words]
    new_words = [word for sentence in after.reannotate(old) for word in sentence.words]
    shares = {}
    for column in _COLUMNS:
        if any(getattr(word, column) != "_" for word in old_words):
            pairs = zip(old_words, new_words, strict=True)
            n_changed = sum(getattr(a, column) != getattr(b, column) for a, b in pairs)
            shares[column.upper()] = round(100 * n_changed / len(old_words), 2)
    return shares, len(old_words)
