"""What every encoder offers, and our own, which serves the student and encoders of BERT's kind."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from distill.formats.folders import EncoderShape
from distill.formats.scores import IMPOSSIBLE
from distill.model.products import Linear
from distill.runtime.batches import Batch

# All but cuDNN's, which plans anew for each shape of a batch. Batches seldom repeat a shape.
_ATTENTION_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class DistanceBias(nn.Module):
    """A learned score for how far one position stands to the left or right of another."""

    # Adam moves all weights by steps of one size. These must move further, so they are scaled up.
    GAIN = 10.0

    def __init__(self, n_heads: int, *, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.weight = nn.Parameter(torch.zeros(n_heads, 2 * reach + 2))

    def buckets(self, length: int) -> Tensor:
        """[from, to]. The root, which stands first, has the last bucket from everywhere."""
        positions = torch.arange(length, device=self.weight.device)
        distances = (positions - positions[:, None]).clamp(-self.reach, self.reach)
        return torch.where(positions == 0, 2 * self.reach + 1, distances + self.reach)

    def forward(self, length: int) -> Tensor:
        """[n_heads, from, to]"""
        # Not by indexing, whose backward pass on a GPU sorts the buckets and adds up one by one.
        buckets = self.buckets(length).flatten().expand(len(self.weight), -1)
        return (self.GAIN * self.weight).gather(1, buckets).unflatten(1, (length, length))


class Group(nn.Module):
    """The matrices that the layers of one group share."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.n_heads = shape.heads
        self.query_key_value = Linear(shape.hidden, 3 * shape.attention_width)
        self.attention_output = Linear(shape.attention_width, shape.hidden)
        self.expand = Linear(shape.hidden, shape.inner)
        self.activation = nn.GELU() if shape.activation == "gelu" else nn.ReLU()
        self.contract = Linear(shape.inner, shape.hidden)

    def split_heads(self, states: Tensor) -> Tensor:
        """Queries, keys and values: [3, n_rows, n_heads, length, head_size]."""
        joined = self.query_key_value(states).unflatten(-1, (3, self.n_heads, -1))
        return joined.permute(2, 0, 3, 1, 4)

    def context(self, states: Tensor, bias: Tensor) -> Tensor:
        split = self.split_heads(states)
        if split.requires_grad and split.is_cpu:
            # The fused backward pass is slow there, and bf16 compiles a kernel for each length.
            queries, keys, values = split.to(torch.float32, memory_format=torch.contiguous_format)
            with torch.autocast("cpu", enabled=False):
                scores = queries @ keys.transpose(-1, -2) * keys.shape[-1] ** -0.5
                mixed = (scores + bias).softmax(dim=-1) @ values
        else:
            queries, keys, values = split
            mixed = functional.scaled_dot_product_attention(
                queries, keys, values, bias.to(keys.dtype)
            )
        return mixed.transpose(1, 2).flatten(2)  # [n_rows, length, attention_width]

    def feed_forward(self, states: Tensor) -> Tensor:
        return self.contract(self.activation(self.expand(states)))


class PostNormLayer(nn.Module):
    """A layer of BERT, RoBERTa or XLM-R."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(shape.hidden, eps=shape.norm_epsilon)
        self.feed_forward_norm = nn.LayerNorm(shape.hidden, eps=shape.norm_epsilon)

    def forward(self, states: Tensor, padding: Tensor, group: Group) -> Tensor:
        return self.feed_forward_block(self.attention_block(states, padding, group), group)

    def attention_block(self, states: Tensor, padding: Tensor, group: Group) -> Tensor:
        return self.attention_norm(states + group.attention_output(group.context(states, padding)))

    def feed_forward_block(self, states: Tensor, group: Group) -> Tensor:
        return self.feed_forward_norm(states + group.feed_forward(states))


class GatedLayer(nn.Module):
    """A student's pre-norm layer. Its norms, gates and distance bias are its own, never shared."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(shape.hidden, eps=shape.norm_epsilon)
        self.feed_forward_norm = nn.LayerNorm(shape.hidden, eps=shape.norm_epsilon)
        self.distance_bias = DistanceBias(shape.heads, reach=16)
        self.attention_gate = nn.Parameter(torch.ones(shape.hidden))
        self.feed_forward_gate = nn.Parameter(torch.ones(shape.hidden))

    def forward(self, states: Tensor, padding: Tensor, group: Group) -> Tensor:
        states = self.attention_block(states, padding, group)
        return states + self.feed_forward_gate * group.feed_forward(self.feed_forward_norm(states))

    def attention_block(self, states: Tensor, padding: Tensor, group: Group) -> Tensor:
        change = group.attention_output(self.context(states, padding, group))
        return states + self.attention_gate * change

    def context(self, states: Tensor, padding: Tensor, group: Group) -> Tensor:
        bias = padding + self.distance_bias(states.shape[1])
        return group.context(self.attention_norm(states), bias)


class BaseEncoder(nn.Module):
    """All that the head, a teacher's training and a student's inheritance ask of an encoder."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        # A few channels of a pretrained encoder dwarf the rest, so its output is standardised.
        self.state_mean: Tensor | None
        self.state_deviation: Tensor | None
        is_student, statistics = shape.layout == "student", (shape.layers, shape.hidden)
        self.register_buffer("state_mean", None if is_student else torch.zeros(statistics))
        self.register_buffer("state_deviation", None if is_student else torch.ones(statistics))

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        """Every layer's vector for every word: [n_layers, batch, 1 + n_words, hidden]."""
        raise NotImplementedError

    def piece_vectors(self, pieces: Tensor) -> Tensor:
        raise NotImplementedError

    def hidden_states(self, vectors: Tensor, piece_counts: Tensor) -> list[Tensor]:
        """Of a teacher: the first layer's input, then each layer's output, for these pieces."""
        raise NotImplementedError

    def layers_from(self, depth: int) -> list[nn.Module]:
        """The modules that hold the weights of this layer and of those above it."""
        raise NotImplementedError

    def embedding_weights(self) -> list[nn.Parameter]:
        """All those outside its layers."""
        raise NotImplementedError

    def standardise(self, by_layer: Tensor) -> Tensor:
        if self.state_mean is None or self.state_deviation is None:
            return by_layer
        return (by_layer - self.state_mean[:, None, None]) / self.state_deviation[:, None, None]


class Encoder(BaseEncoder):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__(shape)
        self.pieces = nn.Embedding(shape.vocab, shape.embedding)
        self.positions = nn.Parameter(0.1 * torch.randn(shape.window, shape.hidden))
        is_student = shape.layout == "student"
        self.projection = Linear(shape.embedding, shape.hidden) if is_student else nn.Identity()
        self.embedding_norm = (
            nn.Identity() if is_student else nn.LayerNorm(shape.hidden, eps=shape.norm_epsilon)
        )
        self.groups = nn.ModuleList(Group(shape) for _ in range(shape.groups))
        layer = GatedLayer if is_student else PostNormLayer
        self.layers = nn.ModuleList(layer(shape) for _ in range(shape.layers))

    def group_of(self, depth: int) -> Group:
        group = self.groups[depth * self.shape.groups // self.shape.layers]
        assert isinstance(group, Group)
        return group

    def embed(self, vectors: Tensor) -> Tensor:
        return self.embedding_norm(self.projection(vectors) + self.positions[: vectors.shape[1]])

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        states = self.embed(self.pieces(batch.pieces))
        padding = padding_bias(batch.piece_counts, states.shape[1])
        by_layer = []
        for depth, layer in enumerate(self.layers):
            with sdpa_kernel(_ATTENTION_KERNELS):
                states = layer(states, padding, self.group_of(depth))
            # The lower layers read pieces. The upper ones read slots: the root and whole words.
            slots = pool_pieces(states, batch) if depth < self.shape.piece_layers else states
            if depth + 1 == self.shape.piece_layers:
                states, padding = slots, padding_bias(batch.slot_counts, slots.shape[1])
            by_layer.append(take_rows(slots, batch.word_slots))
        return self.standardise(torch.stack(by_layer))

    def piece_vectors(self, pieces: Tensor) -> Tensor:
        return self.pieces(pieces)

    def hidden_states(self, vectors: Tensor, piece_counts: Tensor) -> list[Tensor]:
        states, padding = [self.embed(vectors)], padding_bias(piece_counts, vectors.shape[1])
        for depth, layer in enumerate(self.layers):
            states.append(layer(states[-1], padding, self.group_of(depth)))
        return states

    def layers_from(self, depth: int) -> list[nn.Module]:
        return [*self.groups[depth:], *self.layers[depth:]]

    def embedding_weights(self) -> list[nn.Parameter]:
        after_lookup = [*self.projection.parameters(), *self.embedding_norm.parameters()]
        return [*self.pieces.parameters(), self.positions, *after_lookup]


def is_present(counts: Tensor, length: int) -> Tensor:
    return torch.arange(length, device=counts.device) < counts[:, None]  # [n_rows, length]


def padding_bias(counts: Tensor, length: int) -> Tensor:
    bias = torch.where(is_present(counts, length), 0.0, IMPOSSIBLE)
    return bias[:, None, None, :]  # [n_rows, 1, 1, length]


def take_rows(states: Tensor, indices: Tensor) -> Tensor:
    """Pick vectors from [n_rows, length, width] by their flattened position."""
    return states.flatten(0, 1).index_select(0, indices.flatten()).unflatten(0, indices.shape)


def pool_pieces(states: Tensor, batch: Batch[Tensor]) -> Tensor:
    """A word is the mean of its first and last piece: [n_rows, n_slots, width]."""
    return (take_rows(states, batch.first_pieces) + take_rows(states, batch.last_pieces)) / 2
