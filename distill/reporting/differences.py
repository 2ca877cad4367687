"""Where two annotations of the same words differ from gold, and from each other."""

import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from distill.ud.scoring import judge_words, relation_of
from distill.ud.sentence import Sentence, Word

Pair = tuple[Sequence[Sentence], Sequence[Sentence]]
Record = dict[str, Any]

RESAMPLES = 2000

_METRICS = ("UPOS", "XPOS", "UFeats", "Lemmas", "UAS", "LAS", "ELAS")
_SENTENCE_BINS = {"1-10": 10, "11-20": 20, "21-30": 30, "31-40": 40, "41+": np.inf}
_ARC_BINS = {"root": 0, "1": 1, "2": 2, "3-6": 6, "7+": np.inf}
_N_CONFUSIONS = 12
_N_TELLING = 4, 2  # for the better model, and for the other
_DRAWABLE_WORDS = 22


class Differences:
    """Each figure is a list of two: the first model's and the second's."""

    def __init__(self, gold: Sequence[Sentence], parsed: Pair) -> None:
        self._gold, self._parsed = gold, parsed
        self._words = _words(gold)
        self._guesses = [_words(one) for one in parsed]
        self._lengths = np.array([len(sentence.words) for sentence in gold])
        verdicts = [judge_words(gold, one) for one in parsed]
        has_graphs = all(any(w.deps != "_" for w in one) for one in (self._words, *self._guesses))
        self.metrics = [metric for metric in _METRICS if metric != "ELAS" or has_graphs]
        self._counts = {  # [correct or total, model, word]
            metric: np.array(
                [
                    [[2 * verdict.correct[metric] for verdict in one] for one in verdicts],
                    [[verdict.total(metric) for verdict in one] for one in verdicts],
                ]
            )
            for metric in self.metrics
        }
        self._is_right = self._counts["LAS"][0] > 0

    def overall(self) -> Record:
        """With a 95% interval of the second's gain. Both get the same resamples of sentences."""
        found = {}
        for metric, counts in self._counts.items():
            by_sentence, random = self._by_sentence(counts), np.random.default_rng(0)
            picks = (
                random.integers(len(self._gold), size=len(self._gold)) for _ in range(RESAMPLES)
            )
            gains = [np.diff(_percent(by_sentence[..., one]))[0] for one in picks]
            scores = _percent(counts)
            found[metric] = {
                "scores": _rounded(scores),
                "difference": round(float(scores[1] - scores[0]), 2),
                "interval": _rounded(np.percentile(gains, [2.5, 97.5])),
            }
        return found

    def by_sentence_length(self) -> list[Record]:
        bins = np.repeat([_bin(length, _SENTENCE_BINS) for length in self._lengths], self._lengths)
        return [self._part(name, bins == name) for name in _SENTENCE_BINS if name in bins]

    def by_vocabulary(self, known: Collection[str]) -> list[Record]:
        vocabulary = {unicodedata.normalize("NFC", form) for form in known}
        is_known = np.array([word.form in vocabulary for word in self._guesses[0]])
        parts = {"in vocabulary": is_known, "out of vocabulary": ~is_known}
        return [self._part(name, chosen) for name, chosen in parts.items() if chosen.any()]

    def by_relation(self) -> list[Record]:
        counts = Counter(map(relation_of, self._words))
        return self._by_arc(relation_of, [name for name, _ in counts.most_common()])

    def by_arc_length(self) -> list[Record]:
        return self._by_arc(lambda w: _bin(w.head and abs(w.head - w.id), _ARC_BINS), _ARC_BINS)

    def confusions(self) -> list[Record]:
        """Where `predicted` equals `gold`, only the head was wrong."""
        counts = [
            Counter(
                (relation_of(word), relation_of(guess))
                for word, guess, is_right in zip(self._words, guesses, rights, strict=True)
                if not is_right
            )
            for guesses, rights in zip(self._guesses, self._is_right, strict=True)
        ]
        return [
            {"gold": pair[0], "predicted": pair[1], "counts": [one[pair] for one in counts]}
            for pair, _ in (counts[0] + counts[1]).most_common(_N_CONFUSIONS)
        ]

    def telling_sentences(self) -> list[Record]:
        """Those that one model gets most nearly right, and the other does not; short ones first."""
        errors = self._by_sentence(~self._is_right)
        better = int(errors[1].sum() < errors[0].sum())
        chosen: list[int] = []
        for winner, how_many in zip((better, 1 - better), _N_TELLING, strict=True):
            lead = errors[1 - winner] - errors[winner]
            order = np.lexsort(
                (self._lengths, errors[winner] - lead, self._lengths > _DRAWABLE_WORDS)
            )
            chosen += [index for index in order if lead[index] > 0][:how_many]
        return [
            {
                "id": self._gold[index].id or str(index + 1),
                "text": self._gold[index].text,
                "errors": errors[:, index].tolist(),
                "forms": self._gold[index].forms,
                "gold": _arcs(self._gold[index]),
                "predicted": [_arcs(one[index]) for one in self._parsed],
            }
            for index in chosen
        ]

    def _by_sentence(self, counts: np.ndarray) -> np.ndarray:
        return np.add.reduceat(counts.astype(int), self._lengths.cumsum() - self._lengths, axis=-1)

    def _part(self, name: str, chosen: np.ndarray) -> Record:
        scores = {key: _rounded(_percent(one[..., chosen])) for key, one in self._counts.items()}
        return {"name": name, "words": int(chosen.sum()), **scores}

    def _by_arc(self, kind: Callable[[Word], str], names: Collection[str]) -> list[Record]:
        """Labelled F1: a model can also err by making too many arcs of a kind."""
        gold, *guessed = (np.array(list(map(kind, one))) for one in (self._words, *self._guesses))
        records = []
        for name in names:
            if (wanted := gold == name).any():
                totals = wanted.astype(int) + (np.array(guessed) == name)
                scores = _percent(np.array([2 * (self._is_right & wanted), totals]))
                records.append({"name": name, "words": int(wanted.sum()), "F1": _rounded(scores)})
        return records


def _words(sentences: Sequence[Sentence]) -> list[Word]:
    return [word for sentence in sentences for word in sentence.words]


def _arcs(sentence: Sentence) -> list[tuple[int | None, str]]:
    return [(word.head, relation_of(word)) for word in sentence.words]


def _bin(value: int | None, bins: dict[str, float]) -> str:
    return list(bins)[bisect_left(list(bins.values()), value or 0)]


def _percent(counts: np.ndarray) -> np.ndarray:
    correct, total = counts.sum(axis=-1)
    return 100 * correct / total.clip(1)


def _rounded(values: np.ndarray) -> list[float]:
    return [round(float(value), 2) for value in values]
