"""The parsers that `speed.py` times. Each runs in its own process, pinned to its cores."""

import gc
import json
import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

Forms = list[list[str]]
Kind = Literal["ours", "spacy", "encoder"]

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
