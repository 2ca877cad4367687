import json

import numpy as np
import pytest
import torch

import distill
from distill.formats.folders import read_config
from distill.model import devices
from distill.model.devices import has_fast_bf16
from distill.model.products import Linear
from distill.training import loop
from distill.training.loss import Objective
from tests import tiny
from tests.launching import launch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}


@pytest.fixture(params=TYPES)
def half_type(request, monkeypatch):
    """A GPU with bf16 also stands in for one without."""
    if request.param == "bf16":
        monkeypatch.setattr(
            devices, "has_fast_bf16", lambda device: device.type == "cuda" and has_fast_bf16(device)
        )
    if devices.fast_precision(torch.device("cuda")) != request.param:
        pytest.skip(f"needs a GPU with fast {request.param}")
    return TYPES[request.param]


@pytest.fixture
def products(monkeypatch):
    """The device and type of every matrix product."""
    seen, forward = set(), Linear.forward

    def recording(self, inputs):
        result = forward(self, inputs)
        seen.add((result.device.type, result.dtype, result.requires_grad))
        return result

    monkeypatch.setattr(Linear, "forward", recording)
    return seen


def same_heads(parser, other, sentences):
    first, second = (
        [word.head for sentence in each.reannotate(sentences) for word in sentence.words]
        for each in (parser, other)
    )
    return np.mean(np.equal(first, second))


@pytest.mark.slow
def test_a_run_trains_in_half_precision(tiny_run, run_settings, half_type, products, tmp_path):
    inputs = {"treebank": tiny.TREEBANK, "corpus": [tiny.TEXT], "settings": run_settings}
    out = distill.run(**inputs, out=tmp_path / "run", device="cuda")
    assert {kind[:2] for kind in products if kind[2]} == {("cuda", half_type)}
    in_half, in_fp32 = (read_config(run / "parser").scores["LAS"] for run in (out, tiny_run))
    assert in_half > in_fp32 - 10


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["teacher", "student"])
def test_a_step_never_waits_and_uses_fused_attention(
    tiny_run, encoders, half_type, tmp_path, monkeypatch, stage
):
    steps, take_step, operators = [], loop.take_step, set()

    def watched(prepared, *rest):
        if isinstance(prepared.objective, Objective):  # the segmenter trains on the CPU
            steps.append(None)
        if len(steps) == 3:
            with torch.profiler.profile() as profiler:
                result = take_step(prepared, *rest)
            operators.update(event.key for event in profiler.key_averages())
            torch.cuda.set_sync_debug_mode("error")
            return result
        if len(steps) == 8:
            torch.cuda.set_sync_debug_mode("default")
            raise KeyboardInterrupt
        return take_step(prepared, *rest)

    monkeypatch.setattr(loop, "take_step", watched)
    monkeypatch.setattr(loop, "_SECONDS_TO_FIRST_DEV_SCORE", 1e6)
    monkeypatch.setattr(loop, "_SECONDS_TO_FIRST_SAVE", 1e6)
    if stage == "teacher":
        given = {
            "encoder": encoders["xlm-roberta"],
            "settings": tiny.TEACHER | {"initial_freeze": 0},
        }
    else:
        given = {"teacher": tiny_run, "labels": tiny_run / "labels", "settings": tiny.STUDENT}
    try:
        with pytest.raises(KeyboardInterrupt):
            getattr(distill, stage)(treebank=tiny.TREEBANK, out=tmp_path, device="cuda", **given)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert "aten::_scaled_dot_product_efficient_attention" in operators
    assert not any("cudnn_attention" in name for name in operators)


def test_a_checkpoint_parses_as_on_the_cpu(tiny_run, dev_sentences, products):
    parsers = [distill.load(tiny_run / "student", device=name) for name in ("cuda", "cpu")]
    products.clear()
    list(parsers[0].reannotate(dev_sentences))
    assert products == {("cuda", torch.float16, False)}  # for a student, the more precise type
    assert same_heads(*parsers, dev_sentences) > 0.95


@pytest.mark.slow
def test_launched_stages_talk_through_nccl(encoders, tmp_path):
    n_gpus = min(2, torch.cuda.device_count())
    launch("torchrun", n_gpus, "tests.pipeline.launched", encoders["xlm-roberta"], tmp_path, "cuda")
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(n_gpus)]
    assert "cuda:nccl" in ranks[0]["backend"]
    assert ranks[0]["gradients"] == [(n_gpus + 1) / 2, 8 / n_gpus, None]
    assert len({rank["live"]["weights"] for rank in ranks}) == 1
    assert read_config(tmp_path / "teacher").scores["UPOS"] > 35
