"""The README.md of an exported parser, with the metadata that the Hugging Face hub reads."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from distill.formats.folders import AnnotationRecord, EarlierTraining, ModelConfig, TreebankRecord
from distill.reporting.pages import fill_template
from distill.reporting.tables import markdown_table, score_table
from distill.runtime.tasks import key_tasks
from distill.ud.key_scoring import is_key_metric

# fmt: off
# The hub refuses a card with a licence that it does not know. Treebanks use these.
_HUB_LICENCES = frozenset({
    "cc0-1.0", "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0",
    "cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-nc-nd-3.0",
    "cc-by-nc-nd-4.0", "cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0",
    "apache-2.0", "mit", "c-uda", "gpl-2.0", "gpl-3.0", "lgpl-3.0", "lgpl-lr",
})
# A file called `my_data.conllu` is unlikely to be Burmese.
_NOT_LANGUAGES = frozenset({"my", "our", "the", "new", "old", "all", "big", "raw", "dev", "ud"})
# fmt: on
_TASK_OF_METRIC = {"XPOS": "xpos", "UFeats": "feats", "Lemmas": "lemma"}


def model_card(config: ModelConfig, size_mib: float, dictionaries: Sequence[str] = ()) -> str:
    from huggingface_hub import ModelCardData  # a parse-only install lacks it

    treebanks = [generation.treebank for generation in _generations(config)]
    entities = list(dict.fromkeys(past.entities for past in treebanks if past.entities))
    # An adaptation to entities alone has no treebank of its own.
    trees = [past for past in treebanks if not _is_entities_alone(past)]
    trees = [past for past in trees if not past.is_text_alone]
    licences = _licences([*trees, *entities, *config.helpers])
    unlicensed = [past.name for past in trees if licences and not past.licence]
    start_licences = _distinct(config.teacher_start.licences) if config.teacher_start else ""
    if not trees and not licences:  # text alone: all that it knows comes from the start
        licences = start_licences
    hub_licence = _hub_licence(licences)
    # An encoder from a folder is stored by the folder's name, which has no slash.
    is_on_hub = re.fullmatch(r"[\w.-]+/[\w.-]+", config.pretrained)
    metadata = ModelCardData(
        library_name="ud-distill",
        pipeline_tag="token-classification",
        tags=["dependency-parsing", "universal-dependencies", "onnx"],
        license=hub_licence,
        license_name="treebank-licence" if hub_licence == "other" else None,
        language=_languages(config) or None,
        base_model=config.pretrained if is_on_hub else None,
    )
    is_adapted = bool(config.start_scores)
    distilled = [earlier for earlier in config.earlier_rounds if not earlier.is_adapted]
    return fill_template(
        "card.md",
        metadata=metadata.to_yaml(),
        config=config,
        shape=config.encoder,
        size_mib=size_mib,
        dictionaries=dictionaries,
        is_adapted=is_adapted,
        # A user's file may have any name, so an adapted parser is named after its source.
        origin=distilled[-1].treebank.name if is_adapted and distilled else None,
        changes_language=any(generation.changes_language for generation in _generations(config)),
        earlier=config.earlier_rounds,
        treebank=config.treebank,
        treebanks=treebanks,
        entities=entities,
        keys=key_tasks(config.labels),
        licences=_licences(trees),
        unlicensed=unlicensed,
        has_trees=bool(trees),
        start_licences=start_licences,
        caveat=agreement_caveat(config),
        words_by_generation=_words_by_generation(config),
        commands=_commands(config),
        score_table=partial(_score_table, config),
        raw_score_table=_raw_score_table,
    )


def agreement_caveat(config: ModelConfig) -> str:
    """What a reader must know of a model that was scored against its teacher alone."""
    if not config.treebank.is_text_alone:
        seen = "Every gold sentence was trained on, and none was left to score on."
    else:
        seen = (
            "No gold data was seen, so tags and features follow the conventions "
            "of the teacher's languages."
        )
    caveat = f"{seen} Agreement with the teacher is not accuracy, since the teacher errs too."
    start = config.teacher_start
    if start and start.unseen_scores:
        scores = start.unseen_scores.values()
        caveat += (
            f" In {len(scores)} languages that it never learned, the teacher {start.name} had "
            f"{min(scores):.0f}% to {max(scores):.0f}% of the heads and relations right."
        )
    return caveat


def _generations(config: ModelConfig) -> list[EarlierTraining | ModelConfig]:
    """Each training that led to this model, the oldest first."""
    return [*config.earlier_rounds, config]


def _is_entities_alone(treebank: TreebankRecord) -> bool:
    return treebank.entities is not None and treebank.entities.fingerprint == treebank.fingerprint


def _score_table(config: ModelConfig, models: dict[str, dict[str, float] | None]) -> str:
    """Without the columns that the treebank leaves blank, where any parser scores 100."""
    blank = {metric for metric, task in _TASK_OF_METRIC.items() if task not in config.labels}
    return score_table(
        {
            model: {metric: value for metric, value in scores.items() if metric not in blank}
            for model, scores in models.items()
            if scores
        }
    )


def _raw_score_table(scores: dict[str, float]) -> str:
    names = [name for name in ("Words", "Sentences", "UPOS", "LAS", "ELAS") if scores.get(name)]
    names += filter(is_key_metric, scores)
    cells = [f"{scores[name]:.2f}" for name in names]
    return markdown_table(["model", *names], [["this parser", *cells]])


def _commands(config: ModelConfig) -> list[str]:
    """Oldest first. Generations may share a teacher or labels, which are made once."""
    commands: list[str] = []
    for generation in _generations(config):
        for command in (generation.teacher_command, generation.label_command):
            # Where one `distill run` made both models, the teacher's command is the student's.
            if command not in (*commands, generation.command):
                commands.append(command)
        commands.append(generation.command)
    return [" ".join(command.splitlines()) for command in commands if command]


def _words_by_generation(config: ModelConfig) -> list[int]:
    """Empty for a single generation, or if the words of one were not recorded."""
    totals = [generation.trained_words for generation in _generations(config)]
    known = [total for total in totals if total is not None]
    if len(totals) == 1 or len(known) < len(totals):
        return []
    return [after - before for before, after in pairwise([0, *known])]


def _licences(treebanks: Sequence[TreebankRecord | AnnotationRecord]) -> str:
    return _distinct([treebank.licence for treebank in treebanks if treebank.licence])


def _distinct(stated: Sequence[str]) -> str:
    """Each licence once, even where one treebank's terms name several."""
    distinct = list(dict.fromkeys("; ".join(stated).split("; ")))

    def is_part_of_another(terms: str) -> bool:
        pattern = rf"(?<![\w-]){re.escape(terms)}(?![\w-]|\.\d| [\dA-Z])"
        return any(other != terms and re.search(pattern, other) for other in distinct)

    return "; ".join(terms for terms in distinct if not is_part_of_another(terms))


def _hub_licence(licence: str | None) -> str:
    """`cc-by-sa-4.0` for "CC BY-SA 4.0". Several licences together are `other`."""
    if not licence:
        return "unknown"
    name = "-".join(licence.lower().removeprefix("gnu ").split())
    if name == "c-uda-1.0":
        return "c-uda"
    return name if name in _HUB_LICENCES else "other"


def _languages(config: ModelConfig) -> list[str]:
    """Adapting keeps the language, whatever the file is called, unless it has found another."""
    adapted = [
        *(earlier.is_adapted for earlier in config.earlier_rounds),
        bool(config.start_scores),
    ]
    first = _language_codes(_generations(config)[0].treebank.name)
    languages: list[str] = []
    for generation, is_adapted in zip(_generations(config), adapted, strict=True):
        named = _language_codes(generation.treebank.name)
        if generation.treebank.language:
            languages = [generation.treebank.language]
        elif generation.changes_language:
            languages = [code for code in named if code not in first]
        elif not is_adapted:
            languages += named
    return list(dict.fromkeys(languages))


def _language_codes(treebank_name: str) -> list[str]:
    """UD's files begin with an ISO 639 code, as in `nl_alpino`. A `+` joins several treebanks."""
    codes = re.findall(r"(?:^|\+)([a-z]{2,3})_[a-z]", treebank_name)
    return [code for code in dict.fromkeys(codes) if code not in _NOT_LANGUAGES]
