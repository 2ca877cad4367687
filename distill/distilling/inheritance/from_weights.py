"""Inheriting from a teacher with BERT's layers: the student takes its best heads and neurons."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from distill.distilling.inheritance.fitter import LAYERS_USED, Fitter
from distill.distilling.inheritance.view import Sample, TeacherView, slot_membership
from distill.model.devices import mixed_precision
from distill.model.encoder import (
    GatedLayer,
    Group,
    PostNormLayer,
    is_present,
    take_rows,
)
from distill.model.network import Network
from distill.model.products import linear
from distill.runtime.batches import Batch


class WeightFitter(Fitter):
    def __init__(self, student: Network, view: TeacherView) -> None:
        super().__init__(student, view)
        self._teacher = view.teacher.native_encoder
        self._piece_paddings = Sample(view.batches, on_pieces=True).paddings()

    def choose_sources(self, n_teacher_layers: int) -> list[int]:
        shape = self.shape
        span = min(n_teacher_layers, max(shape.layers, round(n_teacher_layers * LAYERS_USED) - 2))
        return [group * span // shape.groups for group in range(shape.groups)]

    def fit_group(self, layer: GatedLayer, group: Group, source: int) -> None:
        teacher_heads = self._teacher_heads(source, self.view.inputs[source])
        self._fit_queries_keys_values(layer, group, teacher_heads)
        self._match_distances(layer, group, teacher_heads)
        attended = self._attended(source)
        self._fit_outputs(layer, group, source, attended, self._best_neurons(source, attended))

    def fit_distances(self, layer: GatedLayer, group: Group, source: int) -> None:
        self._match_distances(layer, group, self._teacher_heads(source, self.view.inputs[source]))

    def _attended(self, source: int) -> list[Tensor]:
        """The teacher's states between the two blocks of this layer."""
        layer, group = self._teacher.layers[source], self._teacher.group_of(source)
        assert isinstance(layer, PostNormLayer | GatedLayer)
        with mixed_precision(self.student.device):
            return self.view.through(source, partial(layer.attention_block, group=group))

    def _feed_forward_inputs(self, source: int, attended: Sequence[Tensor]) -> Tensor:
        return self.sample.rows_of_pieces(attended)

    def _output_depth(self, source: int) -> int:
        """That of the teacher's states which a layer is fitted to give."""
        return source + 1

    def _best_heads(self, source: int) -> Tensor:
        """The teacher's heads that add most to its layer's output."""
        cache, key = self.view.head_importances, (source, self.sample.on_pieces)
        if key not in cache:
            group, inputs = self._teacher.group_of(source), self.view.inputs[source]
            pairs = list(zip(inputs, self._piece_paddings, strict=True))[::2]
            pieces = Sample(self.sample.batches[::2], on_pieces=True)
            context = pieces.rows([group.context(states, padding) for states, padding in pairs])
            importance = self._importance(context, group.attention_output, inputs)
            cache[key] = importance.view(group.n_heads, -1).sum(dim=1)
        return cache[key].topk(self.shape.heads).indices

    def _best_neurons(self, source: int, attended: Sequence[Tensor]) -> Tensor:
        """The teacher's feed-forward neurons that add most to its layer's output."""
        cache, key = self.view.neuron_importances, (source, self.sample.on_pieces)
        if key not in cache:
            group, inputs = self._teacher.group_of(source), attended
            neurons = group.activation(group.expand(self.sample.rows_of_pieces(inputs)))
            cache[key] = self._importance(neurons, group.contract, inputs)
        return cache[key].topk(min(self.shape.inner, len(cache[key]))).indices

    def _teacher_heads(self, source: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Its best heads' queries, keys and values, by batch: [n_rows, n_pieces, 3 * width]."""
        group = self._teacher.group_of(source)
        chosen = self._rows_of_best_heads(source).flatten()
        weight, bias = group.query_key_value.weight[chosen], group.query_key_value.bias[chosen]
        return [linear(states, weight, bias) for states in inputs]

    def _rows_of_best_heads(self, source: int) -> Tensor:
        """[3, width], among the teacher's queries, keys and values."""
        group = self._teacher.group_of(source)
        rows = torch.arange(group.query_key_value.out_features, device=self.student.device)
        return rows.view(3, group.n_heads, -1)[:, self._best_heads(source)].flatten(1)

    def _fit_queries_keys_values(
        self, layer: GatedLayer, group: Group, teacher_heads: Sequence[Tensor]
    ) -> None:
        target = self.sample.rows_of_pieces(teacher_heads)
        self.regress(
            group.query_key_value, layer.attention_norm(self.sample.rows(self.states)), target
        )

    def _match_distances(
        self, layer: GatedLayer, group: Group, teacher_heads: Sequence[Tensor]
    ) -> None:
        """Move the distance bias until each head looks as far and as near as the teacher's."""
        by_head = [  # each [3, n_rows, n_heads, n_pieces, head_size]
            joined.unflatten(-1, (3, self.shape.heads, -1)).permute(2, 0, 3, 1, 4)
            for joined in teacher_heads
        ]
        teacher_attention = list(map(attention_weights, by_head, self._piece_paddings))
        if not self.sample.on_pieces:
            teacher_attention = list(map(_between_slots, teacher_attention, self.sample.batches))
        target = self._by_distance(layer, teacher_attention)
        split = [group.split_heads(layer.attention_norm(states)) for states in self.states]
        for _ in range(3):
            attention = list(map(attention_weights, split, self.biases(layer)))
            gap = (target / self._by_distance(layer, attention)).log().clamp(-2, 2)
            layer.distance_bias.weight.add_(gap / layer.distance_bias.GAIN)

    def _fit_outputs(
        self, layer: GatedLayer, group: Group, source: int, attended: Sequence[Tensor], best: Tensor
    ) -> None:
        """`best` are the teacher's neurons to imitate."""
        context, states = self.context(layer, group), self.sample.rows(self.states)
        self.regress(group.attention_output, context, self.target(attended) - states)
        states = states + group.attention_output(context)

        expand = self._teacher.group_of(source).expand
        neurons = linear(
            self._feed_forward_inputs(source, attended), expand.weight[best], expand.bias[best]
        )
        inputs = layer.feed_forward_norm(states)
        self.regress(group.expand, inputs, neurons)
        residual = self.target(self.view.inputs[self._output_depth(source)]) - states
        self.regress(group.contract, group.activation(group.expand(inputs)), residual)

    def _importance(self, values: Tensor, output: nn.Linear, stream: Sequence[Tensor]) -> Tensor:
        """The variance that each of `values` adds to the teacher's standardised stream."""
        deviation = self.sample.rows_of_pieces(stream).std(dim=0) + 1e-6
        return values.var(dim=0) * (output.weight / deviation[:, None]).square().sum(dim=0)

    def _by_distance(self, layer: GatedLayer, attention: Sequence[Tensor]) -> Tensor:
        """[n_heads, n_buckets]: the attention paid at each distance, smoothed."""
        totals = torch.ones_like(layer.distance_bias.weight)
        for weights, counts in zip(attention, self.sample.counts(), strict=True):
            is_query = is_present(counts, weights.shape[-1])[:, None, :, None]
            buckets = layer.distance_bias.buckets(weights.shape[-1]).flatten()
            totals.index_add_(1, buckets, (weights * is_query).sum(dim=0).flatten(1))
        return totals


def attention_weights(heads: Tensor, bias: Tensor) -> Tensor:
    queries, keys, _ = heads
    return (queries @ keys.transpose(-1, -2) / queries.shape[-1] ** 0.5 + bias).softmax(dim=-1)


def _between_slots(weights: Tensor, batch: Batch[Tensor]) -> Tensor:
    """Attention between pieces as attention between slots: [n_rows, n_heads, from, to]."""
    n_heads = weights.shape[1]
    to_slots = (weights @ slot_membership(batch)[:, None]).transpose(1, 2).flatten(2)
    return take_rows(to_slots, batch.first_pieces).unflatten(2, (n_heads, -1)).transpose(1, 2)
