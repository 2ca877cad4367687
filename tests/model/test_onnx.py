import numpy as np
import onnx
import pytest
import torch

from distill.formats.scores import CHOSEN_TASKS, label_logits
from distill.model.checkpoint import Checkpoint
from distill.model.network import Network
from distill.model.onnx.export import to_onnx
from distill.model.onnx.stored_weights import read_network
from distill.model.torch_backend import TorchBackend
from distill.runtime.onnx_backend import OnnxBackend

CHOSEN_FROM = {task: f"{task}_logits" for task in CHOSEN_TASKS} | {"heads": "arcs"}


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


def places_of_words(batch):
    """Rows and columns. The root and the padding are left out, as nothing reads their scores."""
    nodes = np.arange(batch.word_slots.shape[1])
    return np.nonzero((nodes > 0) & (nodes <= batch.word_counts[:, None]))


def numbers(scores, batch):
    """What rounding changes only a little: no choices, and labels for the arc from the left."""
    nodes = np.arange(batch.word_slots.shape[1])
    rows, words = places_of_words(batch)
    is_possible = (nodes <= batch.word_counts[rows, None]) & (nodes != words[:, None])
    found = {"lemma": scores["lemma"][rows, words]}
    for prefix in ("", "graph_"):
        found[f"{prefix}arcs"] = scores[f"{prefix}arcs"][rows, words][is_possible]
        found[f"{prefix}labels"] = label_logits(scores, rows, words, words - 1, prefix=prefix)
    return found


def assert_same_scores(network, precision, samples, tolerance):
    backend = OnnxBackend(to_onnx(network, precision, samples), threads=1)
    for batch in samples:
        expected, found = TorchBackend(network).score(batch), backend.score(batch)
        assert found.keys() == expected.keys()
        words = places_of_words(batch)
        # Rounding may break a near tie either way, so a choice need only be as good as the best.
        for name, source in CHOSEN_FROM.items():
            options = expected[source][words]
            chosen = options[np.arange(len(options)), found[name][words]]
            np.testing.assert_allclose(chosen, options.max(axis=1), atol=tolerance, err_msg=name)
        found = numbers(found, batch)
        for name, values in numbers(expected, batch).items():
            np.testing.assert_allclose(found[name], values, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.2)])
@pytest.mark.parametrize("kind", ["teacher", "student"])
def test_float_graphs_equal_torch(tiny_run, dev_sentences, kind, precision, tolerance):
    model = Checkpoint.load(tiny_run / kind)
    assert_same_scores(model.network, precision, batches(model, dev_sentences), tolerance)


def random_network(student, *, mixes=True, label_scorer="diagonal", **change):
    shape = student.config.encoder.model_copy(update=change)
    torch.manual_seed(0)
    head = student.config.head.model_copy(update={"label_scorer": label_scorer})
    network = Network(student.config.model_copy(update={"encoder": shape, "head": head})).eval()
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    if not mixes:
        network.head.read_last_layer_only()
    return network


@pytest.mark.parametrize("mixes", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        {"activation": "relu"},
        {"activation": "gelu"},
        {"piece_layers": 4},
        {"piece_layers": 2, "groups": 1},
        {"heads": 1},
        {"label_scorer": "biaffine"},
    ],
)
def test_other_student_shapes_equal_torch(student, dev_sentences, change, mixes):
    network = random_network(student, mixes=mixes, **change)
    assert_same_scores(network, "fp32", batches(student, dev_sentences), 1e-3)


@pytest.mark.parametrize("activation", ["relu", "gelu"])
def test_int8_graphs_follow_torch(student, dev_sentences, activation):
    network, samples = (
        random_network(student, activation=activation),
        batches(student, dev_sentences),
    )
    graph = to_onnx(network, "int8", samples)
    operators = {node.op_type for node in onnx.load_from_string(graph).graph.node}
    assert "Relu" not in operators and ("QGemm" in operators) == (activation == "relu")
    found = numbers(OnnxBackend(graph, threads=1).score(samples[0]), samples[0])
    for name, values in numbers(TorchBackend(network).score(samples[0]), samples[0]).items():
        assert np.std(found[name] - values) < 0.06 * np.std(values), name


def test_a_sentences_scores_do_not_depend_on_its_batch(student, dev_sentences):
    together = batches(student, dev_sentences)[0]
    alone = student.batcher.batch([student.splitter.split(dev_sentences[0].forms)])
    size = len(dev_sentences[0].words) + 1
    backend = TorchBackend(student.network)
    padded = backend.score(together)["arcs"][:1, :size, :size]
    np.testing.assert_allclose(padded, backend.score(alone)["arcs"], atol=1e-4, rtol=1e-6)


def test_labels_from_the_graph_equal_those_worked_out_after_it(student, dev_sentences):
    [batch, _] = batches(student, dev_sentences)
    scores = OnnxBackend(to_onnx(random_network(student), "fp32", ()), threads=1).score(batch)
    rows, words = np.nonzero(batch.word_slots)
    heads = scores["heads"][rows, words]
    afterwards = {**scores, "heads": np.full_like(scores["heads"], -1)}
    for prefix in ("", "graph_"):
        np.testing.assert_allclose(
            label_logits(afterwards, rows, words, heads, prefix=prefix),
            scores[f"{prefix}labels"][rows, words],
            atol=1e-4,
        )


@pytest.mark.parametrize(("precision", "error"), [("fp32", 0), ("fp16", 0.001), ("int8", 0.02)])
@pytest.mark.parametrize("kind", ["teacher", "student", "relu", "shared"])
def test_a_graph_opens_in_torch_again(
    tiny_run, student, dev_sentences, tmp_path, kind, precision, error
):
    model = Checkpoint.load(tiny_run / "teacher") if kind == "teacher" else student
    changes = {"relu": {"activation": "relu", "mixes": False}, "shared": {"groups": 1}}
    network = random_network(student, **changes[kind]) if kind in changes else model.network
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(network, precision, batches(model, dev_sentences)))
    is_diagonal = network.head.biaffine("tree").is_diagonal
    head = {"label_scorer": "diagonal" if is_diagonal else "biaffine"}
    shapes = {"encoder": network.encoder.shape, "head": model.config.head.model_copy(update=head)}
    config = model.config.model_copy(update=shapes)
    found = read_network(config, path).state_dict()
    for name, weight in network.state_dict().items():
        assert (found[name] - weight).norm() <= error * weight.norm() + 1e-6, name


def test_int8_holds_one_seven_bit_copy_of_every_matrix(tiny_run, student):
    graph = onnx.load(tiny_run / "parser" / "model.onnx").graph
    constants = {found.name: onnx.numpy_helper.to_array(found) for found in graph.initializer}
    matrix_at = {"MatMulIntegerToFloat": 1, "QGemm": 3}
    products = [
        node.input[matrix_at[node.op_type]] for node in graph.node if node.op_type in matrix_at
    ]
    linears = [part for part in student.network.modules() if isinstance(part, torch.nn.Linear)]
    assert len(products) > len(set(products))
    stored = sum(constants[name].size for name in set(products))
    assert stored == sum(linear.weight.numel() for linear in linears)
    assert all(np.abs(constants[name]).max() <= 63 for name in products)
    floats = [array for array in constants.values() if array.dtype.kind == "f" and array.ndim > 1]
    assert max(min(array.shape) for array in floats) <= student.config.encoder.layers
    assert not any(node.op_type.startswith("Dynamic") for node in graph.node)
