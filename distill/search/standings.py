"""What a study knows of each trial's rounds, and which trials are due for the next."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import optuna
from optuna.trial import FrozenTrial, TrialState
from pydantic import BaseModel

from distill.formats.front import CurvePoint
from distill.search.plan import students_in
from distill.search.ranking import Candidate, promote

# Early timings are rough, and a student gets faster as fewer of its trees need mending.
_SPEED_ALLOWANCE = 1.1


class Result(BaseModel):
    """A student's parser after a round. A study of format 1 has only the first three."""

    LAS: float
    size_mib: float
    words_per_s: float
    words_per_s_spread: float | None = None
    LAS_noise: float | None = None
    correct_words: str = ""  # by dev sentence, with spaces between: Optuna copies lists slowly
    parameters: int | None = None
    # These two count the earlier rounds too.
    training_seconds: float | None = None
    trained_words: int | None = None

    def correct_by_sentence(self) -> list[int]:
        return [int(count) for count in self.correct_words.split()]


class RoundRecord(BaseModel):
    """One trial's work in one round."""

    outcome: str | None = None  # once it has ended
    result: Result | None = None  # it is saved first, and counts once the round has ended
    seconds: float = 0  # all that it cost
    training_seconds: float | None = None
    labelled_words: int | None = None
    started_from: float = 0  # the seconds of training that were saved at its last start
    kills: int = 0  # since its last save


def round_key(trial: int, round_number: int) -> str:
    """A finished Optuna trial cannot change, so later rounds are attributes of the study."""
    return f"trial {trial} round {round_number}"


def length_key(round_number: int) -> str:
    """The study's attribute for how long each student trains in this later round alone."""
    return f"round {round_number} seconds"


@dataclass
class History:
    """A trial, with a record for each round that it has begun."""

    trial: FrozenTrial
    rounds: list[RoundRecord]

    @classmethod
    def read(cls, trial: FrozenTrial, study_attributes: Mapping[str, Any]) -> Self:
        first = RoundRecord.model_validate(trial.user_attrs)
        if trial.state != TrialState.COMPLETE:
            first.result = None
        elif first.result is None:
            las, size, speed = trial.values
            words = trial.user_attrs.get("trained_words")
            first.result = Result(LAS=las, size_mib=size, words_per_s=speed, trained_words=words)
        if trial.state.is_finished():
            first.outcome = first.outcome or "was not needed"
        else:
            first.outcome = None
        rounds = [first]
        while (key := round_key(trial.number, len(rounds) + 1)) in study_attributes:
            record = RoundRecord.model_validate(study_attributes[key])
            if record.outcome is None:
                record.result = None
            rounds.append(record)
        return cls(trial, rounds)

    @property
    def results(self) -> list[Result]:
        return [record.result for record in self.rounds if record.result]

    @property
    def curve(self) -> list[CurvePoint]:
        return [
            CurvePoint(
                round=number,
                training_seconds=record.result.training_seconds or record.seconds,
                trained_words=record.result.trained_words,
                LAS=record.result.LAS,
            )
            for number, record in enumerate(self.rounds, start=1)
            if record.result
        ]

    def has_begun(self, round_number: int) -> bool:
        return len(self.rounds) >= round_number

    def has_ended(self, round_number: int) -> bool:
        return self.has_begun(round_number) and self.rounds[round_number - 1].outcome is not None


@dataclass
class Standings:
    """A study at one moment."""

    histories: list[History]  # by trial number
    attributes: Mapping[str, Any]

    @classmethod
    def read(cls, study: optuna.Study) -> Self:
        attributes = study.user_attrs
        return cls(
            [History.read(trial, attributes) for trial in study.get_trials(False)], attributes
        )

    def through(self, round_number: int) -> list[History]:
        """The trials that have a result of this round."""
        return [history for history in self.histories if len(history.results) >= round_number]

    def under_way(self, round_number: int) -> list[History]:
        """The trials that have begun this round and not ended it. Their workers may have died."""
        return [
            history
            for history in self.histories
            if history.has_begun(round_number) and not history.has_ended(round_number)
        ]

    def due(self, round_number: int) -> list[History]:
        """The trials that have earned a place in this later round, and not begun it."""
        earlier = round_number - 1
        rounds = {history.trial.number: earlier for history in self.through(earlier)}
        candidates = self.candidates(rounds, speed_allowance=_SPEED_ALLOWANCE)
        promoted = promote(candidates, students_in(round_number, len(self.through(1))))
        histories = [self.histories[number] for number in promoted]
        return [history for history in histories if not history.has_begun(round_number)]

    def last_round(self) -> int:
        """The last that any trial has a result of."""
        return max((len(history.results) for history in self.histories), default=0)

    def finalists(self) -> list[Candidate]:
        """The students of the last round, and those that still wait for it, as they are now."""
        last = self.last_round()
        if last == 0:
            return []
        histories = self.through(last)
        if last > 1:
            histories += self.under_way(last) + self.due(last)
        return self.candidates({one.trial.number: len(one.results) for one in histories})

    def candidates(self, rounds: Mapping[int, int], speed_allowance: float = 1) -> list[Candidate]:
        """Each of these trials as it was after the given round, if it was within the limits."""
        found = []
        for trial, round_number in rounds.items():
            result = self.histories[trial].results[round_number - 1]
            if self.is_within_limits(result, speed_allowance):
                found.append(Candidate(trial, result.LAS, result.size_mib, result.words_per_s))
        return found

    def is_within_limits(self, result: Result, speed_allowance: float = 1) -> bool:
        settings = self.attributes["settings"]
        max_size, min_speed = settings["--max-size"], settings["--min-speed"]
        is_too_large = max_size and result.size_mib > max_size
        is_too_slow = min_speed and speed_allowance * result.words_per_s < min_speed
        return not (is_too_large or is_too_slow)

    def seconds_spent(self) -> float:
        return sum(record.seconds for history in self.histories for record in history.rounds)
