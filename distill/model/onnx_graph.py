"""The network's forward pass as an ONNX graph. Tests hold it equal to the torch modules.

Writing it out, instead of tracing it, gives fused int8 products and one copy of shared weights.
"""

import numpy as np
from torch import nn

from distill.encoding.scores import IMPOSSIBLE
from distill.model.encoder import DistanceBias, Encoder, GatedLayer, Group, PostNormLayer
from distill.model.head import Biaffine, Head, Tagger
from distill.model.network import Network
from distill.model.onnx_builder import GraphBuilder


def write_network(graph: GraphBuilder, network: Network) -> None:
    word_slots = graph.input("word_slots", ["batch", "n_nodes"])
    by_layer = _encoder(graph, network.encoder)
    _head(graph, network.head, by_layer, word_slots, width=network.encoder.shape.hidden)


class _Axis:
    """A padded axis of pieces or slots, with what attention along it needs."""

    def __init__(self, graph: GraphBuilder, indices: str, counts: str) -> None:
        self.positions = _positions(graph, indices)
        present = graph.op("Less", self.positions, graph.op("Unsqueeze", counts, [1, 2, 3]))
        self.padding = graph.op("Where", present, 0.0, IMPOSSIBLE)  # [n_rows, 1, 1, length]


def _encoder(graph: GraphBuilder, encoder: Encoder) -> list[str]:
    """Each layer's slots, flattened: [n_rows * n_slots, hidden]."""
    shape = encoder.shape
    pieces = graph.input("pieces", ["n_rows", "n_pieces"])
    first = graph.input("first_pieces", ["n_rows", "n_slots"])
    last = graph.input("last_pieces", ["n_rows", "n_slots"])
    axis = _Axis(graph, pieces, graph.input("piece_counts", ["n_rows"]))

    def flatten(states: str) -> str:
        return graph.op("Reshape", states, [-1, shape.hidden])

    states = graph.lookup(encoder.pieces.weight, pieces)
    if isinstance(encoder.projection, nn.Linear):
        states = graph.linear(states, encoder.projection)
    states = graph.op("Add", states, graph.lookup(encoder.positions, axis.positions))
    if isinstance(encoder.embedding_norm, nn.LayerNorm):
        states = graph.norm(states, encoder.embedding_norm)
    by_layer = []
    for depth, layer in enumerate(encoder.layers):
        assert isinstance(layer, PostNormLayer)
        slots = states = _layer(graph, layer, encoder.group_of(depth), states, axis)
        if depth < shape.piece_layers:
            flat = flatten(states)
            ends = [graph.op("Gather", flat, indices) for indices in (first, last)]
            slots = graph.op("Mul", graph.op("Add", *ends), 0.5)
        if depth + 1 == shape.piece_layers < shape.layers:
            states, axis = slots, _Axis(graph, first, graph.input("slot_counts", ["n_rows"]))
        if encoder.state_mean is not None and encoder.state_deviation is not None:
            centred = graph.op("Sub", slots, encoder.state_mean[depth])
            slots = graph.op("Div", centred, encoder.state_deviation[depth])
        by_layer.append(flatten(slots))
    return by_layer


def _layer(
    graph: GraphBuilder, layer: PostNormLayer, group: Group, states: str, axis: _Axis
) -> str:
    def context(inputs: str, bias: str) -> str:
        joined = graph.linear(inputs, group.query_key_value)
        parts = graph.split(joined, [group.attention_output.in_features] * 3)
        return graph.op("MultiHeadAttention", *parts, "", "", bias, num_heads=group.n_heads)

    def neurons(inputs: str) -> str:
        activation = "Gelu" if isinstance(group.activation, nn.GELU) else "Relu"
        return graph.op(activation, graph.linear(inputs, group.expand))

    if isinstance(layer, GatedLayer):
        bias = graph.op("Add", axis.padding, _distances(graph, layer.distance_bias, axis.positions))
        mixed = context(graph.norm(states, layer.attention_norm), bias)
        change = graph.linear(mixed, group.attention_output, layer.attention_gate)
        states = graph.op("Add", states, change)
        active = neurons(graph.norm(states, layer.feed_forward_norm))
        return graph.op(
            "Add", states, graph.linear(active, group.contract, layer.feed_forward_gate)
        )

    column = graph.op("Shape", graph.op("Unsqueeze", axis.positions, [1]))
    mixed = context(states, graph.op("Expand", axis.padding, column))
    change = graph.linear(mixed, group.attention_output)
    states = graph.norm(graph.op("Add", states, change), layer.attention_norm)
    change = graph.linear(neurons(states), group.contract)
    return graph.norm(graph.op("Add", states, change), layer.feed_forward_norm)


def _head(graph: GraphBuilder, head: Head, by_layer: list[str], slots: str, *, width: int) -> None:
    n_layers = len(by_layer)
    stacked = graph.op("Reshape", graph.op("Concat", *by_layer, axis=0), [n_layers, -1])
    mixed = graph.op("MatMul", head.layer_mix.softmax(dim=-1), stacked)
    mixed = graph.op("LayerNormalization", graph.op("Reshape", mixed, [-1, width]), np.ones(width))
    task_starts = graph.op("Shape", by_layer[0], end=1)
    for task, scorer in enumerate(head.scorers.values()):
        assert isinstance(scorer, Tagger | Biaffine)
        rows = graph.op("Add", slots, graph.op("Mul", task_starts, task))
        features = graph.op("Gelu", graph.linear(graph.op("Gather", mixed, rows), scorer.hidden))
        if isinstance(scorer, Tagger):
            graph.output(scorer.task, graph.linear(features, scorer.output), rank=3)
        else:
            _biaffine(graph, scorer, features)


def _biaffine(graph: GraphBuilder, scorer: Biaffine, features: str) -> None:
    arc_dependents, arc_heads, label_dependents, label_heads = graph.split(features, scorer.widths)
    queries = graph.linear(arc_dependents, scorer.arc_query, scorer.arc_scale)
    arcs = graph.op("MatMul", queries, graph.op("Transpose", arc_heads, perm=[0, 2, 1]))
    distances = _distances(graph, scorer.distance_bias, _positions(graph, features))
    graph.output(f"{scorer.prefix}arcs", graph.op("Add", arcs, distances), rank=3)
    queries = graph.linear(label_dependents, scorer.label_query)
    queries = graph.op("Reshape", queries, [0, 0, scorer.n_labels, -1])
    graph.output(f"{scorer.prefix}label_queries", queries, rank=4)
    keys = graph.op("Mul", label_heads, scorer.label_scale)
    graph.output(f"{scorer.prefix}label_keys", graph.op("Pad", keys, [0, 1], 1.0, [2]), rank=3)


def _positions(graph: GraphBuilder, value: str) -> str:
    """0, 1, 2, ... along the value's second axis."""
    return graph.op("Range", 0, graph.op("Gather", graph.op("Shape", value), 1), 1)


def _distances(graph: GraphBuilder, bias: DistanceBias, positions: str) -> str:
    """[n_heads, from, to]. ONNX Runtime merges the bucket numbers that layers have in common."""
    distances = graph.op("Sub", positions, graph.op("Unsqueeze", positions, [1]))
    buckets = graph.op("Add", graph.op("Clip", distances, -bias.reach, bias.reach), bias.reach)
    buckets = graph.op("Where", graph.op("Equal", positions, 0), 2 * bias.reach + 1, buckets)
    return graph.op("Gather", bias.GAIN * bias.weight, buckets, axis=1)
