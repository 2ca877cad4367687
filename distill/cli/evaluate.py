import json
from typing import Annotated

from typer import Argument

import distill
from distill.cli import options
from distill.reporting.tables import markdown_table


def command(
    gold: Annotated[str, Argument(help="A CoNLL-U file.")],
    predicted: Annotated[str, Argument(help="A CoNLL-U file of the same text, or - for stdin.")],
    as_json: options.Json = False,
    encoding: options.Encoding = None,
) -> None:
    """Score predictions against gold annotation, as the official scorer does.

    \b
    distill parse nl test.conllu | distill evaluate test.conllu -
    """
    scores = distill.evaluate(gold, predicted, encoding=encoding)
    rows = ([name, f"{value:.2f}"] for name, value in scores.items())
    print(json.dumps(scores) if as_json else markdown_table(["metric", "F1"], rows).rstrip())
