"""Small, fast Universal Dependencies parsers, distilled from a fine-tuned encoder.

The names in `__all__` are the public interface. Each is imported on first use, so that
parsing never waits for torch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from distill.base.errors import InputError
    from distill.integrations.serving import serve
    from distill.integrations.spacy_pipeline import load_spacy
    from distill.parsing.load import load
    from distill.parsing.parse import parse
    from distill.parsing.parse_files import parse_files
    from distill.parsing.parser import Parser
    from distill.search.sweep import sweep
    from distill.stages.adapt import adapt
    from distill.stages.compare import compare
    from distill.stages.evaluate import evaluate
    from distill.stages.export import export
    from distill.stages.info import info
    from distill.stages.label import label
    from distill.stages.report import report
    from distill.stages.run import run
    from distill.stages.size import size
    from distill.stages.stats import stats
    from distill.stages.student import student
    from distill.stages.teacher import teacher
    from distill.ud.sentence import Sentence, Token, Word

__version__ = "0.1.0"

# ONNX Runtime reads this when it is imported. Left on, it stores a device id and uploads events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "InputError",
    "Parser",
    "Sentence",
    "Token",
    "Word",
    "adapt",
    "compare",
    "evaluate",
    "export",
    "info",
    "label",
    "load",
    "load_spacy",
    "parse",
    "parse_files",
    "report",
    "run",
    "serve",
    "size",
    "stats",
    "student",
    "sweep",
    "teacher",
]

_OUTSIDE_STAGES = {
    "InputError": "base.errors",
    "Parser": "parsing.parser",
    "Sentence": "ud.sentence",
    "Token": "ud.sentence",
    "Word": "ud.sentence",
    "load": "parsing.load",
    "load_spacy": "integrations.spacy_pipeline",
    "parse": "parsing.parse",
    "parse_files": "parsing.parse_files",
    "serve": "integrations.serving",
    "sweep": "search.sweep",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'distill' has no attribute {name!r}")
    module = _OUTSIDE_STAGES.get(name, f"stages.{name}")
    return getattr(import_module(f"distill.{module}"), name)


def __dir__() -> list[str]:
    return __all__
