"""Running text that is cut into passages has the sentences of the whole."""

import textwrap
from itertools import cycle

import pytest

import distill
from distill.files.passages import PassageCutter, shift_offsets
from tests import tiny

LINES = tiny.TEXT.read_text("utf-8")
LAYOUTS = {
    "a sentence a line": LINES,
    "paragraphs": LINES.replace("\n", "\n \n"),
    "odd paragraphs": "".join(
        f"{first}{line}{last}{space}"
        for line, first, last, space in zip(
            LINES.splitlines(),
            cycle(["", "\u200b", "\u0301", "e\u0301", "1. ", "\ufb01"]),
            cycle(["", "-", "\u00ad", " e\u0301", "\u200b"]),
            cycle(["\n\n", " \n\t\n  ", "\n\n\n", "\u00a0\n\u2028\n", "\n", "\n\n", "\n\n"]),
        )
    ),
    "one line": LINES.replace("\n", " "),
    "wrapped": textwrap.fill(LINES, 60),
    "decomposed": LINES.replace("e ", "e\u0301 "),
    "a long blank": LINES[:4500] + " \n" * 3000 + LINES[4500:],
}


def segment_in_passages(parser, text, size):
    cutter = PassageCutter(parser, size)
    passages = [passage for line in text.splitlines(True) for passage in cutter.feed(line)]
    passages.append(cutter.rest())
    sentences = []
    for passage in passages:
        found = passage.read(parser.segmenter, parser.max_words)
        shift_offsets(found, passage.offset)
        sentences += found
    return passages, sentences


@pytest.mark.parametrize("layout", LAYOUTS)
def test_passages_have_the_sentences_of_the_whole(layout):
    parser, text = distill.load("en-tiny", threads=1), LAYOUTS[layout]
    passages, sentences = segment_in_passages(parser, text, size=1000)
    assert len(passages) > 4
    assert sentences == list(parser.segmenter.segment(text))


def test_a_cut_at_a_blank_line_needs_hardly_any_context(english):
    text = LAYOUTS["paragraphs"]
    passages, _ = segment_in_passages(english, text, size=1000)
    assert sum(passage.size for passage in passages) < len(text) + 10 * len(passages)


def test_a_text_without_sentence_ends_is_cut_too():
    parser = distill.load("en-tiny", threads=1, max_words=70)
    text = "the cat and the dog and " * 2000
    passages, sentences = segment_in_passages(parser, text, size=1000)
    assert max(passage.size for passage in passages) < len(text) / 3
    assert sentences == list(parser.segmenter.segment(text, max_words=70))
