"""What all forms of inheritance share: the embeddings and the order of the work.

The student's residual stream is fitted to the principal components of the teacher's standardized
states. Each matrix is fitted in turn, on what the student computes so far.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from distill.distilling.inheritance.scorers import inherit_head
from distill.distilling.inheritance.view import Sample, TeacherView
from distill.model.encoder import Encoder, GatedLayer, Group
from distill.model.network import Network
from distill.model.ridge import fit_linear, principal_directions, ridge

_REUSE_GATE = 0.15  # a group's later layers start as a small correction
LAYERS_USED = 2 / 3  # of the teacher's: syntax is built in the lower ones


class Fitter:
    """Fits a student with random weights from the bottom up, and keeps its states so far."""

    def __init__(self, student: Network, view: TeacherView) -> None:
        self.student = student
        self.encoder = student.native_encoder
        self.shape = student.encoder.shape
        self.view = view
        self.sample = Sample(view.batches, on_pieces=True)
        self.slots = Sample(view.batches, on_pieces=False)
        self.states: list[Tensor] = []  # the student's, by batch
        self.by_layer: list[list[Tensor]] = []
        self.sources = self.choose_sources(view.teacher.encoder.shape.layers)
        used = [0, *(source + 1 for source in self.sources)]
        self.basis = self.choose_basis([view.inputs[depth] for depth in used])

    def choose_basis(self, by_depth: Sequence[Sequence[Tensor]]) -> Tensor:
        """[the teacher's width, the student's]"""
        return principal_directions(
            torch.cat(list(map(self.standardised, by_depth))), self.shape.hidden
        )

    def choose_sources(self, n_teacher_layers: int) -> list[int]:
        """For each of the student's groups, the depth of the teacher's layer that it imitates."""
        raise NotImplementedError

    def fit_group(self, layer: GatedLayer, group: Group, source: int) -> None:
        """Fit a group's matrices, and the distance bias of its first layer."""
        raise NotImplementedError

    def fit_distances(self, layer: GatedLayer, group: Group, source: int) -> None:
        """Of one of a group's later layers."""
        raise NotImplementedError

    @torch.no_grad()
    def fit(self) -> None:
        self._fit_piece_vectors()
        self.fit_input_layer()
        encoder = self.encoder
        self.states = [encoder.embed(encoder.pieces(batch.pieces)) for batch in self.view.batches]
        for depth in range(self.shape.layers):
            self._fit_layer(depth)
        inherit_head(self.student, self.by_layer, self.view, self.fit_features)
        _move_scale_into_gates(self.encoder)

    def regress(self, layer: nn.Linear, inputs: Tensor, outputs: Tensor) -> None:
        fit_linear(layer, inputs, outputs)

    def fit_features(self, layer: nn.Linear, old: Tensor, inputs: Tensor, outputs: Tensor) -> None:
        """A scorer's first layer. `old` are the teacher's weights for the same features."""
        self.regress(layer, inputs, outputs)

    def context(self, layer: GatedLayer, group: Group) -> Tensor:
        """[all positions, attention width]: what the layer's attention heads gather."""
        pairs = zip(self.states, self.sample.paddings(), strict=True)
        return self.sample.rows(
            [layer.context(states, padding, group) for states, padding in pairs]
        )

    def biases(self, layer: GatedLayer) -> list[Tensor]:
        return [
            padding + layer.distance_bias(padding.shape[-1]) for padding in self.sample.paddings()
        ]

    def standardised(self, by_piece: Sequence[Tensor]) -> Tensor:
        rows = self.sample.rows_of_pieces(by_piece)
        return (rows - rows.mean(dim=0)) / (rows.std(dim=0) + 1e-6)

    def target(self, by_piece: Sequence[Tensor]) -> Tensor:
        """The teacher's states, as the student's stream should have them."""
        return self.standardised(by_piece) @ self.basis

    def _fit_piece_vectors(self) -> None:
        encoder, batches, table = self.encoder, self.sample.batches, self.view.table
        centred = table - table.mean(dim=0)
        seen = self.sample.rows([centred[batch.pieces] for batch in batches])
        directions = principal_directions(torch.cat([centred, seen]), self.shape.embedding)
        vectors = centred @ directions
        encoder.pieces.weight.copy_(vectors / vectors.std())

    def fit_input_layer(self) -> None:
        """The projection of the piece vectors, and the positions' vectors."""
        encoder, batches = self.encoder, self.sample.batches
        positions = self.view.positions(self.shape.window)
        inputs = [
            torch.cat(
                [encoder.pieces(batch.pieces), positions[_position_indices(batch.pieces)]], dim=-1
            )
            for batch in batches
        ]
        weight, bias = ridge(self.sample.rows(inputs), self.target(self.view.inputs[0]))
        assert isinstance(encoder.projection, nn.Linear)
        encoder.projection.weight.copy_(weight[: self.shape.embedding].T)
        encoder.projection.bias.copy_(bias)
        encoder.positions.copy_(positions @ weight[self.shape.embedding :])

    def _fit_layer(self, depth: int) -> None:
        layer, group = self.encoder.layers[depth], self.encoder.group_of(depth)
        assert isinstance(layer, GatedLayer)
        group_index, place_in_group = divmod(depth, self.shape.layers // self.shape.groups)
        if place_in_group == 0:
            self.fit_group(layer, group, self.sources[group_index])
        else:
            layer.attention_gate.fill_(_REUSE_GATE)
            layer.feed_forward_gate.fill_(_REUSE_GATE)
            self.fit_distances(layer, group, self.sources[group_index])
        pairs = zip(self.states, self.sample.paddings(), strict=True)
        self.states = [layer(states, padding, group) for states, padding in pairs]
        self.by_layer.append(
            self.slots.pooled(self.states) if self.sample.on_pieces else self.states
        )
        if depth + 1 == self.shape.piece_layers:
            self.sample, self.states = self.slots, self.by_layer[-1]


def _position_indices(pieces: Tensor) -> Tensor:
    return torch.arange(pieces.shape[1], device=pieces.device).expand_as(pieces)


def _move_scale_into_gates(encoder: Encoder) -> None:
    """The fitted output matrices are large, and Adam's fixed steps would barely change them."""
    for depth, layer in enumerate(encoder.layers):
        assert isinstance(layer, GatedLayer)
        group = encoder.group_of(depth)
        layer.attention_gate.mul_(_excess_scale(group.attention_output, group))
        layer.feed_forward_gate.mul_(_excess_scale(group.contract, group))
    for group in set(map(encoder.group_of, range(len(encoder.layers)))):
        for output in (group.attention_output, group.contract):
            scale = _excess_scale(output, group)
            output.weight.div_(scale)
            output.bias.div_(scale)


def _excess_scale(output: nn.Linear, group: Group) -> Tensor:
    return (output.weight.std() / group.expand.weight.std()).clamp(min=1)
