"""Inheriting from a trained student: its most needed layers, heads and neurons are kept."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from distill.distilling.inheritance.from_weights import WeightFitter
from distill.model.encoder import GatedLayer, Group
from distill.model.ridge import correct_linear, needed_neurons, principal_directions


class StudentFitter(WeightFitter):
    """Each matrix starts as the old one, in the new directions, and is then only corrected."""

    @torch.no_grad()
    def fit(self) -> None:
        head, old = self.student.head, self.view.teacher.head
        if not (head.reads_last_layer_only or old.reads_last_layer_only):
            shares = old.layer_mix.softmax(dim=-1)
            by_group = [shares[:, one : self._output_depth(one)].sum(dim=1) for one in self.sources]
            in_group = self.shape.layers // self.shape.groups
            head.layer_mix[:] = torch.stack(by_group, dim=1).repeat_interleave(in_group, 1).log()
        super().fit()

    def choose_sources(self, n_teacher_layers: int) -> list[int]:
        """The first layer, and those that change the states most."""
        if self.shape.groups >= n_teacher_layers:
            return super().choose_sources(n_teacher_layers)
        states = [self.slots.rows_of_pieces(by_batch) for by_batch in self.view.inputs]
        later = sorted(
            range(1, n_teacher_layers),
            key=lambda depth: (
                functional.cosine_similarity(states[depth], states[depth + 1]).mean().item()
            ),
        )
        return [0, *sorted(later[: self.shape.groups - 1])]

    def choose_basis(self, by_depth: Sequence[Sequence[Tensor]]) -> Tensor:
        """The principal directions, turned so that the new states have a mean of zero.

        Layer norms subtract that mean, and so would lose whatever it carried.
        """
        rows = torch.cat(list(map(self.slots.rows_of_pieces, by_depth)))
        width = self.shape.hidden
        directions = principal_directions(functional.layer_norm(rows, rows.shape[-1:]), width - 1)
        turned, _ = torch.linalg.qr(functional.pad(torch.randn(width, width - 1), (1, 0), value=1))
        return directions @ turned[:, 1:].T.to(directions)

    def target(self, by_piece: Sequence[Tensor]) -> Tensor:
        return self.sample.rows_of_pieces(by_piece) @ self.basis

    def fit_input_layer(self) -> None:
        encoder, old = self.encoder, self._teacher
        assert isinstance(encoder.projection, nn.Linear)
        wanted = old.projection(self.view.table) @ self.basis
        vectors = functional.pad(encoder.pieces.weight, (0, 1), value=1)
        solution = torch.linalg.lstsq(vectors.cpu().double(), wanted.cpu().double()).solution
        encoder.projection.weight.copy_(solution[:-1].T)
        encoder.projection.bias.copy_(solution[-1])
        encoder.positions.copy_(old.positions @ self.basis)

    def regress(self, layer: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
        correct_linear(layer, inputs, outputs)

    def fit_features(self, layer: nn.Linear, old: Tensor, inputs: Tensor, outputs: Tensor) -> None:
        self._start_reading(layer, old)
        self.regress(layer, inputs, outputs)

    def fit_group(self, layer: GatedLayer, group: Group, source: int) -> None:
        old_layer, old = self._old_layer(source), self._teacher.group_of(source)
        attended = self._attended(source)
        heads, neurons = self._rows_of_best_heads(source), self._best_neurons(source, attended)
        joined = old.query_key_value.weight[heads.flatten()]
        self._start_reading(group.query_key_value, joined * old_layer.attention_norm.weight)
        self._start_writing(
            group.attention_output,
            old.attention_output.weight[:, heads[0]],
            old_layer.attention_gate,
        )
        self._start_reading(
            group.expand, old.expand.weight[neurons] * old_layer.feed_forward_norm.weight
        )
        self._start_writing(
            group.contract, old.contract.weight[:, neurons], old_layer.feed_forward_gate
        )

        inputs = list(map(old_layer.attention_norm, self.view.inputs[source]))
        self._fit_queries_keys_values(layer, group, self._teacher_heads(source, inputs))
        self.fit_distances(layer, group, source)
        self._fit_outputs(layer, group, source, attended, neurons)

    def fit_distances(self, layer: GatedLayer, group: Group, source: int) -> None:
        old = self._old_layer(source).distance_bias
        layer.distance_bias.weight.copy_(old.weight[self._best_heads(source)])

    def _old_layer(self, source: int) -> GatedLayer:
        layer = self._teacher.layers[source]
        assert isinstance(layer, GatedLayer)
        return layer

    def _start_reading(self, layer: nn.Linear, old: Tensor) -> None:
        """From weights for the old states. A normalized state is as long as its width's root."""
        old_width, width = self.basis.shape
        layer.weight[: len(old)] = (old_width / width) ** 0.5 * old @ self.basis

    def _start_writing(self, layer: nn.Linear, old: Tensor, gate: Tensor) -> None:
        """From weights that add to the old states. Neurons beyond the old ones add nothing yet."""
        layer.weight.zero_()
        layer.weight[:, : old.shape[1]] = self.basis.T @ (gate[:, None] * old)

    def _feed_forward_inputs(self, source: int, attended: Sequence[Tensor]) -> Tensor:
        return self._old_layer(source).feed_forward_norm(self.sample.rows_of_pieces(attended))

    def _output_depth(self, source: int) -> int:
        """A layer also stands in for the dropped ones after it."""
        later = (other for other in self.sources if other > source)
        return min(later, default=len(self._teacher.layers))

    def _best_heads(self, source: int) -> Tensor:
        cache, key = self.view.head_importances, (source, False)
        if key not in cache:
            layer, group = self._old_layer(source), self._teacher.group_of(source)
            context = self.view.through(source, partial(layer.context, group=group))
            variances = self.slots.rows_of_pieces(context).var(dim=0)
            effects = _effects(group.attention_output, layer.attention_gate)
            cache[key] = (variances * effects).view(group.n_heads, -1).sum(dim=1)
        return cache[key].topk(self.shape.heads).indices

    def _best_neurons(self, source: int, attended: Sequence[Tensor]) -> Tensor:
        layer, group = self._old_layer(source), self._teacher.group_of(source)
        neurons = group.activation(group.expand(self._feed_forward_inputs(source, attended)))
        effects = _effects(group.contract, layer.feed_forward_gate)
        return needed_neurons(neurons, effects, self.shape.inner)


def _effects(output: nn.Linear, gate: Tensor) -> Tensor:
    """For each input, the squared size of what it adds to the states."""
    return (gate[:, None] * output.weight).square().sum(dim=0)
