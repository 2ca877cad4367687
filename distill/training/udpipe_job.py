"""The process that trains UDPipe's tokenizer: `python -m ... JOB_FILE MODEL_FILE`."""

import json
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ufal import udpipe

# An epoch is always 10,000 segments, so only the segment's length can make it shorter.
_SEGMENTS_PER_EPOCH = 10_000
_SHORTEST_SEGMENT, _GOOD_SEGMENT, _LONGEST_SEGMENT = 10, 25, 50
_COST = {16: 1.0, 24: 2.2, 64: 10.5}  # of a character, by the network's dimension
_WORK_FOR_WIDE = 250  # a wide network that has barely trained is far worse than a narrow one
_MAX_PASSES = 40  # more passes over the treebank only learn it by heart
_TOY_CHARACTERS = 5000


@dataclass(frozen=True)
class Job:
    train: str  # CoNLL-U with surface tokens only
    dev: str
    n_characters: int  # in the distinct training sentences
    allow_spaces: bool  # inside a token
    spaces_mark_words: bool  # not in Chinese, Japanese, Thai or Vietnamese
    rules_fit: bool  # tokens are runs of letters and digits, or single marks
    epochs: int
    seconds: float | None


@dataclass(frozen=True)
class Plan:
    dimension: int
    segment_size: int
    epochs: int


_SMALLEST = Plan(16, _SHORTEST_SEGMENT, 1)


def plan(job: Job, allowance: float = float("inf")) -> Plan:
    """The best training that costs at most `allowance` times the smallest one."""
    if job.n_characters < _TOY_CHARACTERS:
        return _SMALLEST
    # Work is counted as epochs times segment size.
    useful = min(
        max(job.epochs, 1) * _LONGEST_SEGMENT, _MAX_PASSES * job.n_characters / _SEGMENTS_PER_EPOCH
    )
    affordable = {width: allowance * _SHORTEST_SEGMENT / cost for width, cost in _COST.items()}
    if not job.spaces_mark_words and min(useful, affordable[64]) >= _WORK_FOR_WIDE:
        dimension = 64
    else:
        dimension = 24 if affordable[24] >= _GOOD_SEGMENT else 16
    work = min(useful, affordable[dimension])
    # Rather more short epochs than few long ones: the learning rate falls only between epochs.
    epochs = max(1, min(job.epochs, int(work / _GOOD_SEGMENT)))
    segment_size = max(_SHORTEST_SEGMENT, min(_LONGEST_SEGMENT, int(work / epochs)))
    return Plan(dimension, segment_size, epochs)


def run(job: Job) -> bytes:
    started = time.monotonic()
    # UDPipe wants at least one segment of text.
    train = _read(job.train * (1 + _LONGEST_SEGMENT // job.n_characters))
    if job.n_characters < _TOY_CHARACTERS and job.rules_fit:
        # With so little to learn from, UDPipe's fixed rules do better on new text.
        return _train(train, udpipe.Sentences(), "model=generic")
    dev = _read(job.dev)
    chosen = plan(job)
    if job.seconds is not None and chosen != _SMALLEST:
        # Training cannot be stopped early, so time the smallest one on this machine first.
        before = time.monotonic()
        sample = _read("\n\n".join(job.train.split("\n\n", 500)[:500]) + "\n\n")
        _train(sample, udpipe.Sentences(), _options(job, _SMALLEST))
        now = time.monotonic()
        chosen = plan(job, (started + job.seconds - now) / (now - before))
    return _train(train, dev if chosen.epochs > 1 else udpipe.Sentences(), _options(job, chosen))


def _options(job: Job, chosen: Plan) -> str:
    options = {
        "dimension": chosen.dimension,
        "segment_size": chosen.segment_size,
        "epochs": chosen.epochs,
        "allow_spaces": int(job.allow_spaces),
        "batch_size": 25,
        "learning_rate": 0.01,
        "learning_rate_final": 0.002 if chosen.epochs > 1 else 0,
        "initialization_range": 0.2 if chosen.dimension == 64 else 0.5,
        "dropout": 0.1 if chosen.epochs > 10 else 0,
    }
    return ";".join(f"{name}={value}" for name, value in options.items())


def _read(conllu: str) -> udpipe.Sentences:
    reader = udpipe.InputFormat.newConlluInputFormat()
    reader.setText(conllu)
    sentences, sentence, error = udpipe.Sentences(), udpipe.Sentence(), udpipe.ProcessingError()
    while reader.nextSentence(sentence, error):
        sentences.append(sentence)  # copies it
    if error.occurred():
        sys.exit(error.message)
    return sentences


def _train(train: udpipe.Sentences, dev: udpipe.Sentences, options: str) -> bytes:
    error = udpipe.ProcessingError()
    model = udpipe.Trainer.train("morphodita_parsito", train, dev, options, "none", "none", error)
    if error.occurred():
        sys.exit(error.message)
    return model


if __name__ == "__main__":
    if sys.platform != "win32":
        # If the parent is killed, the next epoch's log line meets a closed pipe and ends this too.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    job_file, model_file = map(Path, sys.argv[1:])
    model_file.write_bytes(run(Job(**json.loads(job_file.read_bytes()))))
