"""Running a teacher's encoder in int8, to label more text in the same time."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from distill.model.devices import using_threads
from distill.model.encoder import BaseEncoder, Encoder
from distill.model.onnx.builder import Extremes, GraphBuilder
from distill.model.onnx.export import build_graph, inputs_with_vectors
from distill.model.onnx.graph import write_encoder
from distill.model.products import replace_linear_layers
from distill.runtime.batches import Batch
from distill.runtime.onnx_backend import OnnxBackend

Encode = Callable[[Batch[np.ndarray]], Tensor]


class Int8Encoder:
    def __init__(self, encoder: BaseEncoder, samples: Iterable[Batch[np.ndarray]]) -> None:
        if isinstance(encoder, Encoder):
            self._encode = _as_one_graph(encoder, samples)
        else:
            self._encode = _with_int8_products(encoder, samples)
        self._n_threads = torch.get_num_threads()

    def encode(self, batches: Iterable[Batch[np.ndarray]]) -> Iterator[Tensor]:
        """What `forward` would give for each. Until the last, torch keeps to one thread."""
        pool = ThreadPoolExecutor(self._n_threads)
        try:
            with using_threads(1):
                yield from pool.map(self._encode, batches)
        finally:
            pool.shutdown(cancel_futures=True)


class _Product(NamedTuple):
    """One call of a linear layer in a forward pass."""

    layer: nn.Linear
    range: np.ndarray  # [2, n_channels]: its lowest and its highest input


@torch.no_grad()
def _forward(encoder: BaseEncoder, batch: Batch[np.ndarray]) -> Tensor:
    return encoder(Batch(*map(torch.from_numpy, batch)))


def _products(encoder: BaseEncoder, batch: Batch[np.ndarray]) -> list[_Product]:
    """In the order of the calls. Torch finds them much sooner than a graph in fp32 is built."""
    products = []

    def observe(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        extremes = inputs[0].flatten(0, -2).aminmax(dim=0)
        products.append(_Product(layer, torch.stack(extremes).numpy()))

    with ExitStack() as hooks:
        for layer in encoder.modules():
            if isinstance(layer, nn.Linear):
                hooks.enter_context(layer.register_forward_pre_hook(observe))
        _forward(encoder, batch)
    return products


def _extremes(products: Iterable[_Product]) -> Extremes:
    return Extremes(*np.stack([product.range for product in products], axis=1))


def _as_one_graph(encoder: Encoder, samples: Iterable[Batch[np.ndarray]]) -> Encode:
    """The graph quantizes the products' inputs in the order in which torch has met them."""
    by_sample = [_products(encoder, batch) for batch in samples]
    extremes = list(map(_extremes, zip(*by_sample, strict=True)))
    graph = build_graph(partial(write_encoder, encoder=encoder), "int8", extremes)
    backend, inputs = OnnxBackend(graph, threads=1), partial(inputs_with_vectors, encoder)
    return lambda batch: torch.from_numpy(backend.run(inputs(batch))["by_layer"])


def _with_int8_products(encoder: BaseEncoder, samples: Iterable[Batch[np.ndarray]]) -> Encode:
    """For layers that we cannot write as a graph: torch runs all but the linear ones."""
    encoder = copy.deepcopy(encoder, {id(weight): weight for weight in encoder.parameters()})
    by_layer = defaultdict(list)
    for batch in samples:
        for product in _products(encoder, batch):
            by_layer[product.layer].append(product)

    def in_int8(layer: nn.Linear) -> nn.Module:
        return _Int8Linear(layer, _extremes(by_layer[layer])) if layer in by_layer else layer

    replace_linear_layers(encoder, in_int8)
    return partial(_forward, encoder)


class _Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, extremes: Extremes) -> None:
        super().__init__()
        graph = GraphBuilder("int8", [extremes])
        rows = graph.input("rows", ["n_rows", "width"], TensorProto.FLOAT)
        graph.output("product", graph.balanced_linear(rows, layer), rank=2)
        self._backend = OnnxBackend(graph.model().SerializeToString(), threads=1)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.detach().flatten(0, -2).contiguous().numpy()
        product = torch.from_numpy(self._backend.run({"rows": rows})["product"])
        return product.unflatten(0, inputs.shape[:-1])
