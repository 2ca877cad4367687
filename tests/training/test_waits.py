"""A step never waits for its device. Without a GPU, the operators that would wait are counted."""

from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import distill
from distill.data.stored_splits import read_split
from distill.model.checkpoint import Checkpoint
from distill.model.transfers import PackedArrays, to_host
from distill.teaching.label_cache import LabelCache
from distill.teaching.labeller import Labeller
from distill.training import loop
from distill.training.loss import LayerLoss, Objective
from tests import tiny

WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "is_nonzero", "_unique2"}
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}


class Operators(TorchDispatchMode):
    """Sees the backward pass and the optimizer too. The meta device stands in for a GPU."""

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        name, result = operator.overloadpacket.__name__, operator(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves((args, kwargs, result)) if torch.is_tensor(leaf)]
        has_mask = any(tensor.dtype == torch.bool for tensor in tensors)
        if name in WAITING or (name in INDEXING and has_mask):
            self.counts[name] += 1
        if len({tensor.device for tensor in tensors if tensor.ndim}) > 1:
            self.counts["transfer"] += 1
        return result


class Readings(TorchFunctionMode):
    """On a CPU these reach no operator."""

    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function in (torch.Tensor.tolist, torch.Tensor.cpu):
            self.counts[function.__name__] += 1
        return function(*args, **(kwargs or {}))


@contextmanager
def counted_waits():
    counts = Counter()
    with Operators(counts), Readings(counts):
        yield counts


def test_each_kind_of_wait_is_counted():
    values = torch.ones(3)
    with counted_waits() as waits:
        values[values > 0], values.nonzero(), bool(values[0]), values.tolist(), values.to("meta")
    assert set(waits) == {"index", "nonzero", "_local_scalar_dense", "tolist", "transfer"}


@pytest.mark.slow
@pytest.mark.parametrize("mix_layers", [True, False])
@pytest.mark.parametrize("stage", ["teacher", "student"])
def test_nothing_waits_from_one_step_to_the_next(
    tiny_run, encoders, tmp_path, monkeypatch, stage, mix_layers
):
    """Steps 2 to 5, with all that the loop does between them."""
    steps, take_step, counting, waits = [], loop.take_step, counted_waits(), []

    def watched(prepared, *rest):
        if isinstance(prepared.objective, Objective):  # the segmenter trains on the CPU
            steps.append(None)
        if len(steps) == 2:
            waits.append(counting.__enter__())
        if len(steps) == 6:
            counting.__exit__(None, None, None)
            raise KeyboardInterrupt
        return take_step(prepared, *rest)

    monkeypatch.setattr(loop, "take_step", watched)
    monkeypatch.setattr(loop, "_SECONDS_TO_FIRST_DEV_SCORE", 1e6)
    monkeypatch.setattr(loop, "_SECONDS_TO_FIRST_SAVE", 1e6)
    if stage == "teacher":
        given = {"encoder": encoders["xlm-roberta"]}
        settings = tiny.TEACHER | {"segmenter_epochs": 1, "initial_freeze": 0}
    else:
        given, settings = {"teacher": tiny_run, "labels": tiny_run / "labels"}, tiny.STUDENT
    given |= {"settings": settings | {"mix_layers": mix_layers}, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        getattr(distill, stage)(treebank=tiny.TREEBANK, out=tmp_path, **given)
    assert waits == [{}]


@pytest.mark.parametrize("stage", ["teacher", "student"])
def test_a_batch_reaches_the_device_in_one_transfer(tiny_run, stage):
    model, teacher = (Checkpoint.load(tiny_run / name) for name in (stage, "teacher"))
    cache = LabelCache.open(tiny_run / "labels", teacher.config.identity)
    examples = cache.examples(cache.shards("treebank")[:1])[:4]
    layer_loss = LayerLoss(model.config.encoder.hidden, examples[0].states.shape[-1], weight=1)
    objective = Objective(
        model.network, model.batcher, smoothing=0.1, piece_dropout=0.1, layer_loss=layer_loss
    ).to("meta")
    with counted_waits() as waits:
        objective(objective.collate(examples)).backward()
    assert waits == {"transfer": 1}
    trained = (weight for weight in objective.parameters() if weight.requires_grad)
    assert all(weight.grad is not None for weight in trained)


def test_labelling_waits_once_for_all_its_batches(tiny_run):
    teacher = Checkpoint.load(tiny_run / "teacher")
    sentences = [sentence.forms for sentence in read_split(teacher.folder, "train")[:120]]
    labeller = Labeller(teacher)
    with counted_waits() as waits:
        labeller.label(sentences)
    assert len(list(teacher.batches(sentences))) > 1 and waits == {"cpu": 1}


def test_arrays_come_back_as_they_were_sent():
    arrays = {
        "odd bytes": np.arange(3, dtype=np.float16),
        "strided": np.arange(24).reshape(4, 6)[:, ::2].T,
        "empty": np.zeros((0, 6), np.int64),
        "floats": np.linspace(0, 1, 10, dtype=np.float32).reshape(5, 2),
    }
    sent = PackedArrays(arrays, torch.device("cpu")).send()
    for received, array in zip(to_host(list(sent.values())), arrays.values(), strict=True):
        np.testing.assert_array_equal(received, array, strict=True)


def test_attention_never_goes_to_cudnn(tiny_run, monkeypatch):
    allowed, attend = [], torch.nn.functional.scaled_dot_product_attention

    def recording(*inputs):
        allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*inputs)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recording)
    Labeller(Checkpoint.load(tiny_run / "teacher")).label([["We", "sat"]])
    assert set(allowed) == {False} and torch.backends.cuda.cudnn_sdp_enabled()
