"""Rough costs, known before the work: to show the user, and to keep time for the last steps."""

import time
from dataclasses import dataclass
from functools import cache

import torch

from distill.base.clock import Clock, format_duration
from distill.base.progress import say
from distill.formats.folders import EncoderShape
from distill.model.devices import PIECES_A_WORD, describe_device, mixed_precision, training_batch
from distill.model.sizes import Dimensions

_HEAD_WEIGHTS = 1e6
_TRACE_COPIES = 3  # of a layer's states: its input, its middle, and the words' share of them
_PRODUCT_SHARE = 0.75  # of a pass's time goes to matrix products
_PROCESS_BYTES = 2**30  # Python, torch and a treebank
_LABEL_BYTES = 370  # a word
_INT8_FROM_SECONDS = 45
_INT8_GAIN = 2
_INT8_COPIES = 2  # of the layers' weights, at the peak of quantizing them
# The host must build each batch, and start each of a step's kernels. That is most of a small
# model's time, and on a GPU most of any. These seconds are rough figures for one server core.
_HOST_SECONDS_A_STEP, _HOST_SECONDS_A_LAYER = 0.012, 0.003  # the latter also in each step
_HOST_SECONDS_A_TRAINED_WORD = 5.5e-6
_HOST_SECONDS_A_LABELLED_WORD = 40e-6  # to segment it, and to save its labels
_HOST_SECONDS_A_SCORED_WORD = 50e-6  # to fetch and decode its scores


@dataclass(frozen=True)
class Cost:
    seconds: float
    memory: float
    disk: float
    device: torch.device

    def then(self, other: "Cost") -> "Cost":
        memory = max(self.memory, other.memory)
        return Cost(self.seconds + other.seconds, memory, self.disk + other.disk, self.device)

    def announce(self, stage: str, clock: Clock) -> None:
        seconds = clock.left if clock.is_limited else self.seconds
        say(
            f"{stage}: expect about {format_duration(seconds)} on {describe_device(self.device)}, "
            f"{self.memory / 2**30:.1f} GiB of memory and {self.disk / 2**30:.1f} GiB of disk"
        )


def forward_seconds(shape: EncoderShape, device: torch.device, n_words: float) -> float:
    """In fp32, as scoring runs on a CPU."""
    seconds_a_word = _operations_a_word(shape) / _speed(device, mixed=False)
    if device.type != "cpu":
        seconds_a_word += _HOST_SECONDS_A_SCORED_WORD
    return n_words * seconds_a_word


def training_cost(
    shape: EncoderShape, device: torch.device, n_words: float, *, batch_pieces: int, rank: int = 0
) -> Cost:
    """`batch_pieces` are the recipe's, and `rank` is that of a teacher's low-rank updates."""
    updates = rank * (8 * shape.hidden + 2 * shape.inner)  # of one layer
    trained = 4 * (shape.groups * (updates or Dimensions.of(shape).layer_weights) + _HEAD_WEIGHTS)
    seconds = n_words * _training_seconds_a_word(shape, device)
    if rank:
        seconds *= 2 / 3  # a frozen matrix needs no gradient
    n_steps = n_words * PIECES_A_WORD / training_batch(batch_pieces, device, n_words=n_words)
    host = n_steps * _host_seconds_a_step(shape) + n_words * _HOST_SECONDS_A_TRAINED_WORD
    if device.type == "cpu":
        seconds += host
    else:  # the host and the device work side by side, so the slower decides
        seconds = max(seconds, host)
    # Gradients and Adam's two moments; the latter are saved too, twice while being replaced.
    memory = _PROCESS_BYTES + _model_bytes(shape) + 4 * trained
    return Cost(seconds, memory, 6 * trained, device)


def trainable_words(
    shape: EncoderShape, device: torch.device, *, seconds: float, n_steps: int
) -> float:
    """The most words that a GPU trains on in this time, if they are spread over `n_steps`."""
    by_host = (seconds - n_steps * _host_seconds_a_step(shape)) / _HOST_SECONDS_A_TRAINED_WORD
    return max(0, min(by_host, seconds / _training_seconds_a_word(shape, device)))


def inheritance_cost(teacher: EncoderShape, device: torch.device, n_words: float) -> Cost:
    """The teacher and its trace, which for a small student take more memory than the training."""
    trace = 4 * _TRACE_COPIES * PIECES_A_WORD * n_words * teacher.layers * teacher.hidden
    seconds = forward_seconds(teacher, device, n_words)
    return Cost(seconds, _PROCESS_BYTES + _model_bytes(teacher) + trace, 0, device)


def repays_int8(shape: EncoderShape, device: torch.device, n_words: float, seconds: float) -> bool:
    """Whether there is enough to label, and enough time, to be worth quantizing the teacher."""
    in_floats = n_words * _operations_a_word(shape) / _speed(device, mixed=True)
    return device.type == "cpu" and min(in_floats, seconds) > _INT8_FROM_SECONDS


def labelling_cost(
    shape: EncoderShape, device: torch.device, n_words: float, seconds: float
) -> Cost:
    in_int8 = repays_int8(shape, device, n_words, seconds)
    gain = _INT8_GAIN if in_int8 else 1
    seconds_a_word = _operations_a_word(shape) / _speed(device, mixed=True) / gain
    if device.type != "cpu":
        seconds_a_word += _HOST_SECONDS_A_LABELLED_WORD
    n_words = min(n_words, max(0, seconds) / seconds_a_word)
    weights = shape.groups * Dimensions.of(shape).layer_weights
    quantizing = _INT8_COPIES * 4 * weights if in_int8 else 0
    memory = _PROCESS_BYTES + _model_bytes(shape) + quantizing
    return Cost(n_words * seconds_a_word, memory, n_words * _LABEL_BYTES, device)


def _training_seconds_a_word(shape: EncoderShape, device: torch.device) -> float:
    return 3 * _operations_a_word(shape) / _speed(device, mixed=True)


def _host_seconds_a_step(shape: EncoderShape) -> float:
    return _HOST_SECONDS_A_STEP + shape.layers * _HOST_SECONDS_A_LAYER


def _model_bytes(shape: EncoderShape) -> int:
    return 4 * Dimensions.of(shape).total_weights


def _operations_a_word(shape: EncoderShape) -> float:
    positions = shape.layers + (PIECES_A_WORD - 1) * shape.piece_layers
    return 2 * (positions * Dimensions.of(shape).layer_weights + _HEAD_WEIGHTS)


@cache
def _speed(device: torch.device, *, mixed: bool) -> float:
    """Operations a second, from the best of a few matrix products."""
    size = 768 if device.type == "cpu" else 2048
    matrix = torch.ones(size, size, device=device)
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.4:  # a core takes a moment to reach its speed
        start = time.perf_counter()
        with mixed_precision(device) if mixed else torch.no_grad():
            float((matrix @ matrix)[0, 0])  # reading the result waits for a GPU
        times.append(time.perf_counter() - start)
    return _PRODUCT_SHARE * 2 * size**3 / min(times)
