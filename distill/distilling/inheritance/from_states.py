"""Inheriting from any teacher, of which only the hidden states are known.

Each attention head starts by looking at near words, and carries what best predicts the teacher's
next state from them.
"""

import torch
from torch import Tensor

from distill.distilling.inheritance.fitter import LAYERS_USED, Fitter
from distill.model.encoder import GatedLayer, Group
from distill.model.ridge import fit_linear, principal_directions, ridge

# For each head in turn: the distance that it looks at most, and how fast its attention falls off.
_REACHES = [(-1, 4.0), (1, 4.0), (-2, 2.0), (2, 2.0), (-5, 0.4), (5, 0.4)]
_LEAST_BIAS, _ROOT_BIAS = -6, -3  # the root is looked at where a word has no such neighbour
_VALUE_SIZE = 0.5  # about the standard deviation that random weights give


class StateFitter(Fitter):
    def choose_sources(self, n_teacher_layers: int) -> list[int]:
        shape = self.shape
        span = min(n_teacher_layers, max(shape.layers, round(n_teacher_layers * LAYERS_USED)))
        return [max(0, (group + 1) * span // shape.groups - 1) for group in range(shape.groups)]

    def fit_group(self, layer: GatedLayer, group: Group, source: int) -> None:
        states, target = self.sample.rows(self.states), self.target(self.view.inputs[source + 1])
        self.fit_distances(layer, group, source)
        self._fit_values(layer, group, target - states)
        context = self.context(layer, group)
        fit_linear(group.attention_output, context, target - states)
        states = states + group.attention_output(context)
        # The neurons stay random: fitting them to the teacher's states gains nothing.
        neurons = group.activation(group.expand(layer.feed_forward_norm(states)))
        fit_linear(group.contract, neurons, target - states)

    def fit_distances(self, layer: GatedLayer, group: Group, source: int) -> None:
        bias = layer.distance_bias
        distances = torch.arange(-bias.reach, bias.reach + 1, device=bias.weight.device)
        for head, weights in enumerate(bias.weight):
            centre, slope = _REACHES[head % len(_REACHES)]
            weights[:-1] = (-slope * (distances - centre).abs()).clamp(min=_LEAST_BIAS) / bias.GAIN
            weights[-1] = _ROOT_BIAS / bias.GAIN

    def _fit_values(self, layer: GatedLayer, group: Group, wanted: Tensor) -> None:
        """Each head's values are a low-rank regression on what the heads before it leave."""
        inputs = [layer.attention_norm(states) for states in self.states]
        attention = [bias.softmax(dim=-1) for bias in self.biases(layer)]
        wanted = _unexplained(self.sample.rows(inputs), wanted)
        joined, size = group.query_key_value, self.shape.head_size
        values = joined.weight[2 * self.shape.attention_width :].unflatten(0, (-1, size))
        for head, weight in enumerate(values):
            pairs = zip(attention, inputs, strict=True)
            seen = self.sample.rows([weights[:, head] @ states for weights, states in pairs])
            matrix, _ = ridge(seen, wanted)
            predicted = (seen - seen.mean(dim=0)) @ matrix
            directions = principal_directions(predicted, size)
            carried = predicted @ directions
            scale = _VALUE_SIZE / carried.std().clamp(min=1e-6)
            weight[: directions.shape[1]] = scale * (matrix @ directions).T
            wanted = wanted - carried @ directions.T


def _unexplained(inputs: Tensor, outputs: Tensor) -> Tensor:
    weight, bias = ridge(inputs, outputs)
    return outputs - inputs @ weight - bias
