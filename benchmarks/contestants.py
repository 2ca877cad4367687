"""The parsers that are timed side by side. Each runs in its own process, pinned to its cores."""

import gc
import json
import os
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from operator import truediv
from pathlib import Path
from statistics import median
from typing import Any, Literal
from unittest.mock import patch

Forms = list[list[str]]
Kind = Literal["ours", "spacy", "encoder"]

_WARM_UP_PARAGRAPHS = 6  # these are not timed
_SPACY_BATCH = 256  # sentences; its own default
_SPACY_PARAGRAPHS = 32  # in a batch; no other number from 4 to 256 was faster
_INT8_PRODUCTS = "MatMulIntegerToFloat", "QGemm"


@dataclass(frozen=True)
class Contestant:
    kind: Kind
    model: str
    cores: int
    given: Literal["tokens", "text"] = "tokens"


@dataclass(frozen=True)
class Work:
    warm_up: Forms
    sentences: Forms
    text: str  # the same sentences, with blank lines between paragraphs

    @property
    def n_words(self) -> int:
        return sum(map(len, self.sentences))


def work_of(parser: str, corpus: Path, n_words: int) -> Work:
    """The start of a corpus. The parser's segmenter gives the tokens, and counts the words."""
    from measuring import corpus_paragraphs

    import distill

    paragraphs = corpus_paragraphs(corpus, n_words)
    warm_up, text = map(
        "\n\n".join, (paragraphs[:_WARM_UP_PARAGRAPHS], paragraphs[_WARM_UP_PARAGRAPHS:])
    )
    segment = distill.load(parser).segmenter.segment
    return Work([one.forms for one in segment(warm_up)], [one.forms for one in segment(text)], text)


def speeds_in_turns(
    entries: Mapping[str, tuple[Contestant, Work]], n_rounds: int
) -> dict[str, list[int]]:
    """Words a second in each round. They take turns, since a machine's speed drifts."""
    speeds: dict[str, list[int]] = defaultdict(list)
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(pinned_process(who.cores))
            for name, (who, _) in entries.items()
        }
        for _ in range(n_rounds):
            for name, (who, work) in entries.items():
                seconds = processes[name].submit(seconds_for, who, work).result()
                speeds[name].append(round(work.n_words / seconds))
    return speeds


def ratio(first: Sequence[float], second: Sequence[float]) -> dict[str, float]:
    by_round = [round(value, 2) for value in map(truediv, first, second)]
    return {"median": round(median(by_round), 2), "lowest": min(by_round), "highest": max(by_round)}


def pinned_process(n_cores: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), _pin, (n_cores,))


def _pin(n_cores: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])


def seconds_for(who: Contestant, work: Work) -> float:
    """Time one pass. Parsers are loaded anew, so that none finds these words in a cache."""
    if who.kind == "encoder":
        return encoder_seconds(who.model, work.warm_up, work.sentences)
    parse = _warmed_up(who, work)
    start = time.perf_counter()
    parse(work)
    return time.perf_counter() - start


def int8_share(who: Contestant, work: Work) -> float:
    """The share of a pass that int8 products take, by ONNX Runtime's own profile."""
    from distill.runtime import onnx_backend

    _warmed_up(who, work)  # so that no module is first imported under the patch
    with tempfile.TemporaryDirectory() as folder:
        options = onnx_backend.session_options()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        with patch.object(onnx_backend, "session_options", lambda: options):
            parse = _load(who)
        start = time.perf_counter()
        parse(work)
        seconds = time.perf_counter() - start
        del parse
        gc.collect()  # a session writes its profile when it ends
        [profile] = Path(folder).iterdir()
        events = json.loads(profile.read_text())
    products = (event for event in events if event["args"].get("op_name") in _INT8_PRODUCTS)
    return sum(event["dur"] for event in products) / 1e6 / seconds


def _warmed_up(who: Contestant, work: Work) -> Callable[[Work], None]:
    parse = _load(who)
    parse(Work(work.warm_up, work.warm_up, "\n\n".join(map(" ".join, work.warm_up))))
    gc.collect()
    return parse


def _load(who: Contestant) -> Callable[[Work], None]:
    return _load_ours(who) if who.kind == "ours" else _load_spacy(who)


def _load_ours(who: Contestant) -> Callable[[Work], None]:
    import distill

    parser = distill.load(who.model, threads=who.cores)

    def parse(work: Work) -> None:
        if who.given == "tokens":
            deque(parser.parse_tokens(work.sentences), maxlen=0)
            return
        for sentence in parser.annotate(parser.segmenter.segment(work.text)):  # as the command does
            sentence.to_conllu()

    return parse


def _load_spacy(who: Contestant) -> Callable[[Work], None]:
    """spaCy gets text a paragraph at a time, as its makers advise, and writes no output."""
    sys.modules["torch"] = None  # spaCy would import it, though a small pipeline needs none
    import spacy

    nlp = spacy.load(who.model, exclude=["ner"])

    def parse(work: Work) -> None:
        if who.given == "tokens":
            docs = (spacy.tokens.Doc(nlp.vocab, words=forms) for forms in work.sentences)
            deque(nlp.pipe(docs, batch_size=_SPACY_BATCH), maxlen=0)
        else:
            deque(nlp.pipe(work.text.split("\n\n"), batch_size=_SPACY_PARAGRAPHS), maxlen=0)

    return parse


def encoder_seconds(name: str, warm_up: Forms, sentences: Forms) -> float:
    """Time the forward passes alone, without tokenizing, sorting and padding."""
    import torch
    from plain_transformers import sorted_batches

    from distill.model.devices import inference_batch, keep_freed_memory

    keep_freed_memory()
    tokenizer, encoder = _load_encoder(name)
    with torch.inference_mode():
        for forms in (warm_up, sentences):
            planned = sorted_batches(tokenizer, forms, inference_batch(encoder.device))
            batches = [batch for _, batch in planned]
            start = time.perf_counter()
            for batch in batches:
                encoder(**batch)
    return time.perf_counter() - start


@cache
def _load_encoder(name: str) -> tuple[Any, Any]:
    from plain_transformers import load_encoder

    return load_encoder(name)
