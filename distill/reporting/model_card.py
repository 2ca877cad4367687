"""The README.md of an exported parser, with the metadata that the Hugging Face hub reads."""

import re
from importlib.resources import files
from itertools import pairwise

from distill.formats.folders import ModelConfig, Round
from distill.reporting.tables import escape, markdown_table, score_table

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


def model_card(config: ModelConfig, size_mib: float) -> str:
    from huggingface_hub import ModelCard, ModelCardData  # a parse-only install lacks it

    treebank = config.treebank
    rounds = config.earlier_rounds
    treebanks = [*(earlier.treebank for earlier in rounds), treebank]
    licences = "; ".join(dict.fromkeys(one.licence for one in treebanks if one.licence))
    licence = _hub_licence(licences)
    metadata = ModelCardData(
        library_name="ud-distill",
        pipeline_tag="token-classification",
        tags=["dependency-parsing", "universal-dependencies", "onnx"],
        license=licence,
        license_name="treebank-licence" if licence == "other" else None,
        language=_languages("+".join(one.name for one in treebanks)) or None,
        # An encoder from a folder is stored by the folder's name, which has no slash.
        base_model=config.pretrained
        if re.fullmatch(r"[\w.-]+/[\w.-]+", config.pretrained)
        else None,
    )
    scores = {
        f"this parser ({config.precision})": config.scores,
        "its teacher": config.teacher_scores,
        "before adapting": config.start_scores,
    }
    card = ModelCard.from_template(
        metadata,
        template_str=(files("distill.reporting") / "templates" / "card.md").read_text("utf-8"),
        treebank=escape(treebank.name),
        train_words=treebank.train_words,
        contributors=escape(treebank.contributors or ""),
        licence=escape(licences),
        has_graphs=config.graph is not None,
        shape=config.encoder,
        size_mib=size_mib,
        precision=config.precision,
        split=config.split,
        scores=score_table({name: row for name, row in scores.items() if row}),
        raw_scores=_raw_score_table(config.raw_scores) if config.raw_scores else "",
        unlabeled_text=_unlabeled_text(config),
        segmenter_text=", ".join(map(escape, config.segmenter_corpora)),
        encoder=escape(config.pretrained),
        is_adapted=bool(config.start_scores),
        earlier_rounds=list(map(_describe_round, rounds)),
        unlicensed=[escape(one.name) for one in treebanks if licences and not one.licence],
        trained_words=config.trained_words,
        words_by_round=_words_by_round(config),
        commands=_commands(config),
    )
    return f"{card}\n"


def _raw_score_table(scores: dict[str, float]) -> str:
    names = [name for name in ("Words", "Sentences", "UPOS", "LAS", "ELAS") if scores.get(name)]
    cells = [f"{scores[name]:.2f}" for name in names]
    return markdown_table(["model", *names], [["this parser", *cells]])


def _commands(config: ModelConfig) -> list[str]:
    """Of all rounds, oldest first. Rounds may share a teacher or labels, which are made once."""
    commands: list[str] = []
    rounds: list[Round | ModelConfig] = [*config.earlier_rounds, config]
    for training in rounds:
        for command in (training.teacher_command, training.label_command):
            # Where one `distill run` made both models, the teacher's command is the student's.
            if command not in (*commands, training.command):
                commands.append(command)
        commands.append(training.command)
    return [" ".join(command.splitlines()) for command in commands if command]


def _words_by_round(config: ModelConfig) -> str:
    """As a sum. Nothing for a single round, or if the words of one were not recorded."""
    totals = [*(earlier.trained_words for earlier in config.earlier_rounds), config.trained_words]
    known = [total for total in totals if total is not None]
    if len(totals) == 1 or len(known) < len(totals):
        return ""
    return " + ".join(f"{after - before:,}" for before, after in pairwise([0, *known]))


def _describe_round(earlier: Round) -> str:
    treebank = earlier.treebank
    parts = [f"{treebank.name} ({treebank.train_words:,} training words)"]
    if treebank.contributors:
        parts.append(f"annotated by {treebank.contributors}")
    if treebank.licence:
        parts.append(f"under {treebank.licence}")
    text = f"{earlier.name}, {'adapted to' if earlier.is_adapted else 'trained on'} "
    text += ", ".join(parts) + "."
    if earlier.corpora:
        text += f" Unlabeled text: {', '.join(earlier.corpora)}."
    if not earlier.is_adapted:
        text += f" Teacher: {earlier.pretrained}."
    return escape(text)


def _hub_licence(licence: str | None) -> str:
    """`cc-by-sa-4.0` for "CC BY-SA 4.0". Several licences together are `other`."""
    if not licence:
        return "unknown"
    name = "-".join(licence.lower().removeprefix("gnu ").split())
    if name == "c-uda-1.0":
        return "c-uda"
    return name if name in _HUB_LICENCES else "other"


def _languages(treebank_name: str) -> list[str]:
    """UD's files begin with an ISO 639 code, as in `nl_alpino`. A `+` joins several treebanks."""
    codes = re.findall(r"(?:^|\+)([a-z]{2,3})_[a-z]", treebank_name)
    return [code for code in dict.fromkeys(codes) if code not in _NOT_LANGUAGES]


def _unlabeled_text(config: ModelConfig) -> str:
    if not config.corpora:
        return "none but the treebank's"
    if config.start_scores:
        return f"{', '.join(map(escape, config.corpora))}, labelled by the unchanged parser"
    cached = f" ({config.cached_words:,} words in the label cache)" if config.cached_words else ""
    return f"{', '.join(map(escape, config.corpora))}, model-labelled by the teacher{cached}"
