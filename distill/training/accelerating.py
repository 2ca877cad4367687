"""Training in mixed precision, and in several processes through accelerate.

accelerate fixes one device and one precision for a whole program, while our stages differ in both.
So it only joins the processes of a launcher, and torch's own autocast sets the precision.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from accelerate import Accelerator
from accelerate.state import GradientState
from accelerate.utils import (
    DistributedDataParallelKwargs,
    check_cuda_p2p_ib_support,
    release_memory,
)
from torch import Tensor, nn
from torch.amp import GradScaler

from distill.base.logs import held_warnings
from distill.model.devices import as_current, fast_precision, mixed_precision
from distill.training.ranks import Ranks

# Sandboxes report an old Linux, of which this logger would warn at every stage.
_KERNEL_ADVICE = "accelerate.utils.other"

_TRAINING_LOCK = threading.RLock()


@contextmanager
def training_on(device: torch.device) -> Iterator[None]:
    """Trainings on several threads take turns, since they all seed torch's one generator."""
    with _TRAINING_LOCK, as_current(device):
        try:
            yield
        finally:
            release_memory()


def loss_scaler(device: torch.device) -> GradScaler:
    """It is enabled only for fp16, in which small gradients would vanish."""
    return GradScaler(device.type, enabled=fast_precision(device) == "fp16")


def prepare_objective(objective: nn.Module, ranks: Ranks) -> nn.Module:
    """The objective in mixed precision, with the leader's weights and all processes' mean gradient.

    Only weights that need a gradient at this moment are averaged. Prepare anew after unfreezing.
    """
    device = next(objective.parameters()).device
    prepared = _InMixedPrecision(objective, device)
    if not ranks.is_launched:
        return prepared
    return _accelerator(device).prepare_model(prepared, device_placement=False)


class _InMixedPrecision(nn.Module):
    def __init__(self, objective: nn.Module, device: torch.device) -> None:
        super().__init__()
        self.objective = objective
        self._device = device

    def forward(self, batch: object) -> Tensor:
        with mixed_precision(self._device):
            return self.objective(batch).float()


def _accelerator(device: torch.device) -> Accelerator:
    if device.type == "cuda" and not check_cuda_p2p_ib_support():
        # accelerate refuses these cards without the settings that its own launcher makes.
        os.environ.setdefault("NCCL_P2P_DISABLE", "1")
        os.environ.setdefault("NCCL_IB_DISABLE", "1")
    with _without_accelerate_config(device), held_warnings(_KERNEL_ADVICE):
        return Accelerator(
            cpu=device.type == "cpu",
            # This setting is shared with the calling program's own `Accelerator`, so it is kept.
            gradient_accumulation_steps=GradientState().num_steps,
            # A batch may lack a task, and then leaves that task's weights without a gradient.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )


@contextmanager
def _without_accelerate_config(device: torch.device) -> Iterator[None]:
    """The stage's arguments decide, and not what `accelerate config` holds for other programs."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("ACCELERATE_"):
            del os.environ[name]
    os.environ["ACCELERATE_TORCH_DEVICE"] = str(device)
    os.environ["OMP_NUM_THREADS"] = str(torch.get_num_threads())  # or it picks a number itself
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
