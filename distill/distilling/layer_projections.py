"""First values for the layer loss's projections. At zero, they give a student no gradient."""

from collections.abc import Sequence

import torch
from torch.nn import functional

from distill.model.checkpoint import Checkpoint
from distill.model.ridge import ridge
from distill.teaching.labeller import word_states
from distill.training.loss import LayerLoss, layers_at_thirds
from distill.training.targets import STATE_SCALE, Example

_FITTED_WORDS = 8000


@torch.no_grad()
def fit_layer_loss(layer_loss: LayerLoss, model: Checkpoint, taught: Sequence[Example]) -> None:
    """Fit its projections to what the student has inherited or learned, on the `taught` states."""
    sample, n_words = [], 0
    for example in taught:
        if example.states is not None and n_words < _FITTED_WORDS:
            sample.append(example)
            n_words += len(example.forms)
    if not sample:
        return
    sentences = [example.forms for example in sample]
    order = [index for group, _ in model.batches(sentences) for index in group]
    wanted = STATE_SCALE * torch.cat([torch.tensor(sample[index].states) for index in order])
    by_layer = word_states(model, sentences).cpu()
    for number, depth in enumerate(layers_at_thirds(len(by_layer))):
        states = functional.layer_norm(by_layer[depth], by_layer.shape[-1:])
        # A projection has no bias. With each row negated as well, the fit has none either.
        weight, _ = ridge(*(torch.cat([rows, -rows]) for rows in (states, wanted[:, number])))
        layer_loss.projections[number] = weight
