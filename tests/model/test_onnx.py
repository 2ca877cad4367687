import numpy as np
import onnx
import pytest
import torch

from distill.model.checkpoint import Checkpoint
from distill.model.network import Network
from distill.model.onnx_export import to_onnx
from distill.model.torch_backend import TorchBackend
from distill.parsing.onnx_backend import OnnxBackend


@pytest.fixture(scope="module")
def student(tiny_run):
    return Checkpoint.load(tiny_run / "student")


def batches(model, sentences):
    """Padded batches, one of them with a sentence of several windows."""
    forms = [sentence.forms for sentence in sentences]
    long = [form for words in forms[:12] for form in words]
    return [
        model.batcher.batch(list(map(model.splitter.split, some)))
        for some in (forms, [long, ["a"]])
    ]


def assert_same_scores(network, precision, samples, tolerance):
    backend = OnnxBackend(to_onnx(network, precision, samples), threads=1)
    for batch in samples:
        expected, found = TorchBackend(network).score(batch), backend.score(batch)
        assert found.keys() == expected.keys()
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.2)])
@pytest.mark.parametrize("kind", ["teacher", "student"])
def test_float_graphs_equal_torch(tiny_run, dev_sentences, kind, precision, tolerance):
    model = Checkpoint.load(tiny_run / kind)
    assert_same_scores(model.network, precision, batches(model, dev_sentences), tolerance)


@pytest.mark.parametrize(
    "change",
    [{"activation": "relu"}, {"piece_layers": 4}, {"piece_layers": 2, "groups": 1}, {"heads": 1}],
)
def test_other_student_shapes_equal_torch(student, dev_sentences, change):
    shape = student.config.encoder.model_copy(update=change)
    torch.manual_seed(0)
    network = Network(student.config.model_copy(update={"encoder": shape})).eval()
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    assert_same_scores(network, "fp32", batches(student, dev_sentences), 1e-3)


def test_a_sentences_scores_do_not_depend_on_its_batch(student, dev_sentences):
    together = batches(student, dev_sentences)[0]
    alone = student.batcher.batch([student.splitter.split(dev_sentences[0].forms)])
    size = len(dev_sentences[0].words) + 1
    backend = TorchBackend(student.network)
    padded = backend.score(together)["arcs"][:1, :size, :size]
    np.testing.assert_allclose(padded, backend.score(alone)["arcs"], atol=1e-4)


def test_int8_holds_one_seven_bit_copy_of_every_matrix(tiny_run, student):
    graph = onnx.load(tiny_run / "parser" / "model.onnx").graph
    constants = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    products = [node.input[1] for node in graph.node if node.op_type == "MatMulIntegerToFloat"]
    linears = [one for one in student.network.modules() if isinstance(one, torch.nn.Linear)]
    assert len(products) > len(set(products)) == len(linears)
    assert all(np.abs(constants[name]).max() <= 63 for name in products)
    floats = [array for array in constants.values() if array.dtype.kind == "f" and array.ndim > 1]
    assert max(min(array.shape) for array in floats) <= student.config.encoder.layers
    assert not any(node.op_type.startswith("Dynamic") for node in graph.node)
