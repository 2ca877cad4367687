"""The spaCy component `ud_distill`. spaCy finds it through an entry point."""

from __future__ import annotations

import shutil
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans, minibatch

import distill  # lazy, which matters: spaCy imports this module for every pipeline
from distill.integrations.spacy.extensions import (
    forget_analysis,
    register_extensions,
    set_analysis,
    stored_words,
)
from distill.integrations.spacy.noun_chunks import NounChunks

if TYPE_CHECKING:
    from distill.runtime.segmenting.segmenter import Segmenter

_ATTRIBUTES: list[int | str] = ["LEMMA", "POS", "TAG", "MORPH", "DEP", "HEAD"]
_ASSIGNED = ("lemma", "pos", "tag", "morph", "dep", "head", "is_sent_start")
_CHUNKED_LANGUAGES = ("de", "en", "nl")  # another keeps spaCy's own noun chunks, if it has them


@Language.factory(
    "ud_distill",
    default_config={"threads": None, "device": "cpu"},
    assigns=[*(f"token.{name}" for name in _ASSIGNED), "doc.sents", "doc.ents"],
)
def make_component(
    nlp: Language, name: str, model: str, threads: int | None, device: str
) -> Component:
    register_extensions()
    own_chunks = nlp.Defaults.syntax_iterators.get("noun_chunks")
    if own_chunks is None or nlp.lang in _CHUNKED_LANGUAGES:
        # On the vocabulary, it also reaches the documents that other processes send back.
        chunker: Any = NounChunks(fallback=own_chunks)  # spaCy's stub has the wrong item type
        nlp.vocab.get_noun_chunks = chunker
    return Component(model, threads=threads, device=device)


class _Words(NamedTuple):
    """A sentence as the parser gets it."""

    forms: list[str]
    owners: list[Token]  # for each word, the token that it is, or is a part of


class Component:
    """Annotates the tokens that it is given, so that what other components found stays in place."""

    def __init__(self, model: str, *, threads: int | None, device: str) -> None:
        self._model: str | Path = model
        self._threads = threads
        self._device = device

    @cached_property
    def parser(self) -> distill.Parser:
        """Loaded lazily: in a saved pipeline, `from_disk` replaces the model that was named."""
        return distill.load(self._model, threads=self._threads, device=self._device)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        register_extensions()  # an unpickled pipeline has not been through the factory
        for batch in minibatch(docs, batch_size):
            texts = map(_text_to_segment, batch)
            prepared = self.parser.segmenter.reading_ahead(texts, lambda text: text)
            sentences_by_doc = [
                list(self._sentences(doc, text, segmenter))
                for doc, (text, segmenter) in zip(batch, prepared, strict=True)
            ]
            parsed = self.parser.parse_tokens(
                words.forms for sentences in sentences_by_doc for words in sentences
            )
            for doc, sentences in zip(batch, sentences_by_doc, strict=True):
                doc.noun_chunks_iterator = doc.vocab.get_noun_chunks  # it may predate the component
                analyses = [(words.owners, next(parsed)) for words in sentences]
                _annotate(doc, analyses)
                _add_entities(doc, analyses)
                yield doc

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        from distill.base.writing import build_folder
        from distill.formats.finding import find_model
        from distill.formats.folders import read_config

        source = find_model(self._model)
        config = read_config(source)
        if list(self.parser.identity[:2]) != [config.identity, config.precision]:
            raise distill.InputError("was changed after it was loaded; load it again", source)
        with build_folder(path) as folder:
            shutil.copytree(source, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> Self:
        self._model = Path(path).resolve()
        vars(self).pop("parser", None)
        return self

    def _sentences(self, doc: Doc, text: str, segmenter: Segmenter) -> Iterator[_Words]:
        """A sentence is cut where it would have more words than the parser takes."""
        max_words = self.parser.max_words
        found = segmenter.segment(text, max_words=max_words) if text else ()
        for tokens in _tokens_by_sentence(doc, {sentence.start for sentence in found}):
            sentence = _Words([], [])
            for token, forms in zip(tokens, _forms(tokens, segmenter), strict=True):
                if sentence.forms and len(sentence.forms) + len(forms) > max_words:
                    yield sentence
                    sentence = _Words([], [])
                sentence.forms.extend(forms)
                sentence.owners.extend([token] * len(forms))
            yield sentence


def _tokens_by_sentence(doc: Doc, starts: Container[int | None]) -> list[list[Token]]:
    """Spaces are left out. `is_sent_start` overrules the offsets that the segmenter found."""
    sentences: list[list[Token]] = []
    is_marked = True
    for token in doc:
        is_marked |= bool(token.is_sent_start)  # a mark on a space holds for the next word
        if token.text.isspace():
            continue
        if is_marked or (token.is_sent_start is None and token.idx in starts):
            sentences.append([])
        sentences[-1].append(token)
        is_marked = False
    return sentences


def _forms(tokens: list[Token], segmenter: Segmenter) -> Iterator[Sequence[str]]:
    """A contraction, such as "beim", is parsed as its words, as it is in running text."""
    from distill.runtime.segmenting.tidy_text import tidy

    forms = [tidy(token.text) for token in tokens]
    for token, form, words in zip(tokens, forms, segmenter.split_tokens(forms), strict=True):
        if stored := stored_words(token):
            yield stored if len(stored) > 1 else [form]
        elif words:
            token._.ud_words = tuple(words)
            yield words
        else:
            yield [form]


def _text_to_segment(doc: Doc) -> str:
    """Empty if each token says whether it starts a sentence."""
    return "" if doc.to_array("SENT_START").all() else doc.text


def _annotate(doc: Doc, sentences: list[tuple[list[Token], distill.Sentence]]) -> None:
    """As spaCy's parsers do, call the root ROOT, and attach spaces to a word beside them."""
    add, add_features = doc.vocab.strings.add, doc.vocab.morphology.add
    rows: dict[int, tuple[int, ...]] = {}
    forget_analysis(doc)
    for owners, sentence in sentences:
        for token, word, head in _attach(owners, sentence):
            rows[token.i] = (
                add(word.lemma if word.lemma != "_" else word.form),
                IDS.get(word.upos, 0),
                add(word.xpos if word.xpos != "_" else word.upos),
                add_features(word.feats),
                add(word.deprel if word.head else "ROOT"),
                _head_offset(token.i, head.i),
            )
    neighbour = min(rows, default=0)
    for place in range(len(doc)):
        if place in rows:
            neighbour = place
        else:
            tags = add(doc[place].text), IDS["SPACE"], add("_SP"), add_features("_")
            relation = add("ROOT" if place == neighbour else "dep")
            rows[place] = *tags, relation, _head_offset(place, neighbour)
    if rows:
        values: Any = np.array([rows[place] for place in range(len(doc))], dtype=np.uint64)
        doc.from_array(_ATTRIBUTES, values)


def _add_entities(doc: Doc, sentences: list[tuple[list[Token], distill.Sentence]]) -> None:
    """As with spaCy's own recognizer, the entities that are there stay, and ours fill the gaps."""
    found = [
        Span(doc, owners[words[0].id - 1].i, owners[words[-1].id - 1].i + 1, entity.label)
        for owners, sentence in sentences
        for entity in sentence.entities
        if (words := entity.words)
    ]
    # Two of ours overlap where they share a multiword token.
    free = filter_spans(span for span in found if not any(token.ent_type for token in span))
    if free:
        doc.set_ents(free, default="unmodified")


def _head_offset(place: int, head_place: int) -> int:
    """spaCy's arrays are unsigned, so a head to the left wraps around."""
    return (head_place - place) % 2**64


def _attach(
    owners: list[Token], sentence: distill.Sentence
) -> Iterator[tuple[Token, distill.Word, Token]]:
    """Each token with the word that it stands for and its head. Sets the token's extensions.

    Of several words, the one nearest the root stands for all, which keeps the tokens a tree.
    """
    from distill.ud.deps import collapse_empty_nodes

    depths = _depths(sentence)
    graph = collapse_empty_nodes(sentence)
    for _, group in groupby(sentence.words, key=lambda word: owners[word.id - 1].i):
        word = min(group, key=lambda word: depths[word.id])
        token = owners[word.id - 1]
        edges = []
        for head, label in graph[word.id - 1]:
            if head:
                edges.append((owners[head - 1], label))
            else:
                edges.append((token, label.replace("root", "ROOT", 1)))
        set_analysis(token, confidence=word.confidence, depth=depths[word.id], edges=edges)
        yield token, word, owners[word.head - 1] if word.head else token


def _depths(sentence: distill.Sentence) -> dict[int, int]:
    """By a word's id, how many arcs lead to it from the top."""
    depths = {0: 0}
    for word in sentence.words:
        path, node = [], word.id
        while node not in depths:
            path.append(node)
            node = sentence.words[node - 1].head or 0
        for depth, below in enumerate(reversed(path), depths[node] + 1):
            depths[below] = depth
    return depths
