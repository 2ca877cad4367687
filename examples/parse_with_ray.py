"""Add a `conllu` column to a Parquet corpus with a `text` column, on Ray Data.

python examples/parse_with_ray.py MODEL CORPUS OUT [--actors N]

It joins the cluster in RAY_ADDRESS, or starts a local one. Every node must be able to load MODEL.
"""

import argparse
import os

import pyarrow
import ray

import distill


class Parse:
    def __init__(self, model: str) -> None:
        self.parser = distill.load(model, threads=1)

    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        texts = (text or "" for text in batch["text"].to_pylist())
        parsed = ["".join(s.to_conllu() for s in one) for one in self.parser.parse_many(texts)]
        return batch.append_column("conllu", pyarrow.array(parsed, pyarrow.large_string()))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "corpus", "out"):
        options.add_argument(name)
    options.add_argument("--actors", type=int, help="by default one a core")
    given = options.parse_args()

    # If actors held every CPU, Ray would wait for ever to read the files.
    if os.environ.get("RAY_ADDRESS"):
        ray.init()
    else:
        ray.init("local", num_cpus=1 + (given.actors or os.cpu_count()), include_dashboard=False)
    n_actors = given.actors or max(1, int(ray.cluster_resources()["CPU"]) - 1)
    parsed = ray.data.read_parquet(given.corpus).map_batches(
        Parse,
        fn_constructor_args=[given.model],
        compute=ray.data.ActorPoolStrategy(size=n_actors),
        num_cpus=1,
        batch_size=256,
        batch_format="pyarrow",
    )
    parsed.write_parquet(given.out)


if __name__ == "__main__":
    main()
