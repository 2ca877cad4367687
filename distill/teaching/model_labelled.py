"""A teacher's parses of some text, which stand in for the splits that have no gold sentences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from distill.base.errors import InputError
from distill.base.progress import activity
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.data.stored_splits import has_split, read_split
from distill.data.treebank import Treebank
from distill.model.checkpoint import Checkpoint
from distill.runtime.parser import Parser
from distill.ud.misc import misc_without
from distill.ud.samples import first_words, sample_of
from distill.ud.sentence import Sentence

FEWEST_TEXT_WORDS = 1000

_WORDS = {"train": 8000, "dev": 2000, "test": 2000}
_PARTS = 10  # dev and test each take one part of the sentences, and train the others
_CHECKED_WORDS, _CHECKED_GOLD_WORDS = 1500, 600
# That of `multi` is 0.57 or more in eight languages that it never learned but can parse. It is 0.32
# in Maltese, which XLM-R never read, and less in enciphered text.
_LEAST_CONFIDENCE = 0.45


@activity("teacher: parsing some of the text")
def with_parsed_text(
    treebank: Treebank, splits: Sequence[str], teacher: Checkpoint, corpus: Corpus
) -> Treebank:
    """With the teacher's parses as these splits. They have no keys of MISC."""
    parser = teacher.parser()
    sentences = first_words(_sentences(parser, corpus, treebank), _PARTS * _WORDS["dev"])
    if len(sentences) < _PARTS:
        raise InputError(f"has under {_PARTS} sentences; give more text", corpus.sources[0])
    parts = {
        "dev": sentences[0::_PARTS],
        "test": sentences[1::_PARTS],
        "train": [sentence for index, sentence in enumerate(sentences) if index % _PARTS > 1],
    }
    parsed = {
        name: list(parser.annotate(first_words(parts[name], _WORDS[name]))) for name in splits
    }
    keys = [task.key for task in parser.key_tasks]
    for sentence in (sentence for part in parsed.values() for sentence in part):
        sentence.comments = [f"# text = {sentence.text}"]  # so that no sentence is a paragraph
        for word in sentence.words:
            word.misc = misc_without(word.misc, [*keys, "SpacesAfter", "SpacesBefore"])
    return _with_splits(treebank, parsed)


def with_stored_parses(treebank: Treebank, model: Path) -> Treebank:
    """With the model-labelled splits that a finished checkpoint carries."""
    names = [name for name in treebank.model_labelled if has_split(model, name)]
    return _with_splits(treebank, {name: read_split(model, name) for name in names})


def _with_splits(treebank: Treebank, splits: dict[str, list[Sentence]]) -> Treebank:
    train = splits.get("train", treebank.train)
    return replace(
        treebank,
        train=train,
        dev=splits.get("dev", treebank.dev),
        test=splits.get("test", treebank.test),
        source_sizes=(len(train),) if "train" in splits else treebank.source_sizes,
    )


def _mean_confidence(parsed: Iterable[Sentence]) -> float:
    confidences = [word.confidence or 0 for sentence in parsed for word in sentence.words]
    return sum(confidences) / max(1, len(confidences))


def is_unread_language(teacher: Checkpoint, gold: Sequence[Sentence]) -> bool:
    """Whether the encoder never read it. Only a teacher of many languages can tell."""
    if not teacher.config.treebank.is_multilingual:
        return False
    parsed = teacher.parser().reannotate(sample_of(gold, _CHECKED_GOLD_WORDS))
    return _mean_confidence(parsed) < _LEAST_CONFIDENCE


def refuse_unknown_language(teacher: Checkpoint, corpus: Corpus, treebank: Treebank) -> None:
    parser = teacher.parser()
    parsed = parser.annotate(first_words(_sentences(parser, corpus, treebank), _CHECKED_WORDS))
    if (confidence := _mean_confidence(parsed)) < _LEAST_CONFIDENCE:
        raise InputError(
            f"text alone cannot succeed: the encoder does not know this language (the teacher's "
            f"mean confidence is {confidence:.2f}, and must be {_LEAST_CONFIDENCE}); annotate "
            "about 1,000 sentences, and give them as --treebank",
            corpus.sources[0],
        )


def _sentences(parser: Parser, corpus: Corpus, treebank: Treebank) -> Iterator[Sentence]:
    """Those of the corpus that are neither in a gold dev or test set, nor gold training ones."""
    gold = [
        *([] if treebank.is_text_alone else treebank.train),
        *([] if "test" in treebank.model_labelled else treebank.test),
    ]
    held_out = HeldOut([*gold, *treebank.treeless.dev, *treebank.treeless.test])
    for line in corpus.lines(held_out):
        for sentence, is_held_out in held_out.mark(line, parser.segmenter.segment(line)):
            if not is_held_out:
                yield sentence
