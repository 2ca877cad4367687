"""A sentence as one list a column, which is how the parser works on it.

A `Word` for each word would cost more than all else but the network, so they are made on demand.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import count, repeat
from typing import Any, Self

from distill.ud.misc import misc_with, misc_without
from distill.ud.sentence import MultiwordToken, Sentence, Word

_ID_TEXTS = [str(number) for number in range(256)]


@dataclass(slots=True)
class WordColumns:
    """What a parser predicts, for the words of a sentence or a batch."""

    lemmas: list[str]
    upos: list[str]
    xpos: list[str]
    feats: list[str]
    heads: list[int]
    deprels: list[str]
    deps: list[str]
    confidences: list[float]
    misc: dict[str, list[str]] = field(default_factory=dict)  # by key; "" stands for no value

    @classmethod
    def of(cls, sentence: Sentence) -> Self:
        """What an annotated sentence has. A missing head or confidence counts as 0."""
        words = sentence.words
        return cls(
            lemmas=[word.lemma for word in words],
            upos=[word.upos for word in words],
            xpos=[word.xpos for word in words],
            feats=[word.feats for word in words],
            heads=[word.head or 0 for word in words],
            deprels=[word.deprel for word in words],
            deps=[word.deps for word in words],
            confidences=[word.confidence or 0.0 for word in words],
        )

    def part(self, span: slice) -> "WordColumns":
        return WordColumns(
            self.lemmas[span],
            self.upos[span],
            self.xpos[span],
            self.feats[span],
            self.heads[span],
            self.deprels[span],
            self.deps[span],
            self.confidences[span],
        )

    def written_miscs(self, miscs: list[str], span: slice) -> list[str]:
        """A sentence's MISC column, with the predicted keys in place of what it has for them."""
        for key, values in self.misc.items():
            if key in "".join(miscs):
                miscs = [misc_without(misc, [key]) for misc in miscs]
            if any(own := values[span]):
                pairs = zip(miscs, own, strict=True)
                miscs = [misc_with(misc, key, value) if value else misc for misc, value in pairs]
        return miscs

    def write_into(self, sentence: Sentence, span: slice) -> None:
        """Annotate the sentence with this span of the columns."""
        if isinstance(sentence, LazySentence) and not sentence.has_made_words:
            sentence.refer_to(self, span)
            return
        if self.misc:
            miscs = self.written_miscs([word.misc for word in sentence.words], span)
            for word, misc in zip(sentence.words, miscs, strict=True):
                word.misc = misc
        found = self.part(span)
        tags = zip(found.lemmas, found.upos, found.xpos, found.feats, strict=True)
        arcs = zip(found.heads, found.deprels, found.deps, found.confidences, strict=True)
        for word, word_tags, arc in zip(sentence.words, tags, arcs, strict=True):
            word.lemma, word.upos, word.xpos, word.feats = word_tags
            word.head, word.deprel, word.deps, word.confidence = arc


class LazySentence(Sentence):
    """A `Sentence` that makes its `Word` objects on first use. From then on they hold the data."""

    _forms: list[str]
    _miscs: list[str]
    _offsets: tuple[list[int], list[int]] | None
    _batch: WordColumns | None = None  # shared with other sentences
    _span: slice

    @classmethod
    def of(
        cls,
        forms: list[str],
        comments: list[str],
        *,
        miscs: list[str] | None = None,
        offsets: tuple[list[int], list[int]] | None = None,
        multiword_tokens: list[MultiwordToken] | None = None,
    ) -> Self:
        """`offsets` are the words' starts and ends."""
        sentence = cls.__new__(cls)
        sentence._forms, sentence._offsets = forms, offsets
        sentence._miscs = miscs or ["_"] * len(forms)
        sentence.comments, sentence.multiword_tokens = comments, multiword_tokens or []
        sentence.empty_nodes = []
        sentence.line = sentence.document = None
        return sentence

    def refer_to(self, batch: WordColumns, span: slice) -> None:
        self._batch, self._span = batch, span
        if batch.misc:
            self._miscs = batch.written_miscs(self._miscs, span)

    @cached_property
    def words(self) -> list[Word]:  # type: ignore[override]
        blank, nothing = repeat("_"), repeat(None)
        offsets = self._offsets or (nothing, nothing)
        # In the order of `Word`'s fields, because keywords make this call much slower.
        if self._batch is None:
            unknown: tuple[Iterator[Any], ...] = (blank, blank, blank, blank, nothing, blank, blank)
            return list(map(Word, count(1), self._forms, *unknown, self._miscs, *offsets))
        found = self._batch.part(self._span)
        tags = found.lemmas, found.upos, found.xpos, found.feats
        arcs = found.heads, found.deprels, found.deps
        rest = self._miscs, *offsets, found.confidences
        return list(map(Word, count(1), self._forms, *tags, *arcs, *rest))

    @property
    def has_made_words(self) -> bool:
        return "words" in vars(self)

    def __len__(self) -> int:
        return len(self.words if self.has_made_words else self._forms)

    @property
    def forms(self) -> list[str]:
        return super().forms if self.has_made_words else self._forms.copy()

    @property
    def start(self) -> int | None:
        return super().start if self.has_made_words or not self._offsets else self._offsets[0][0]

    @property
    def end(self) -> int | None:
        return super().end if self.has_made_words or not self._offsets else self._offsets[1][-1]

    def _word_lines(self) -> list[str]:
        if self.has_made_words or self._batch is None or len(self._forms) >= len(_ID_TEXTS):
            return super()._word_lines()
        found = self._batch.part(self._span)
        tags = found.lemmas, found.upos, found.xpos, found.feats
        arcs = map(_ID_TEXTS.__getitem__, found.heads), found.deprels, found.deps
        ids = _ID_TEXTS[1 : 1 + len(self._forms)]
        return list(map("\t".join, zip(ids, self._forms, *tags, *arcs, self._miscs, strict=True)))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles are plain sentences."""
        return Sentence, tuple(getattr(self, known.name) for known in fields(self))
