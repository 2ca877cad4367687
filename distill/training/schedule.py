"""Which weights learn how fast, and when a run ends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch


@dataclass(frozen=True)
class ParameterGroup:
    parameters: Sequence[torch.Tensor]
    learning_rate: float
    start: float = 0  # frozen until this share of the run is done
    adam: Sequence[float] = (0.9, 0.98, 1e-8)  # the two betas and epsilon
    step_factor: float | None = None  # if given, each step scales the rate, and no schedule does


@dataclass(frozen=True)
class Schedule:
    """A run ends after `words`, or `reserve` seconds before its budget does if that is sooner."""

    words: float
    reserve: float
    warmup: float
    weight_decay: float
    decay: float = 0.7  # the rate falls to zero over this much of the run
    clip_norm: float = 1

    def advance(self, done: float, *, n_words: int, seconds: float, seconds_left: float) -> float:
        """The share done after a step. What remains is spread over the time that remains."""
        by_time = (1 - done) * seconds / (seconds + max(seconds_left - self.reserve, 1e-9))
        if seconds_left <= self.reserve:
            return 1
        return min(1, done + max(n_words / self.words, by_time))

    def rate(self, done: float, *, start: float = 0) -> float:
        rising = (done - start + 1e-3) / max(self.warmup, 1e-3)
        return max(0, min(rising, 1, (1 - done) / self.decay))


def make_optimizer(groups: Sequence[ParameterGroup], weight_decay: float) -> torch.optim.Optimizer:
    settings = [
        {
            "params": [weight for weight in group.parameters if (weight.ndim > 1) == is_matrix],
            "weight_decay": weight_decay * is_matrix,
            "betas": tuple(group.adam[:2]),
            "eps": group.adam[2],
            "ours": replace(group, parameters=()),  # torch copies its settings when it resumes
        }
        for group in groups
        for is_matrix in (True, False)
    ]
    return torch.optim.AdamW(settings, fused=True)


def set_rates(optimizer: torch.optim.Optimizer, schedule: Schedule, step: int, done: float) -> None:
    for settings in optimizer.param_groups:
        group: ParameterGroup = settings["ours"]
        if group.step_factor is None:
            settings["lr"] = group.learning_rate * schedule.rate(done, start=group.start)
        else:
            settings["lr"] = group.learning_rate * group.step_factor**step
        for weight in settings["params"]:
            weight.requires_grad_(done >= group.start)
