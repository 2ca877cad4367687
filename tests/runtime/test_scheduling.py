import threading

import pytest

import distill
from distill.runtime.onnx_backend import OnnxBackend

SENTENCES = [["I", "saw", str(number), *["big"] * (number % 7), "cats"] for number in range(200)]


def conllu(parser):
    return [sentence.to_conllu() for sentence in parser.parse_tokens(SENTENCES)]


@pytest.fixture
def calls(monkeypatch):
    """The thread that scored each sentence."""
    threads, score = [], OnnxBackend.score

    def watched(backend, batch):
        threads.extend([threading.current_thread()] * len(batch.word_counts))
        return score(backend, batch)

    monkeypatch.setattr(OnnxBackend, "score", watched)
    return threads


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_score_each_batch_once_and_then_end(tiny_run, calls, threads):
    expected = conllu(distill.load(tiny_run, threads=1, batch_pieces=64))
    assert set(calls) == {threading.current_thread()}
    assert conllu(distill.load(tiny_run, threads=threads, batch_pieces=64)) == expected
    assert len(calls) == 2 * len(SENTENCES)
    assert len(set(calls)) <= threads
    assert {thread for thread in calls if thread.is_alive()} == {threading.current_thread()}


def test_a_worker_scores_while_the_caller_is_busy(tiny_run, monkeypatch):
    caller, score, worked = threading.current_thread(), OnnxBackend.score, threading.Event()

    def waiting(backend, batch):
        if threading.current_thread() is not caller:
            worked.set()
        assert worked.wait(30)
        return score(backend, batch)

    monkeypatch.setattr(OnnxBackend, "score", waiting)
    assert len(conllu(distill.load(tiny_run, threads=2, batch_pieces=64))) == len(SENTENCES)


def test_the_caller_takes_over_from_a_stalled_worker(tiny_run, monkeypatch):
    expected = conllu(distill.load(tiny_run, threads=1, batch_pieces=64))
    caller, score, helped = threading.current_thread(), OnnxBackend.score, threading.Event()

    def stalling(backend, batch):
        if threading.current_thread() is caller:
            helped.set()
        assert helped.wait(30)
        return score(backend, batch)

    monkeypatch.setattr(OnnxBackend, "score", stalling)
    assert conllu(distill.load(tiny_run, threads=2, batch_pieces=64)) == expected


@pytest.mark.parametrize("threads", [1, 3])
def test_a_fault_in_the_network_reaches_the_caller(tiny_run, monkeypatch, threads):
    def failing(backend, batch):
        raise MemoryError

    monkeypatch.setattr(OnnxBackend, "score", failing)
    with pytest.raises(MemoryError):
        conllu(distill.load(tiny_run, threads=threads, batch_pieces=64))


def test_one_sentence_starts_no_thread(tiny_run, monkeypatch):
    parser = distill.load(tiny_run, threads=2)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert len(list(parser.parse_tokens(SENTENCES[:1]))) == 1
