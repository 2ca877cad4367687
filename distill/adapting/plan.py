"""One adaptation: how long it trains, and its steps up to the tuned model."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from distill.adapting.examples import CorrectionChunks, ReplayChunks
from distill.adapting.extending import ExtendedModel
from distill.adapting.features import WrittenFeatures, deleted_features, has_own_xpos
from distill.adapting.format_2 import restore_format_2_weights
from distill.adapting.network_training import tune_network
from distill.adapting.replay_text import corpus_lines, synthetic_lines, words_by_upos
from distill.adapting.segmenter_training import adapt_segmenter
from distill.adapting.stopping import set_weights, weights_of
from distill.base.clock import Clock
from distill.base.progress import activity
from distill.data.corpus import Corpus
from distill.data.held_out import HeldOut
from distill.data.treebank import Treebank
from distill.formats.adapt_recipe import AdaptRecipe
from distill.formats.starts import Start
from distill.model.checkpoint import Checkpoint
from distill.model.reopening import reopen
from distill.runtime.load import load
from distill.training.estimates import Cost, forward_seconds, training_cost
from distill.training.finishing import scored_split
from distill.training.workspace import Workspace
from distill.ud.samples import count_words, sample_of
from distill.ud.sentence import Sentence

# Of the user's words, repeats included. A few sentences need some steps too, and many need not
# be seen as often.
_LEAST_WORDS, _MOST_WORDS = 15_000, 150_000
_BUDGET_GAIN = 2  # how many times as long a budget lets it train; more only learns by heart
_CHECKED_WORDS = 3000  # of dev, to decide when to stop
_CALIBRATION_WORDS = 3000  # of the user's, and as many of the replayed text
_COMPARED_WORDS = 4000  # of ordinary text, for the report
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Tuned:
    model: Checkpoint  # whose folder has its segmenter
    untrained: torch.Tensor  # its weights before the training
    n_words: int
    calibration: list[list[str]]  # sentences like those that it will parse


@dataclass(frozen=True)
class Plan:
    start: Start
    treebank: Treebank
    corpus: Corpus
    can_use_corpus: bool  # there is one, in the start's language
    changes_language: bool
    recipe: AdaptRecipe
    has_stated_epochs: bool
    seed: int
    device: torch.device

    @property
    def written_features(self) -> WrittenFeatures | None:
        """None without replay: nothing old is to be kept, so the user's features are all."""
        return self._features if self.recipe.reminder_share else None

    @cached_property
    def _features(self) -> WrittenFeatures:
        sample = sample_of(self.treebank.train, _COMPARED_WORDS)
        parsed = list(load(self.start.folder).reannotate(sample))
        return WrittenFeatures(self.treebank.train, all_are_output=has_own_xpos(sample, parsed))

    @cached_property
    def deleted_features(self) -> dict[str, list[str]]:
        """By UPOS, what the adapted parser is to leave out."""
        if self.changes_language:
            return {}
        gold = [*self.treebank.train, *self.treebank.dev]
        output = list(filter(self._features.is_output, gold))
        corrected = zip(output, load(self.start.folder).reannotate(output), strict=True)
        return deleted_features(gold, corrected, self.start.config.deleted_features)

    def n_words(self, clock: Clock) -> float:
        """The most that it trains on, replay included."""
        own = self.recipe.epochs * count_words(self.treebank.train)
        if not self.has_stated_epochs:
            own = min(max(own, _LEAST_WORDS), _MOST_WORDS)
            if clock.is_limited:
                own *= _BUDGET_GAIN
        return own / (1 - self.recipe.reminder_share)

    def cost(self, clock: Clock) -> Cost:
        shape, batch_pieces = self.start.config.encoder, self.recipe.batch_pieces
        cost = training_cost(shape, self.device, self.n_words(clock), batch_pieces=batch_pieces)
        replaying = forward_seconds(
            shape, self.device, self.n_words(clock) * self.recipe.reminder_share
        )
        seconds = cost.seconds + replaying + self.reserve()
        return replace(cost, seconds=min(clock.left, seconds))

    def reserve(self) -> float:
        """The seconds for the export and the scores, before and after, which run on the CPU."""
        n_words = 4 * _CALIBRATION_WORDS + 2 * _COMPARED_WORDS + 2 * count_words(self.treebank.dev)
        n_words += 2 * count_words(scored_split(self.treebank)[1])
        return 4 + forward_seconds(self.start.config.encoder, _CPU, n_words)

    def tune(
        self,
        work: Workspace,
        segmenter_work: Workspace,
        before: Path,
        *,
        n_words: float,
        earlier: Path | None,
    ) -> Tuned:
        """Train segmenter and network on at most `n_words`, from where they stopped.

        `before` is the start as an exported parser, and `earlier` the adapted parser of the last
        generation, if there is one to go on from.
        """
        train, held_out = self.treebank.train, HeldOut.of(treebank=self.treebank)
        torch.manual_seed(self.seed)
        with activity("adapt: comparing the sentences with the parser's own annotation"):
            start = reopen(self.start.folder, self.device)
            parsed = list(load(before).reannotate(train))
            if written := self.written_features:
                pairs = zip(train, parsed, strict=True)
                train = [written.completed(*pair, start.config.labels) for pair in pairs]
            extended = ExtendedModel.of(
                start,
                train,
                parsed,
                keys=self.treebank.keys,
                changes_language=self.changes_language,
            )
            lines = self._replay_lines(before, parsed, held_out, n_words)
        adapt_segmenter(start.folder, self.treebank, lines, segmenter_work, seed=self.seed)

        extended.model.config.deleted_features = self.deleted_features
        network = extended.model.network
        untrained = weights_of(network)
        if earlier and (adapted := reopen(earlier)).config.labels == extended.model.config.labels:
            set_weights(network, weights_of(adapted.network))
        replay = ReplayChunks(lines, start, extended, held_out) if lines else None
        if not replay:
            n_words *= 1 - self.recipe.reminder_share
        n_before = restore_format_2_weights(
            extended.model,
            work.folder,
            segmenter_work.folder,
            lambda: ExtendedModel.of(start, self.treebank.train, parsed).model,
        )
        n_trained = n_before + tune_network(
            extended.model,
            CorrectionChunks(start, extended),
            replay,
            sample_of(self.treebank.dev, _CHECKED_WORDS),
            self.written_features,
            self.recipe,
            work,
            n_words=max(1, n_words - n_before),
            reserve=self.reserve(),
            seed=self.seed,
        )
        calibration = [sentence.forms for sentence in sample_of(train, _CALIBRATION_WORDS)]
        if replay:
            calibration += replay.forms(0)
        network.to(_CPU)
        return Tuned(
            replace(extended.model, folder=segmenter_work.folder),
            untrained.cpu(),
            n_trained,
            calibration,
        )

    def ordinary_lines(self, before: Path) -> tuple[list[str], str]:
        """Text that was not trained on, to compare the parsers on; and a description of it."""
        if self.can_use_corpus:
            held_out = HeldOut.of(treebank=self.treebank)
            if lines := corpus_lines(self.corpus, held_out, _COMPARED_WORDS, held_back=True):
                return lines, "the corpus, held back from training"
        parser = load(before)
        parsed = list(parser.reannotate(sample_of(self.treebank.train, _COMPARED_WORDS)))
        forms = words_by_upos(parser, before)
        lines = synthetic_lines(forms, parsed, _COMPARED_WORDS, seed=self.seed + 1)
        return lines, (
            "nonsense made up from the parser's vocabulary, on which parsers differ more than on "
            "real text; a --corpus gives real figures"
        )

    def _replay_lines(
        self, before: Path, parsed: list[Sentence], held_out: HeldOut, n_words: float
    ) -> list[str]:
        if not self.recipe.reminder_share:
            return []
        n_words *= self.recipe.reminder_share
        if self.can_use_corpus:
            return corpus_lines(self.corpus, held_out, n_words)
        return synthetic_lines(words_by_upos(load(before), before), parsed, n_words, seed=self.seed)
