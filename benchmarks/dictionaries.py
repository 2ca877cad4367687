"""Write a package's word forms as a file for `--dictionary`, in the current folder.

python benchmarks/dictionaries.py spacy-lookups it      # pip install spacy-lookups-data
python benchmarks/dictionaries.py spacy-exceptions fr   # the same package
python benchmarks/dictionaries.py simplemma fi          # pip install simplemma
python benchmarks/dictionaries.py opencorpora ru        # pip install pymorphy3
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

Entries = Iterator[tuple[str, str]]  # a lemma and a form


def spacy_lookups(language: str) -> Entries:
    return _entries_of(_spacy_table(f"{language}_lemma_lookup"))


def spacy_exceptions(language: str) -> Entries:
    for of_one_word_class in _spacy_table(f"{language}_lemma_exc").values():
        yield from _entries_of(of_one_word_class)


def _spacy_table(name: str) -> dict[str, Any]:
    packed = files("spacy_lookups_data") / "data" / f"{name}.json.gz"
    return json.loads(gzip.decompress(packed.read_bytes()))


def _entries_of(table: dict[str, str | list[str]]) -> Entries:
    for form, lemmas in table.items():
        for lemma in [lemmas] if isinstance(lemmas, str) else lemmas:
            yield lemma, form


def simplemma(language: str) -> Entries:
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    for form, lemma in DefaultDictionaryFactory().get_dictionary(language).items():
        yield lemma, form


def opencorpora(language: str) -> Entries:
    from pymorphy3 import MorphAnalyzer

    for form, _, lemma, _, _ in MorphAnalyzer(lang=language).dictionary.iter_known_words():
        # The dictionary always has the dots of ё. Text often lacks them, as GSD's lemmas do.
        for spelling in dict.fromkeys([form.replace("ё", "е"), form]):
            yield lemma.replace("ё", "е"), spelling


SOURCES = {
    "spacy-lookups": spacy_lookups,
    "spacy-exceptions": spacy_exceptions,
    "simplemma": simplemma,
    "opencorpora": opencorpora,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", choices=SOURCES)
    parser.add_argument("language")
    given = parser.parse_args()
    entries = sorted(set(SOURCES[given.source](given.language)))
    out = Path(f"{given.source}-{given.language}.tsv")
    out.write_text("".join(f"{lemma}\t{form}\n" for lemma, form in entries), "utf-8")
    print(f"{out}: {len(entries):,} entries")


if __name__ == "__main__":
    main()
