"""One round of one student: its start, its training, and its parser.

What does not depend on a student's shape is done once, for all trials. A student is scored only as
the int8 parser that users get, and its next round starts from that parser.
"""

import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch

from distill.base.clock import Clock
from distill.base.writing import build_folder
from distill.distilling.continuing import dropped_share
from distill.distilling.student_data import StudentData
from distill.distilling.student_start import FEWEST_INHERITANCE_WORDS, StudentBuilder
from distill.distilling.student_training import teach
from distill.formats.folders import CONFIG, ModelConfig, read_config
from distill.formats.own_parser import check_parser_replaceable
from distill.formats.recipes import LEARNING_RATES, StudentRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint
from distill.pipeline.export import write_card, write_parser
from distill.pipeline.job import open_job
from distill.pipeline.record import JobRequest
from distill.pipeline.replacing import replace_if_better, scratch_folder_for
from distill.runtime.accuracy import accuracy, scores_of
from distill.runtime.load import load
from distill.search.start import can_start
from distill.teaching.label_cache import LabelCache
from distill.teaching.labeller import Labeller
from distill.training.targets import Example, annotations_of, gold_examples
from distill.ud.samples import sample_of
from distill.ud.scoring import count_correct_arcs

PARSER = "parser"

_CALIBRATION_WORDS = 2000


class Effort(NamedTuple):
    """How much a student trains in one round."""

    seconds: float | None
    words: int | None


def job_folder(trial_folder: Path, round_number: int) -> Path:
    """Holds a round's training until its result is in the study."""
    return trial_folder / ("student" if round_number == 1 else f"student-{round_number}")


def inherited_words(config: ModelConfig) -> int:
    """Those of a trial's `trained_words` that the run's student had before."""
    return (config.earlier_rounds[-1].trained_words or 0) if config.earlier_rounds else 0


@dataclass
class TrialRunner:
    """What every trial shares. The treebank has no test set, so that nothing can be tuned on it."""

    data: StudentData
    cache: LabelCache
    seed: int
    device: torch.device
    command: str  # for the cards
    start: Start | None = None

    @cached_property
    def teacher(self) -> Checkpoint:
        return Checkpoint.load(self.data.teacher, self.device)

    def teacher_scores(self) -> dict[str, float]:
        treebank = self.data.treebank
        return accuracy(self.teacher.parser(), treebank.dev, treebank.treeless.dev)

    @torch.no_grad()
    def write_untrained(self, recipe: StudentRecipe, out: Path) -> None:
        """A parser as large as the trained one, and about as fast."""
        torch.manual_seed(0)
        model = self._builder.with_random_weights(recipe)
        for weight in model.network.parameters():  # equal matrices would be stored only once
            weight.add_(torch.randn_like(weight), alpha=1e-3)
        # Each word hangs on the one before it: random heads would keep the tree decoder busy.
        distances = model.network.head.biaffine("tree").distance_bias
        distances.weight[0, distances.reach - 1], distances.weight[0, -1] = 1, 0.5
        with build_folder(out) as folder:
            write_parser(model, folder, "int8", self._sample(200))

    def train(
        self,
        recipe: StudentRecipe,
        folder: Path,
        round_number: int,
        effort: Effort,
        *,
        earlier_words: int,
    ) -> Checkpoint:
        """Train for one round, from its last save, in the trial's folder.

        Rounds count from 1, and `earlier_words` are those of the rounds before. The effort's time
        counts the training alone, so that a slow start costs a shape nothing.
        """
        clock = Clock(effort.seconds) if effort.seconds else Clock()
        with open_job(job_folder(folder, round_number), JobRequest(command="sweep"), clock) as job:
            if (job.folder / CONFIG).exists():
                return Checkpoint.load(job.folder)  # format 1 saved one before the export
            with clock.paused():
                torch.manual_seed(self.seed)
                source = folder / PARSER if round_number > 1 else self._start_for(recipe)
                model, gold = self._builder.build(recipe, job.workspace(), source), self._gold
                model.config.split = "dev"
            if effort.words:
                epochs = effort.words / self.data.words_an_epoch()
                recipe = recipe.model_copy(update={"epochs": epochs})
            model.config.trained_words = inherited_words(model.config) + earlier_words
            model.config.trained_words += teach(
                model,
                recipe,
                self.data,
                job.workspace(),
                cache=self.cache,
                state_width=self._state_width,
                seed=self.seed,
                reserve=0,
                dropped=dropped_share(model, source),
                adjustable=[*LEARNING_RATES, "warmup"] if model.config.earlier_rounds else [],
                gold=gold,
            )
        model.network.to("cpu")
        return model

    def export(
        self, model: Checkpoint, out: Path, *, las_to_reach: float, check_int8: bool
    ) -> list[int] | None:
        """Write and score its parser. Returns the words that it has right, by dev sentence.

        A parser that is in `out` already has the LAS `las_to_reach`. If the new one has less, the
        old one stays, and None is returned. `check_int8` looks for layers that int8 spoils, as
        `distill export` does.
        """
        dev = self.data.treebank.dev
        if out.exists() and read_config(out).trained_words == model.config.trained_words:
            return count_correct_arcs(dev, list(load(out).reannotate(dev)))  # written before a kill
        check_parser_replaceable(out)
        model.config.identity = uuid.uuid4().hex[:12]
        with scratch_folder_for(out) as folder:
            calibration = self._sample(_CALIBRATION_WORDS)
            config = write_parser(model, folder, "int8", calibration, dev if check_int8 else ())
            parser, treeless = load(folder), self.data.treebank.treeless.dev
            parsed = list(parser.reannotate(dev + treeless))
            config.scores = scores_of(dev, treeless, parsed, parser.key_tasks)
            write_card(config, folder)
            is_worse = config.scores["LAS"] < las_to_reach
            if not replace_if_better(out, folder, is_worse=lambda new, old: is_worse):
                return None
        return count_correct_arcs(dev, parsed[: len(dev)])

    def _start_for(self, recipe: StudentRecipe) -> Start | None:
        return self.start if self.start and can_start(recipe, self.start) else None

    def _sample(self, n_words: int) -> list[list[str]]:
        return [sentence.forms for sentence in sample_of(self.data.treebank.train, n_words)]

    @cached_property
    def _builder(self) -> StudentBuilder:
        return StudentBuilder(
            self.teacher, self.data, self.cache, self.seed, self.command, FEWEST_INHERITANCE_WORDS
        )

    @cached_property
    def _gold(self) -> list[Example]:
        annotations = annotations_of(self.data.treebank, self._builder.lexicon)
        return gold_examples(self.data.treebank, annotations, self.teacher.config.labels)

    @cached_property
    def _state_width(self) -> int:
        return Labeller(self.teacher).state_width
