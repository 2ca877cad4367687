"""Every kind of input that `distill parse` takes, as sentences without annotation."""

from collections.abc import Iterable, Iterator, Mapping
from collections.abc import Set as AbstractSet
from functools import partial
from itertools import chain, islice
from unicodedata import is_normalized, normalize

from distill.base.errors import InputError
from distill.base.pauses import Pause, is_terminal
from distill.encoding.kept import check_kept
from distill.parsing.kinds import RECORD_KINDS
from distill.parsing.naming import start_document
from distill.parsing.records import Record
from distill.parsing.source import Source
from distill.parsing.tables import NumberedLine
from distill.segmenting.limits import check_text, too_long
from distill.segmenting.segmenter import Segmenter
from distill.segmenting.stream import SentenceStream
from distill.segmenting.tidy_text import refuse_surrogates, tidy
from distill.ud.columns import LazySentence
from distill.ud.confidence_marks import comments_without_confidence, misc_without_confidence
from distill.ud.conllu import parse_conllu
from distill.ud.sentence import MAX_WORDS, MultiwordToken, Sentence, Word

RIGHT_CALL = 'give one list of words a sentence, as in parse_tokens([["a", "flat", "list"]])'
_LONG_WORD = 40  # characters


def read_sentences(
    source: Source, segmenter: Segmenter, max_words: int = MAX_WORDS
) -> Iterator[Sentence | Pause]:
    """Stream a source's sentences. Before a pause come all that are finished."""
    if source.kind == "text":
        return _from_running_text(source, segmenter, max_words)
    if source.kind == "conllu":
        return _from_conllu(source, max_words)
    if source.kind in RECORD_KINDS:
        return _from_records(source, segmenter, max_words)
    return _from_lines(source, segmenter, max_words)


def _from_running_text(
    source: Source, segmenter: Segmenter, max_words: int
) -> Iterator[Sentence | Pause]:
    stream = segmenter.stream(max_words=max_words)
    try:
        yield from _feed_lines(source, stream)
    except InputError:
        yield from stream.end_paragraph()  # an error comes after all that was read before it
        raise
    yield from stream.end_paragraph()


def _feed_lines(source: Source, stream: SentenceStream) -> Iterator[Sentence | Pause]:
    is_typed = is_terminal(source.path)
    for item in source.lines():
        if isinstance(item, Pause):
            yield from stream.pause()
            yield item
            continue
        number, line = item
        try:
            source.check_bytes(line)
            yield from stream.feed(line + "\n")
        except InputError as error:
            source.report(error.cause, number)
            # Spaces stand in for a skipped line, so that later offsets hold.
            yield from stream.feed(" " * len(line) + "\n")
        if is_typed:
            yield from stream.end_paragraph()


def _from_lines(source: Source, segmenter: Segmenter, max_words: int) -> Iterator[Sentence | Pause]:
    """One sentence a line, as text or as words between spaces."""

    def text_of(item: NumberedLine | Pause) -> str | None:
        return None if isinstance(item, Pause) or source.kind == "tokens" else item[1]

    for item, prepared in segmenter.reading_ahead(source.lines(), text_of):
        if isinstance(item, Pause):
            yield item
            continue
        number, line = item
        if not line.strip():
            continue
        try:
            source.check_bytes(line)
            if source.kind == "tokens":
                sentences = [_from_tokens(line, max_words)]
            else:
                sentences = list(prepared.segment(line, one_sentence=True, max_words=max_words))
        except InputError as error:
            source.report(error.cause, number)
            continue
        for sentence in sentences:
            sentence.line = number
            yield sentence


def _from_tokens(line: str, max_words: int) -> Sentence:
    check_text(line)
    # The start of a huge line shows that it is too long, far sooner than all of it is tidied.
    if tidy(line[: _LONG_WORD * max_words]).count(" ") >= max_words:
        raise too_long(max_words)
    # A no-break space stays inside its word, as in "10 000".
    return sentence_from_words(tidy(line).split(" ", max_words), max_words=max_words)


def _from_records(
    source: Source, segmenter: Segmenter, max_words: int
) -> Iterator[Sentence | Pause]:
    def text_of(record: Record | Pause) -> str | None:
        return None if isinstance(record, Pause) else record.text

    for record, prepared in segmenter.reading_ahead(source.records(), text_of):
        if isinstance(record, Pause):
            yield record
            continue
        try:
            check_text(record.id or "")
            name = tidy(record.id or "")
            refuse_surrogates(name)
            check_text(record.text)  # or half of a skipped document would be in the output
            for index, sentence in enumerate(prepared.segment(record.text, max_words=max_words)):
                if index == 0:
                    start_document(sentence, name)
                sentence.line = record.line
                yield sentence
        except InputError as error:
            source.report(error.cause, record.line)


def _from_conllu(source: Source, max_words: int) -> Iterator[Sentence | Pause]:
    """Each sentence is read on its own, so that a broken one does not end the file."""
    max_lines = 3 * max_words + 1000  # room for multiword tokens, empty nodes and comments
    header: list[str] = []  # CoNLL-U Plus names its columns once, for all later sentences
    block: list[str] = []
    start = 0
    for item in chain(source.lines(), [(0, "")]):  # a last blank line, should the file lack it
        if isinstance(item, Pause):
            yield item
            continue
        number, line = item
        if line.strip():
            if not block:
                start = number
            if len(block) <= max_lines:
                block.append(line)
        elif block:
            if len(block) > max_lines:
                source.report(too_long(max_words).cause, start)
            else:
                yield from _conllu_sentence(source, header, block, start, max_words)
            header = list(filter(declares_columns, block))[-1:] or header
            block = []


def declares_columns(line: str) -> bool:
    return "global.columns" in line and line.partition("=")[0].strip("# ") == "global.columns"


def _conllu_sentence(
    source: Source, header: list[str], block: list[str], start: int, max_words: int
) -> Iterator[Sentence]:
    """The sentence in the lines from `start` on, unless they are broken or only comments."""
    for number, line in enumerate(block, start):
        try:
            source.check_bytes(line)
        except InputError as error:
            source.report(error.cause, number)
            return
    shift = start - 1 - len(header)  # from a line's number in header and block to that in the file
    try:
        for sentence in parse_conllu(header + block, source=source.name):
            if len(sentence.words) > max_words:
                raise too_long(max_words)
            check_text(" ".join(sentence.forms))
            check_kept(sentence, source.keep, source.name)
            sentence.line = (sentence.line or 1) + shift
            yield without_annotation(sentence, source.keep)
    except InputError as error:
        source.report(error.cause, max(start, (error.line or 1) + shift))


def sentence_from_words(forms: Iterable[str], *, max_words: int = MAX_WORDS) -> Sentence:
    """A sentence of exactly these words, in NFC."""
    if isinstance(forms, str | bytes | Mapping | AbstractSet) or not isinstance(forms, Iterable):
        raise InputError(f"expected a list of words, not {forms!r:.40}; {RIGHT_CALL}")
    forms = list(islice(forms, max_words + 1))
    if not forms:
        raise InputError("a sentence needs at least one word")
    if len(forms) > max_words:
        raise too_long(max_words)
    check_text(" ".join([form for form in forms if isinstance(form, str)]))
    if not _are_plain(forms):
        forms = [_checked_form(form, number) for number, form in enumerate(forms, 1)]
        refuse_surrogates(" ".join(forms))
    return LazySentence.of(forms, [f"# text = {' '.join(forms)}"])


def without_annotation(sentence: Sentence, keep: frozenset[str] = frozenset()) -> Sentence:
    """A fresh copy in NFC of the comments, IDs, forms, multiword tokens and MISC, with a text.

    It also has the columns to `keep`.
    """
    nfc = partial(normalize, "NFC")

    def copied(word: Word) -> Word:
        misc = nfc(misc_without_confidence(word.misc))
        new = Word(word.id, nfc(word.form), misc=misc, start=word.start, end=word.end)
        for column in keep:
            value = getattr(word, column)
            setattr(new, column, value if column == "head" else nfc(value or "_"))
        return new

    copy = Sentence(
        list(map(copied, sentence.words)),
        list(map(nfc, comments_without_confidence(sentence.comments))),
        [
            MultiwordToken(token.first, token.last, nfc(token.form), misc=nfc(token.misc))
            for token in sentence.multiword_tokens
        ],
        line=sentence.line,
        document=sentence.document,
    )
    if not copy.comment("text"):
        kept = [line for line in copy.comments if line[1:].partition("=")[0].strip() != "text"]
        copy.comments = [*kept, f"# text = {copy.spelled_text()}"]
    return copy


def _are_plain(forms: list[str]) -> bool:
    """One quick look at the whole sentence, which spares nearly all a check of each word."""
    try:
        text = "".join(forms)
    except TypeError:
        return False
    is_nfc = text.isascii() or all(is_normalized("NFC", form) for form in forms)
    return is_nfc and all(forms) and text.isprintable() and " " not in text


def _checked_form(form: object, number: int) -> str:
    if not isinstance(form, str):
        raise InputError(f"word {number} is {form!r:.40}, not a string; {RIGHT_CALL}")
    normal = normalize("NFC", form)
    if normal.isalnum() or (normal and tidy(normal) == normal):
        return normal
    if not form.strip():
        raise InputError(f"word {number} is empty or blank: {form!r:.40}")
    if "\t" in form or form.splitlines() != [form]:
        raise InputError(f"word {number} holds a tab or a newline: {form!r:.40}")
    raise InputError(f"word {number} has a leading, trailing or repeated space: {form!r:.40}")
