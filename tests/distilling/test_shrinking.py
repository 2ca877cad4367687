import copy
from dataclasses import replace

import pytest
import torch

import distill
from distill.distilling.inheritance.inherit import inherit_from
from distill.distilling.inheritance.view import TeacherView
from distill.distilling.student_start import blank_student
from distill.formats.finding import find_model
from distill.formats.folders import read_config
from distill.formats.recipes import StudentRecipe
from distill.formats.starts import Start
from distill.model import devices
from distill.model.network import Network
from distill.model.reopening import reopen
from distill.model.sizes import count_parameters
from distill.runtime.accuracy import accuracy
from distill.ud.conllu import read_conllu
from tests import tiny


def recipe_from(start, settings):
    return StudentRecipe.from_record(StudentRecipe.choose("default", settings, None, start))


def shrunk(model, **settings):
    torch.manual_seed(0)
    recipe = recipe_from(Start("", model.folder, model.config).recipe_values(), settings)
    new = blank_student(model.folder, recipe, model, model.splitter)
    forms = [sentence.forms for sentence in read_conllu(tiny.TRAIN)]
    batches = [model.network.tensors(batch) for _, batch in model.batches(forms)]
    same_pieces = [[piece] for piece in range(model.config.encoder.vocab)]
    inherit_from(new.network, TeacherView(model.network, same_pieces, batches, end_piece=0))
    new.network.eval()
    return new


@pytest.fixture
def released():
    return reopen(find_model("en-tiny"))  # fixed weights, so that the scores are too


@pytest.fixture
def start(tmp_path):
    return Start.find("en-tiny", out=tmp_path).recipe_values()


@torch.no_grad()
def with_biaffine_labels(model):
    """The same parser, with each diagonal scorer written out as a biaffine form."""
    head = model.config.head.model_copy(update={"label_scorer": "biaffine"})
    config = model.config.model_copy(update={"head": head})
    network = Network(config).eval()
    network.load_state_dict(model.network.state_dict(), strict=False)
    for full, diagonal in zip(
        network.head.biaffines(), model.network.head.biaffines(), strict=True
    ):
        products, dependents, heads = diagonal.label_output.weight.chunk(3, dim=1)
        weight = torch.cat([products.diag_embed(), dependents[:, None]], dim=1)
        bias = torch.cat([heads, diagonal.label_output.bias[:, None]], dim=1)
        full.label_query.weight.copy_(weight.flatten(0, 1))
        full.label_query.bias.copy_(bias.flatten())
    return replace(model, config=config, network=network)


@torch.no_grad()
def test_the_neurons_that_stay_make_up_for_the_dropped_ones(released):
    half = released.config.encoder.inner // 2
    for group in released.network.encoder.groups:
        for weights in (group.expand.weight, group.expand.bias):
            weights[half:] = weights[:half]
        group.contract.weight[:, :half] /= 2
        group.contract.weight[:, half:] = group.contract.weight[:, :half]
    [(_, batch), *_] = released.batches([sentence.forms for sentence in read_conllu(tiny.TRAIN)])

    def error(network):
        tensors = network.tensors(batch)
        return (network(tensors)["upos"] - released.network(tensors)["upos"]).norm()

    cut = copy.deepcopy(released.network)
    for group in cut.encoder.groups:
        group.contract.weight[:, half:] = 0
    assert error(shrunk(released, inner=half).network) < error(cut) / 1.5


@pytest.mark.parametrize(
    ("settings", "least_las"),
    [
        ({"hidden": 192, "attention": 192, "embedding": 64}, 85),
        ({"layers": 2}, 70),
        ({"tag_width": 64, "arc_width": 64, "label_width": 16}, 85),
    ],
)
def test_much_is_kept_before_any_training(released, dev_sentences, settings, least_las):
    model = shrunk(released, **settings)
    assert accuracy(model.parser(), dev_sentences)["LAS"] > least_las
    n_weights = sum(weight.numel() for weight in model.network.parameters())
    assert count_parameters(model.config) == n_weights < count_parameters(released.config)


def test_biaffine_labels_become_diagonal_also_in_bf16(released, dev_sentences, monkeypatch):
    monkeypatch.setattr(devices, "has_fast_bf16", lambda _: True)
    model = shrunk(with_biaffine_labels(released), label_scorer="diagonal")
    before, after = (accuracy(one.parser(), dev_sentences)["LAS"] for one in (released, model))
    assert after > before - 3


@pytest.mark.slow
def test_a_student_goes_on_in_a_smaller_shape(tiny_run, tmp_path):
    (shape := tmp_path / "small.toml").write_text(
        "vocab = 3000\nembedding = 64\nhidden = 192\nattention = 128\ninner = 256\nlayers = 3"
    )
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "start": "en-tiny", "shape": shape}
    student = distill.student(**given, out=tmp_path / "a", settings={"inner": 384, "epochs": 0.2})
    config = read_config(distill.export(student, out=tmp_path / "parser"))
    found = config.encoder
    assert (found.vocab, found.hidden, found.heads, found.inner) == (3000, 192, 2, 384)
    assert config.scores["UAS"] > 65


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"heads": 2}, {"attention": 128, "hidden": 256}),
        ({"hidden": 128}, {"heads": 0}),
        ({"layers": 2}, {"groups": 2}),
    ],
)
def test_other_keys_follow_the_one_that_is_set(start, settings, expected):
    assert expected.items() <= recipe_from(start, settings).model_dump().items()


@pytest.mark.parametrize(
    "settings", [{"hidden": 320}, {"arc_width": 129}, {"label_scorer": "biaffine"}]
)
def test_a_start_cannot_be_made_wider(start, settings):
    with pytest.raises(distill.InputError, match="model to start from"):
        recipe_from(start, settings)


@pytest.mark.parametrize(("start", "cause"), [(None, "give a --recipe"), ("en-tiny", "at most")])
def test_a_shape_needs_a_start_that_holds_it(tiny_run, tmp_path, start, cause):
    given = {"teacher": tiny_run, "treebank": tiny.TREEBANK, "out": tmp_path / "a"}
    with pytest.raises(distill.InputError, match=f"--shape.*{cause}"):
        distill.student(**given, start=start, shape="wide")
