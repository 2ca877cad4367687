"""UDPipe's `/process` endpoint, answered by our parsers."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from starlette.responses import Response

from distill.base.errors import InputError
from distill.integrations.service.answers import Answer
from distill.integrations.service.models import ServedModel
from distill.integrations.service.reading import read_input, tokenize
from distill.integrations.service.workers import Part, Worker
from distill.integrations.service.writing import make_writer
from distill.runtime.kept import check_kept, kept_columns
from distill.runtime.parser import Parser, numbered
from distill.ud.confidence_marks import comments_without_confidence, misc_without_confidence
from distill.ud.misc import misc_value, misc_with, misc_without
from distill.ud.sentence import Sentence

_COLUMNS = {"tagger": ("lemma", "upos", "xpos", "feats"), "parser": ("head", "deprel", "deps")}
_ACKNOWLEDGEMENTS = ["https://universaldependencies.org/"]


async def process(worker: Worker, model: ServedModel, parameters: Mapping[str, str]) -> Response:
    """UDPipe's JSON answer."""
    if "data" not in parameters:
        raise InputError("this parameter is missing", "data")
    data, parser = parameters["data"], model.parser
    writer = make_writer(parameters.get("output", "conllu"), confidence="confidence" in parameters)
    steps = [step for step in _COLUMNS if parameters.get(step, "none") != "none"]
    keep = _columns_to_keep(parameters, steps)
    if "tokenizer" in parameters:
        sentences = tokenize(data, parameters["tokenizer"], parser)
        if parameters.get("output") == "plaintext":
            sentences = _without_last_space(sentences, data)
    else:
        read = partial(read_input, data, parameters.get("input", "conllu"), parser.max_words)
        # Reading is quick, so a fault in the last line is found before anything is parsed.
        async for _ in worker.read_parts(_checked(read(), keep)):
            pass
        sentences = read()

    annotate: Callable[[Part], Part] = partial(_annotate, parser, steps, keep)
    if "tokenizer" in parameters and steps == list(_COLUMNS):
        annotate = partial(_annotate_in_place, parser)
    answer = Answer()

    def add_to_result(text: str) -> None:
        answer.write(json.dumps(text, ensure_ascii=False)[1:-1])  # without its quotes

    fields = {"model": model.name, "acknowledgements": _ACKNOWLEDGEMENTS, "result": ""}
    ending = '"}'
    answer.write(json.dumps(fields).removesuffix(ending))
    await worker.annotate(
        numbered(sentences), annotate, lambda part: add_to_result(writer.write(part))
    )
    add_to_result(writer.finish())
    answer.write(ending)
    return answer.as_response("application/json")


def _columns_to_keep(parameters: Mapping[str, str], steps: Sequence[str]) -> frozenset[str]:
    try:
        keep = kept_columns(parameters.get("keep"))
    except InputError as error:
        raise InputError(error.cause, "keep") from None
    if keep and ("tokenizer" in parameters or parameters.get("input", "conllu") != "conllu"):
        raise InputError("needs CoNLL-U as data", "keep")
    return keep if steps else frozenset()


def _checked(sentences: Iterable[Sentence], keep: frozenset[str]) -> Iterator[Sentence]:
    for sentence in sentences:
        check_kept(sentence, keep, "data")
        yield sentence


def _without_last_space(sentences: Iterable[Sentence], text: str) -> Iterator[Sentence]:
    """In CoNLL-U a text ends in a space, so that another can follow. Plain text gains none."""
    for sentence in sentences:
        if sentence.end == len(text):
            multiwords = {token.last: token for token in sentence.multiword_tokens}
            row = multiwords.get(len(sentence.words), sentence.words[-1])
            row.misc = "SpaceAfter=No" if row.misc == "_" else f"SpaceAfter=No|{row.misc}"
        yield sentence


def _annotate_in_place(parser: Parser, sentences: Part) -> Part:
    """For new sentences that get every column, which is faster without a copy."""
    return list(parser.annotate(sentences))


def _annotate(parser: Parser, steps: Sequence[str], keep: frozenset[str], sentences: Part) -> Part:
    """Columns that neither `tagger` nor `parser` is asked for stay as they came."""
    if not steps:
        return sentences
    columns = [column for step in steps for column in _COLUMNS[step]]
    for sentence, parsed in zip(sentences, parser.reannotate(sentences, keep=keep), strict=True):
        for word, predicted in zip(sentence.words, parsed.words, strict=True):
            for column in columns:
                setattr(word, column, getattr(predicted, column))
            if "tagger" in steps:
                for task in parser.key_tasks:
                    word.misc = misc_without(word.misc, [task.key])
                    if value := misc_value(predicted.misc, task.key):
                        word.misc = misc_with(word.misc, task.key, value)
            if "parser" in steps:
                word.misc, word.confidence = (
                    misc_without_confidence(word.misc),
                    predicted.confidence,
                )
        if "parser" in steps:
            sentence.empty_nodes = parsed.empty_nodes
            sentence.comments = comments_without_confidence(sentence.comments)
    return sentences
