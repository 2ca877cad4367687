"""What a stage is given to work with: a folder, a time limit, and its fellow processes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from distill.base.clock import Clock
from distill.formats.folders import RESUME
from distill.training.ranks import ALONE, Ranks


@dataclass(frozen=True)
class Workspace:
    folder: Path  # for the result, and until then for the state that the stage resumes from
    clock: Clock = field(default_factory=Clock)
    ranks: Ranks = ALONE
    on_save: Callable[[], None] = lambda: None  # called whenever progress has reached the disk

    @property
    def is_beginning(self) -> bool:
        """Whether this process is the one to make what a new training starts with."""
        return self.ranks.is_leader and not self.is_resuming

    @property
    def is_resuming(self) -> bool:
        return (self.folder / RESUME).exists()

    def for_side_task(self, folder: Path, seconds: float) -> Self:
        """For a step that one process does alone, within a time limit of its own."""
        return replace(self, folder=folder, clock=Clock(seconds), ranks=ALONE)
