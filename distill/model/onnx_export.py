"""Converting a network to ONNX, with int8 scales fixed on sample batches."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from onnx import TensorProto, helper

from distill.base.folders import Precision
from distill.encoding.batches import Batch
from distill.model.network import Network
from distill.model.onnx_builder import GraphBuilder, Ranges
from distill.model.onnx_graph import write_network
from distill.parsing.onnx_backend import OnnxBackend


def to_onnx(network: Network, precision: Precision, samples: Iterable[Batch[np.ndarray]]) -> bytes:
    """Scales are fixed, so that a sentence's analysis does not depend on its batch."""
    graph = GraphBuilder(precision, _calibrate(network, samples) if precision == "int8" else None)
    write_network(graph, network)
    return graph.model().SerializeToString()


def _calibrate(network: Network, samples: Iterable[Batch[np.ndarray]]) -> Ranges:
    graph = GraphBuilder("fp32")
    write_network(graph, network)
    model = graph.model()
    watched = graph.product_inputs
    model.graph.output.extend(
        helper.make_tensor_value_info(value, TensorProto.FLOAT, None) for value in watched.values()
    )
    backend = OnnxBackend(model.SerializeToString(), threads=1)
    extremes = defaultdict(list)
    for batch in samples:
        values = backend.score(batch)
        for product, value in watched.items():
            extremes[product].append((values[value].min(), values[value].max()))
    # A typical batch's extremes, not the worst one's: clipping a rare value costs less than
    # coarser steps for all the others.
    typical = {product: np.median(pairs, axis=0) for product, pairs in extremes.items()}
    return {
        name: (min(float(low), 0), max(float(high), 0)) for name, (low, high) in typical.items()
    }
