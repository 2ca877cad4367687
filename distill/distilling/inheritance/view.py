"""The teacher's hidden states on sample sentences, as a student would cut them into pieces.

In this package, the teacher is whichever network is inherited from. It may be a student itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from distill.model.devices import mixed_precision
from distill.model.encoder import Encoder, is_present, padding_bias, pool_pieces
from distill.model.network import Network
from distill.runtime.batches import Batch


@dataclass(frozen=True)
class Sample:
    """Batches, whose positions are read either as pieces or as slots (a root and words)."""

    batches: Sequence[Batch[Tensor]]
    on_pieces: bool

    def counts(self) -> list[Tensor]:
        if self.on_pieces:
            return [batch.piece_counts for batch in self.batches]
        return [batch.slot_counts for batch in self.batches]

    def paddings(self) -> list[Tensor]:
        rows = [batch.pieces if self.on_pieces else batch.first_pieces for batch in self.batches]
        return list(map(padding_bias, self.counts(), (row.shape[1] for row in rows)))

    def rows(self, values: Sequence[Tensor]) -> Tensor:
        """[all positions, width], without padding."""
        pairs = zip(values, self.counts(), strict=True)
        return torch.cat([value[is_present(counts, value.shape[1])] for value, counts in pairs])

    def pooled(self, by_piece: Sequence[Tensor]) -> list[Tensor]:
        """Values by piece as values by this sample's positions."""
        return list(by_piece if self.on_pieces else map(pool_pieces, by_piece, self.batches))

    def rows_of_pieces(self, by_piece: Sequence[Tensor]) -> Tensor:
        return self.rows(self.pooled(by_piece))

    def spread(self, values: Sequence[Tensor]) -> list[Tensor]:
        """The reverse of `pooled`: each piece gets the value of its slot."""
        if self.on_pieces:
            return list(values)
        slots = (slot_membership(batch).argmax(dim=-1, keepdim=True) for batch in self.batches)
        return [value.take_along_dim(at, dim=1) for value, at in zip(values, slots, strict=True)]


def slot_membership(batch: Batch[Tensor]) -> Tensor:
    """[n_rows, n_pieces, n_slots]: 1 where the piece is of that slot."""
    flat = torch.arange(batch.pieces.numel(), device=batch.pieces.device)
    flat = flat.view(*batch.pieces.shape, 1)
    belongs = (batch.first_pieces[:, None] <= flat) & (flat <= batch.last_pieces[:, None])
    return (belongs & is_present(batch.slot_counts, belongs.shape[-1])[:, None]).float()


class TeacherView:
    """Computing it is most of the work of inheriting, so students with one vocabulary share it."""

    @torch.no_grad()
    def __init__(
        self,
        teacher: Network,
        spellings: Sequence[Sequence[int]],
        batches: Sequence[Batch[Tensor]],
        *,
        end_piece: int,
    ) -> None:
        """`batches` hold the student's pieces. `spellings` gives the teacher's pieces for each."""
        self.teacher = teacher
        self.batches = batches
        encoder, device = teacher.encoder, teacher.device
        pieces = torch.tensor(
            [piece for spelling in spellings for piece in spelling], device=device
        )
        vectors = encoder.piece_vectors(pieces).split(list(map(len, spellings)))
        # An input vector of the teacher's for each of the student's pieces.
        self.table = torch.stack([parts.mean(dim=0) for parts in vectors])
        self._end = encoder.piece_vectors(torch.tensor(end_piece, device=device))
        # By depth, then by batch, for each piece. A layer's input is the output of the one below.
        self.inputs: list[list[Tensor]] = []
        if encoder.shape.layout == "student":
            self._trace_student(teacher.native_encoder)
        else:
            with mixed_precision(device):
                by_batch = [self._hidden_states(batch) for batch in batches]
            self.inputs += map(list, zip(*by_batch, strict=True))
        # By the teacher's depth, and whether positions are pieces. Fitting fills them as it goes.
        self.head_importances: dict[tuple[int, bool], Tensor] = {}
        self.neuron_importances: dict[tuple[int, bool], Tensor] = {}

    def through(self, depth: int, block: Callable[[Tensor, Tensor], Tensor]) -> list[Tensor]:
        """By piece, what a block of this layer makes of the layer's input and its padding."""
        sample = Sample(self.batches, on_pieces=depth < self.teacher.encoder.shape.piece_layers)
        return sample.spread(list(map(block, sample.pooled(self.inputs[depth]), sample.paddings())))

    def positions(self, count: int) -> Tensor:
        """[count, hidden]: what the teacher's input tells of each position, if anything."""
        row = self.table.mean(dim=0).expand(1, count, -1)
        counts = torch.tensor([count], device=row.device)
        states = self.teacher.encoder.hidden_states(row, counts)[0][0]
        return (states - states.mean(dim=0)) / states.std()

    def _trace_student(self, encoder: Encoder) -> None:
        self.inputs.append([encoder.embed(self.table[batch.pieces]) for batch in self.batches])
        for depth, layer in enumerate(encoder.layers):
            self.inputs.append(self.through(depth, partial(layer, group=encoder.group_of(depth))))

    def _hidden_states(self, batch: Batch[Tensor]) -> list[Tensor]:
        encoder, vectors, counts = (
            self.teacher.encoder,
            self.table[batch.pieces],
            batch.piece_counts,
        )
        if isinstance(
            encoder, Encoder
        ):  # its attention is imitated, and a student has no end piece
            return encoder.hidden_states(vectors, counts)
        length = vectors.shape[1]
        is_piece = is_present(counts, length + 1)[..., None]
        ended = torch.where(is_piece, functional.pad(vectors, (0, 0, 0, 1)), self._end)
        return [states[:, :length] for states in encoder.hidden_states(ended, counts + 1)]
