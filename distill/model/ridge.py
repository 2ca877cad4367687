"""Regressions. They are solved on the CPU, since not every GPU has double precision."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_RIDGE = 0.02  # relative to the inputs' mean variance
_DROPPED_AT_ONCE = 16
_CLASSIFIER_STEPS = 60
_CLASSIFIER_PENALTY = 1.0  # on moving a weight, against the summed loss of all rows


def principal_directions(centred: Tensor, count: int) -> Tensor:
    """[width, at most `count`], the strongest first."""
    _, directions = torch.linalg.eigh((centred.T @ centred).cpu().double())
    return directions.flip(-1)[:, :count].to(centred)


def ridge(inputs: Tensor, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and bias for which `inputs @ weight + bias` comes closest to `outputs`."""
    input_mean = inputs.mean(dim=0)
    centred = inputs - input_mean
    gram = (centred.T @ centred).cpu().double()
    # With few rows for their width, only a heavier penalty prevents overfitting.
    penalty = _RIDGE + inputs.shape[1] / len(inputs) / 4
    gram.diagonal().add_(penalty * gram.diagonal().mean() + 1e-6)
    weight = torch.linalg.solve(gram, (centred.T @ outputs).cpu().double()).to(inputs)
    return weight, outputs.mean(dim=0) - input_mean @ weight


def fit_linear(layer: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
    """Fit the layer's first outputs, as many as are given; any others keep their weights."""
    weight, bias = ridge(inputs, outputs)
    layer.weight[: len(bias)], layer.bias[: len(bias)] = weight.T, bias


def correct_linear(layer: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
    """As `fit_linear`, for weights that are nearly right. Only what they miss is fitted.

    Regression alone would shrink them, and lose whatever the sample does not show.
    """
    weight, bias = ridge(inputs, outputs - inputs @ layer.weight[: outputs.shape[1]].T)
    layer.weight[: len(bias)] += weight.T
    layer.bias[: len(bias)] = bias


def needed_neurons(neurons: Tensor, effects: Tensor, count: int) -> Tensor:
    """The indices of at most `count`, in order. `effects` are the squared sizes of their outputs.

    Those whose part in the output the others predict best are dropped, a few at a time. Before
    fine-tuning, this keeps 1 to 2 LAS more than keeping those of the largest effect.
    """
    covariance, effects = neurons.T.cov().cpu().double(), effects.cpu().double()
    covariance.diagonal().add_(_RIDGE * covariance.diagonal().mean() + 1e-9)
    kept = torch.arange(len(covariance))
    while len(kept) > count:
        own_variance = 1 / torch.linalg.inv(covariance[kept][:, kept]).diagonal()
        n_left = max(count, len(kept) - _DROPPED_AT_ONCE)
        kept = kept[(effects[kept] * own_variance).topk(n_left).indices]
    return kept.sort().values.to(neurons.device)


def fit_classifier(layer: nn.Linear, inputs: Tensor, logits: Tensor) -> None:
    """Fit the layer to give the distributions of these logits.

    Regression on the logits only initializes it, since unlikely classes dominate that error.
    """
    inputs, logits = inputs.cpu(), logits.cpu()
    start, bias = ridge(inputs, logits - logits.mean(dim=-1, keepdim=True))
    weight, targets = start.contiguous().clone().requires_grad_(), logits.softmax(dim=-1)
    bias.requires_grad_()
    optimizer = torch.optim.LBFGS(
        [weight, bias], max_iter=_CLASSIFIER_STEPS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        penalty = _CLASSIFIER_PENALTY * (weight - start).square().sum() / len(inputs)
        total = functional.cross_entropy(inputs @ weight + bias, targets) + penalty
        total.backward()
        return total

    optimizer.step(loss)
    layer.weight[:], layer.bias[:] = weight.T, bias
