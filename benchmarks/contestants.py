"""What `speed.py` times. Each lives in a process of its own, which is pinned to its cores."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from statistics import median
from typing import Any, Literal

Forms = list[list[str]]
Kind = Literal["ours", "spacy", "encoder"]

# spaCy imports torch if it is there, which a user of its small models need not have.
LOAD_SPACY = "import sys; sys.modules['torch'] = None; import spacy; nlp = spacy.load(sys.argv[1], exclude=['ner'])"  # noqa: E501
_SPACY_BATCH = 256  # sentences; its own default


@dataclass(frozen=True)
class Contestant:
    kind: Kind
    model: str
    cores: int
    from_text: bool = False
    device: str = "cpu"


def pinned_process(n_cores: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), _pin, (n_cores,))


def _pin(n_cores: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:n_cores])


def speeds_by_round(
    everyone: Iterable[Contestant], warm_up: Forms, sentences: Forms, rounds: int
) -> dict[Contestant, list[int]]:
    """Words a second from ready tokens. They take turns, once a round."""
    speeds: dict[Contestant, list[int]] = {who: [] for who in everyone}
    n_words = sum(map(len, sentences))
    with ExitStack() as stack:
        processes = {who: stack.enter_context(pinned_process(who.cores)) for who in speeds}
        for _ in range(rounds):
            for who, process in processes.items():
                seconds = process.submit(seconds_for, who, warm_up, sentences, []).result()
                speeds[who].append(round(n_words / seconds))
    return speeds


def seconds_for(who: Contestant, warm_up: Forms, sentences: Forms, texts: list[str]) -> float:
    """One round. Parsers are loaded anew, so that none finds these words in a cache."""
    if who.kind == "encoder":
        return encoder_seconds(who.model, warm_up, sentences, who.device)
    from_tokens, from_text = _load(who)
    list(from_tokens(warm_up))
    gc.collect()
    start = time.perf_counter()
    for _ in from_text(texts) if who.from_text else from_tokens(sentences):
        pass
    return time.perf_counter() - start


def latency(who: Contestant, warm_up: Forms, texts: list[str]) -> float:
    """The median seconds for a call with one sentence of text."""
    from_tokens, from_text = _load(who)
    list(from_tokens(warm_up))
    times = []
    for text in texts:
        start = time.perf_counter()
        list(from_text([text]))
        times.append(time.perf_counter() - start)
    return median(times)


def _load(who: Contestant) -> tuple[Callable[[Any], Iterable[Any]], Callable[[Any], Iterable[Any]]]:
    """Functions that parse lists of words, and texts."""
    if who.kind == "ours":
        import distill
        from distill.model.memory import keep_freed_memory

        parser = distill.load(who.model, threads=who.cores, device=who.device)
        if parser.backend_name == "torch":
            keep_freed_memory()  # torch is faster so, and a rival should be at its best
        return parser.parse_tokens, parser.parse_many

    sys.modules["torch"] = None
    import spacy

    nlp = spacy.load(who.model, exclude=["ner"])

    def from_tokens(sentences: Forms) -> Iterable[Any]:
        docs = (spacy.tokens.Doc(nlp.vocab, words=forms) for forms in sentences)
        return nlp.pipe(docs, batch_size=_SPACY_BATCH)

    return from_tokens, lambda texts: nlp.pipe(texts, batch_size=_SPACY_BATCH // 4)


def encoder_seconds(name: str, warm_up: Forms, sentences: Forms, device: str = "cpu") -> float:
    """The forward passes alone: tokenizing, sorting and padding are free."""
    import torch
    from plain_transformers import sorted_batches

    from distill.model.devices import suitable_batch
    from distill.model.memory import keep_freed_memory

    keep_freed_memory()
    tokenizer, encoder = _load_encoder(name)
    encoder.to(device)
    with torch.inference_mode():
        for forms in (warm_up, sentences):
            planned = sorted_batches(tokenizer, forms, suitable_batch(encoder.device))
            batches = [batch.to(device) for _, batch in planned]
            start = time.perf_counter()
            for batch in batches:
                float(encoder(**batch).last_hidden_state[0, 0, 0])  # reading waits for a GPU
    return time.perf_counter() - start


@cache
def _load_encoder(name: str) -> tuple[Any, Any]:
    from plain_transformers import load_encoder

    return load_encoder(name)
