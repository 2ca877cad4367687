"""Add a `conllu` column to a Parquet corpus with a `text` column, with Hugging Face datasets.

python examples/parse_with_datasets.py MODEL CORPUS OUT [--processes N]
"""

import argparse

import datasets

import distill


def parse(texts: list[str | None], parser: distill.Parser) -> dict[str, list[str]]:
    documents = parser.parse_many(text or "" for text in texts)
    return {"conllu": ["".join(s.to_conllu() for s in sentences) for sentences in documents]}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "corpus", "out"):
        options.add_argument(name)
    options.add_argument("--processes", type=int, default=2)
    given = options.parse_args()

    parser = distill.load(given.model, threads=1)  # it reloads itself in each process
    parsed = datasets.Dataset.from_parquet(given.corpus).map(
        parse,
        input_columns="text",
        fn_kwargs={"parser": parser},
        batched=True,
        num_proc=given.processes,
        load_from_cache_file=False,  # the cache would not notice a retrained model
    )
    parsed.to_parquet(given.out)


if __name__ == "__main__":
    main()
