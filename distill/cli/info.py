import json
from typing import Annotated, Any

from typer import Argument

import distill
from distill.cli import options
from distill.reporting.tables import markdown_table, score_table


def command(
    model: Annotated[str | None, Argument(metavar="MODEL", help=options.MODEL_HELP)] = None,
    as_json: options.Json = False,
) -> None:
    """Describe a model, or list the released parsers and the recipes.

    \b
    distill info nl
    """
    facts = distill.info(model)
    if as_json:
        print(json.dumps(facts, indent=1))
    elif model is None:
        _print_catalogue(facts)
    else:
        _print_model(facts)


def _print_catalogue(facts: dict[str, Any]) -> None:
    rows = (
        [
            name,
            parser["treebank"],
            f"{parser['scores']['LAS']:.2f}",
            f"{parser['raw_scores']['LAS']:.2f}" if parser["raw_scores"] else "",
            f"{parser['size_mib']:.1f}",
        ]
        for name, parser in facts["parsers"].items()
    )
    header = ["parser", "treebank", "LAS, gold words", "LAS, running text", "MiB"]
    print(markdown_table(header, rows))
    print("teacher recipes:", ", ".join(facts["teacher_recipes"]))
    print("student recipes:", ", ".join(facts["student_recipes"]))


def _print_model(facts: dict[str, Any]) -> None:
    print(f"{facts['kind']} in {facts['path']} (format {facts['format_version']})")
    print(f"{facts['size_mib']:.1f} MiB, {facts['precision']}")
    print(", ".join(f"{key} {value}" for key, value in facts["student"].items()))
    print(f"enhanced dependencies: {facts['graph'] or 'none'}")
    if facts["trained_words"] is not None:
        print(f"trained on {facts['trained_words']:,} words, with repeats")
    print(f"\n{facts['treebank']} {facts['split']} set, with gold words unless marked:\n")
    scores = {"teacher": facts["teacher_scores"], facts["kind"]: facts["scores"]}
    if raw := facts["raw_scores"]:
        scores["running text"] = raw
    print(score_table(scores), end="")
    if raw:
        print(f"\nF1 in running text: words {raw['Words']:.2f}, sentences {raw['Sentences']:.2f}")
