"""What changes on a GPU before any kernel runs: precision, batch, rates and the announced time."""

import math

import pytest
import torch

from distill.base.clock import Clock
from distill.formats.folders import RESUME, EncoderShape
from distill.formats.recipes import StudentRecipe, TeacherRecipe
from distill.model import devices
from distill.training import estimates
from distill.training.gpu_batches import fit_to_device, unstated_keys
from distill.training.workspace import Workspace

CUDA = torch.device("cuda")
SIZES = {"embedding": 768, "hidden": 768, "inner": 3072, "vocab": 250_000, "window": 512}
DEPTHS = {"layers": 12, "groups": 12, "piece_layers": 12}
BASE = EncoderShape(layout="bert", heads=12, activation="gelu", **SIZES, **DEPTHS)


@pytest.mark.parametrize(
    ("capability", "expected"),
    [((6, 1), "no"), ((7, 0), "fp16"), ((7, 5), "fp16"), ((9, 0), "bf16")],
)
def test_each_gpu_gets_the_precision_that_is_fast_on_it(monkeypatch, capability, expected):
    monkeypatch.setattr(devices, "has_fast_bf16", lambda _: capability >= (8, 0))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert devices.fast_precision(CUDA) == expected


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Fits a default recipe to a GPU, in a training that each further call resumes."""
    monkeypatch.setattr(estimates, "_speed", lambda *_, **__: 2e13)

    def fit_recipe(kind, *, n_words=math.inf, seconds=math.inf, device=CUDA, **settings):
        chosen, work = kind.choose("default", settings), Workspace(tmp_path, Clock(seconds))
        options = {"n_words": n_words, "adjustable": unstated_keys(chosen)}
        fitted = fit_to_device(kind.from_record(chosen), BASE, work, device, **options)
        (tmp_path / RESUME).touch()
        return fitted

    return fit_recipe


@pytest.mark.parametrize("kind", [TeacherRecipe, StudentRecipe])
def test_rates_follow_the_batch_unless_the_user_set_them(fit, kind):
    recipe = kind.load()
    n_words = 3000 * 4 * recipe.batch_pieces / devices.PIECES_A_WORD
    fitted = fit(kind, n_words=n_words, head_learning_rate=1e-3)
    assert fitted.batch_pieces == 4 * recipe.batch_pieces
    assert (fitted.learning_rate, fitted.head_learning_rate) == (2 * recipe.learning_rate, 1e-3)


@pytest.mark.parametrize(
    "limit", [{"n_words": 1000}, {"seconds": 60}, {"device": torch.device("cpu")}]
)
def test_a_short_training_or_one_on_a_cpu_keeps_its_recipe(fit, limit):
    assert fit(StudentRecipe, **limit) == StudentRecipe.load()


@pytest.mark.parametrize("seconds", [170, 250])  # the host is the limit, and then the GPU
def test_under_a_budget_the_batch_grows_as_far_as_3000_steps_remain(fit, seconds):
    batch_pieces = fit(StudentRecipe, seconds=seconds).batch_pieces
    assert 1 < batch_pieces / StudentRecipe.load().batch_pieces < 8
    n_words = 3000 * batch_pieces / devices.PIECES_A_WORD
    cost = estimates.training_cost(BASE, CUDA, n_words, batch_pieces=batch_pieces)
    assert cost.seconds == pytest.approx(seconds, rel=0.05)


def test_a_resumed_training_keeps_its_grown_batch_until_the_user_states_one(fit):
    begun = fit(StudentRecipe, seconds=250)
    assert begun == fit(StudentRecipe, seconds=10) == fit(StudentRecipe, seconds=9999)
    lowered = fit(StudentRecipe, seconds=9999, batch_pieces=1000)
    assert lowered == StudentRecipe.load(settings={"batch_pieces": 1000}) != begun


def test_the_host_bounds_the_announced_speed_of_any_gpu(monkeypatch):
    monkeypatch.setattr(estimates, "_speed", lambda *_, **__: 1e18)

    def speed(n_words, batch_pieces):
        cost = estimates.training_cost(BASE, CUDA, n_words, batch_pieces=batch_pieces)
        return n_words / cost.seconds

    assert speed(1e6, 512) < 20_000 < speed(1e9, 512) < speed(1e9, 10**6) < 200_000
    assert estimates.labelling_cost(BASE, CUDA, 1e6, math.inf).seconds > 10
    assert estimates.forward_seconds(BASE, CUDA, 1e6) > 10


def test_a_cpu_adds_the_cost_of_each_step_to_that_of_its_products(monkeypatch):
    monkeypatch.setattr(estimates, "_speed", lambda *_, **__: 1e12)
    small, large = (
        estimates.training_cost(BASE, torch.device("cpu"), 1e6, batch_pieces=size).seconds
        for size in (128, 1024)
    )
    assert small > 1.5 * large
