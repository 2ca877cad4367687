"""Running a checkpoint with torch, in fp32."""

from pathlib import Path
from typing import Self

import numpy as np
import torch

from distill.base.folders import WEIGHTS, ModelConfig
from distill.encoding.batches import Batch
from distill.encoding.scores import Scores
from distill.model.devices import choose_device
from distill.model.network import Network


class TorchBackend:
    name = "torch"
    workers = 1  # torch spreads each call over the cores itself

    def __init__(self, network: Network, *, threads: int | None = None) -> None:
        self._network = network
        self._threads = threads or torch.get_num_threads()
        self.batch_pieces = 1024 if network.device.type == "cpu" else 16384

    @classmethod
    def load(cls, folder: Path, config: ModelConfig, *, threads: int | None, device: str) -> Self:
        network = Network.load(config, folder / WEIGHTS)
        return cls(network.to(choose_device(device)), threads=threads)

    @torch.no_grad()
    def score(self, batch: Batch[np.ndarray]) -> Scores:
        torch.set_num_threads(self._threads)
        scores = self._network(self._network.tensors(batch))
        return {name: values.cpu().numpy() for name, values in scores.items()}
