"""Doing one round of one trial, and telling its study how it ended."""

import math
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median, stdev

import optuna
from optuna.trial import TrialState

from distill.base.clock import Clock
from distill.base.errors import InputError
from distill.base.files import folder_size_mib
from distill.base.progress import activity, say
from distill.distilling.student_start import student_shape
from distill.formats.folders import JOB, read_config
from distill.formats.recipes import StudentRecipe
from distill.model.sizes import count_parameters
from distill.pipeline.own_files import remove_checkpoint
from distill.pipeline.record import seconds_spent_in
from distill.search.migration import stored_recipe
from distill.search.ranking import Limits, las_noise
from distill.search.space import SearchSpace
from distill.search.standings import Result
from distill.search.study import Claim, SharedStudy, objective_values
from distill.search.timing import Timer
from distill.search.trial import PARSER, Effort, TrialRunner, inherited_words, job_folder

_MAX_KILLS = 5  # without a checkpoint between them
_SECONDS_WORTH_AN_INT8_CHECK = 120  # of training; the check can take half a minute


class _RejectedError(Exception):
    """A shape that is not worth training."""


@dataclass
class Worker:
    shared: SharedStudy
    runner: TrialRunner
    timer: Timer
    space: SearchSpace
    limits: Limits

    def run(self, claim: Claim, effort: Effort, *, is_last_round: bool) -> None:
        """A fault of the trial's own ends that trial alone."""
        trial, record, clock = claim.trial, claim.record, Clock()
        name = f"trial {record.trial}" + (f", round {record.round}" if record.round > 1 else "")
        saved = seconds_spent_in(job_folder(claim.folder, record.round))
        clock.charge(max(saved, record.seconds))
        has_advanced = saved > record.started_from or record.result is not None
        n_kills = 0 if has_advanced else record.kills
        trial.set_user_attr("started_from", saved)
        trial.set_user_attr("kills", n_kills + 1)  # taken back, unless this process dies
        values = None
        try:
            if n_kills >= _MAX_KILLS:
                raise InputError(f"its worker was killed {n_kills} times; memory may be too small")
            with activity(f"{name}: preparing and measuring its student"):
                result = record.result or self._train(claim, effort, is_last_round)
            # From here on, a kill costs no training.
            trial.set_user_attr("result", result.model_dump(exclude_none=True))
            state, values = TrialState.COMPLETE, objective_values(result.model_dump())
            outcome = (
                f"dev LAS {result.LAS:.2f}, {result.size_mib:.1f} MiB, "
                f"{result.words_per_s:,.0f} words/s"
            )
        except _RejectedError as error:
            state, outcome = TrialState.PRUNED, f"rejected: {error}"
        except Exception as error:
            if isinstance(error, OSError) or isinstance(error.__cause__, OSError):
                raise  # the disk's fault, not the trial's: the same command will resume it
            cause = error.cause if isinstance(error, InputError) else repr(error)
            state, outcome = TrialState.FAIL, f"failed: {cause}"
        finally:
            trial.set_user_attr("kills", n_kills)
        trial.set_user_attr("seconds", round(clock.spent, 1))
        trial.set_user_attr("outcome", outcome)
        remove_checkpoint(job_folder(claim.folder, record.round))
        trial.study.tell(trial, values, state)
        say(f"{name}: {outcome}")

    def _train(self, claim: Claim, effort: Effort, is_last_round: bool) -> Result:
        trial, record, parser = claim.trial, claim.record, claim.folder / PARSER
        if record.round == 1:
            recipe = self._first_recipe(claim)
            before = Result(LAS=0, size_mib=0, words_per_s=0)
        else:
            recipe = stored_recipe(trial.user_attrs["recipe"])
            before = self.shared.standings().results(record.round - 1)[record.trial]
        trial.set_user_attr("labelled_words", self.runner.data.cached_words())
        earlier_words = before.trained_words or 0
        model = self.runner.train(
            recipe, claim.folder, record.round, effort, earlier_words=earlier_words
        )
        seconds = seconds_spent_in(job_folder(claim.folder, record.round))
        trial.set_user_attr("training_seconds", round(seconds, 3))
        model.config.teacher_scores = self.shared.study.user_attrs["teacher_scores"]

        check_int8 = is_last_round and seconds >= _SECONDS_WORTH_AN_INT8_CHECK
        correct = self.runner.export(model, parser, las_to_reach=before.LAS, check_int8=check_int8)
        if correct is None:
            say(f"trial {record.trial}: this round lowered its dev LAS, so its parser stays")
            correct = before.correct_by_sentence()
        config, speeds = read_config(parser), self._speeds(parser, carefully=is_last_round)
        lengths = [len(sentence.words) for sentence in self.runner.data.treebank.dev]
        result = Result(
            LAS=config.scores["LAS"],
            size_mib=round(folder_size_mib(parser), 3),
            words_per_s=round(median(speeds)),
            words_per_s_spread=round(stdev(speeds)) if len(speeds) > 1 else None,
            LAS_noise=round(las_noise(correct, lengths), 2),
            correct_words=" ".join(map(str, correct)),
            parameters=count_parameters(config),
            training_seconds=round((before.training_seconds or 0) + seconds, 3),
            trained_words=(model.config.trained_words or 0) - inherited_words(model.config),
        )
        _set_constraints(trial, self.limits.excess(result.size_mib, result.words_per_s))
        return result

    def _first_recipe(self, claim: Claim) -> StudentRecipe:
        """Choose a new trial's shape, and reject one that cannot be built or breaks a limit."""
        if claim.record.trial >= self.space.n_points:
            raise _RejectedError("another worker took the space's last shape")
        try:
            if claim.record.recipe:
                recipe = stored_recipe(claim.record.recipe)
            else:
                recipe = self.space.suggest(claim.trial, self.runner.seed)
                claim.trial.set_user_attr("recipe", recipe.model_dump())
            student_shape(recipe, self.runner.teacher.config.encoder)
        except InputError as error:
            raise _RejectedError(error.cause) from None
        has_begun = (job_folder(claim.folder, 1) / JOB).exists()
        if has_begun or not any(self.limits):
            return recipe
        size, speed = self._measure_untrained(recipe, claim.folder)
        if excess := self.limits.before_last_round().excess(size, speed):
            _set_constraints(claim.trial, excess)
            causes = {
                "size": f"{size:.2f} MiB is over --max-size",
                "speed": f"about {speed:,.0f} words/s is under --min-speed",
            }
            raise _RejectedError(" and ".join(causes[limit] for limit in excess))
        return recipe

    def _measure_untrained(self, recipe: StudentRecipe, folder: Path) -> tuple[float, float]:
        """Its size and its speed, which is not timed unless it has a limit."""
        prefix = f".tmp-{secrets.token_hex(4)}-"  # `remove_leftovers` knows these, after a kill
        with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
            parser, speed = Path(scratch, PARSER), math.inf
            self.runner.write_untrained(recipe, parser)
            if self.limits.min_speed:
                speed = median(self._speeds(parser, carefully=False))
            return folder_size_mib(parser), speed

    def _speeds(self, parser: Path, *, carefully: bool) -> list[float]:
        reference = self.shared.study.user_attrs["reference"]["words_per_s"]
        ratios = self.timer.relative_speeds(parser, carefully=carefully)
        return [reference * ratio for ratio in ratios]


def _set_constraints(trial: optuna.Trial, excess: dict[str, float]) -> None:
    """The sampler learns by how much a shape breaks the limits."""
    for limit, share in excess.items():
        trial.set_constraint(limit, share)
