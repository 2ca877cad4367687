"""Models side by side: accuracy, size and speed, in each of the formats."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from distill.evaluation.calibration import N_BINS, calibration_error
from distill.evaluation.measuring import ModelResult
from distill.evaluation.significance import LEVEL, PERMUTATIONS
from distill.model.sizes import count_parameters, shape_name
from distill.reporting.columns import ReportFormat, latex_with_note, render_records, table_of
from distill.reporting.glossary import glossary
from distill.reporting.pages import (
    Block,
    Glossary,
    Lead,
    Note,
    Plot,
    Summary,
    html_page,
    markdown_page,
)
from distill.reporting.plots import Point, reliability_plot, trade_off_plot
from distill.reporting.tables import SIGNIFICANT, Table, score_names
from distill.ud.key_scoring import is_key_metric
from distill.ud.scoring import METRICS

# fmt: off
MODEL_COLUMNS = (
    "name", "shape", "parameters", "backend", "precision", *METRICS, "raw_LAS",
    "calibration_error", "size_mib", "shrink", "words_per_s", "sentences_per_s", "speedup",
    "threads", "hardware", "timed_words",
)
# fmt: on


@dataclass(frozen=True)
class ModelReport:
    """The parts of a report. Each model is set against the first."""

    results: Sequence[ModelResult]
    scored_on: str  # such as "nl_alpino test set, gold words"

    def render(
        self, format: ReportFormat, columns: Sequence[str] = (), *, width: int | None = None
    ) -> str:
        """`columns` are keys of `MODEL_COLUMNS`. `width` is that of a terminal, for Markdown."""
        if format in ("json", "csv"):
            return render_records(self.records(), format, columns)
        if format == "tex":
            return latex_with_note(self.table(columns or self._paper_columns()), self.note())
        table = self.table(columns)
        blocks: list[Block] = [Lead(conclusion(self.results)), table, Note(self.note())]
        if format == "md":
            return markdown_page(blocks, width=width)
        blocks = [summary(self.results), *blocks, *self.plots(), self.glossary(table)]
        return html_page("Accuracy, size and speed", blocks)

    def records(self) -> list[dict[str, Any]]:
        """As `distill.report` returns them. Each has the note, so that no format loses it."""
        note = self.note()
        of_keys = [name for result in self.results for name in result.scores if is_key_metric(name)]
        return [
            _record(result, self.results[0], of_keys) | {"note": note} for result in self.results
        ]

    def table(self, columns: Sequence[str] = ()) -> Table:
        return table_of(self.records(), columns or self._usual_columns())

    def note(self) -> str:
        """On the test set, the hardware and the table's marks."""
        first, last = self.results[0], self.results[-1]
        note = f"Scores: {self.scored_on}"
        if self._raw_column():
            note += "; raw LAS is from running text"
        note += f". {speed_note(self.results)}"
        n_timings = [len(result.speed.timings) for result in self.results]
        fewest, most = min(n_timings), max(n_timings)
        if most > 1:
            count = most if fewest == most else f"{fewest} to {most}"
            note += f"; median ± standard deviation of {count} timings"
        note += f". Run in {self._backends()}."
        if last.las_margin is not None:
            note += (
                f" {SIGNIFICANT} marks a LAS that differs from the {first.name}'s at p < {LEVEL}, "
                f"as estimated from the timed sentences. The {last.name}'s difference has a 95% "
                f"interval of ±{last.las_margin:.2f}. Other scores are not tested."
            )
        elif last.p_values:
            note += (
                f" {SIGNIFICANT} differs from {first.name} at p < {LEVEL}, in a paired permutation "
                f"test over sentences ({PERMUTATIONS:,} permutations, each score by itself)."
            )
        return note

    def plots(self) -> list[Plot]:
        plots = []
        if len(self.results) > 1:
            points = list(map(_point, self.results))
            caption = (
                "Accuracy against speed and against size. Both are on a logarithmic axis, where "
                "equal distances are equal ratios."
            )
            plots.append(Plot(partial(trade_off_plot, points, ["words a second", "MiB"]), caption))
        bins = {result.name: result.reliability for result in self.results if result.reliability}
        if bins:
            caption = (
                f"Can confidence be trusted? Words are sorted by it into {N_BINS} bins of equal "
                "width. A point is a bin, and the number beside it counts its words. Below the "
                "diagonal the model is too sure, and above it too modest. Right means head and "
                "relation, on gold words."
            )
            plots.append(Plot(partial(reliability_plot, bins), caption))
        return plots

    def glossary(self, table: Table) -> Glossary:
        terms = ["LAS", "MiB", "words/s", *table.header, "gold words"]
        if any(result.reliability for result in self.results):
            terms.append("ECE")
        if self.results[-1].p_values:
            terms.append("p")
        return glossary(terms)

    def _usual_columns(self) -> list[str]:
        scores = [result.scores for result in self.results]
        segmenting = [name for name in ("Words", "Sentences") if any(s[name] < 100 for s in scores)]
        columns = ["shape", "precision", "parameters", *segmenting, *score_names(*scores)]
        if len(self.results) == 1:
            return [*columns, *self._raw_column(), "size_mib", "words_per_s"]
        return [*columns, *self._raw_column(), "size_mib", "shrink", "words_per_s", "speedup"]

    def _paper_columns(self) -> list[str]:
        """As many as fit the width of an article's text."""
        return ["shape", "parameters", "UAS", "LAS", *self._raw_column(), "size_mib", "words_per_s"]

    def _raw_column(self) -> list[str]:
        return ["raw_LAS"] if any("LAS" in result.raw_scores for result in self.results) else []

    def _backends(self) -> str:
        """With their precision, since a table may have no column for either."""
        names = defaultdict(list)
        for result in self.results:
            names[f"{result.precision} on {result.backend}"].append(result.name)
        if len(names) == 1:
            return next(iter(names))
        return " and ".join(f"{backend} ({', '.join(names[backend])})" for backend in names)


def summary(results: Sequence[ModelResult]) -> Summary:
    rows = [
        {
            "name": result.name,
            "LAS": result.scores["LAS"],
            # Rounded as in the records, so that the last digits agree with the whole table's.
            "size_mib": round(result.size_mib, 3),
            "words_per_s": round(result.speed.words_per_s, 1),
        }
        for result in results
    ]
    table = table_of(rows, list(rows[0]))
    return Summary(table.header, table.rows)


def speed_note(results: Sequence[ModelResult]) -> str:
    """How the models were timed, for a note that has named the test set."""
    speed = results[0].speed
    threads = "1 thread" if speed.threads == 1 else f"{speed.threads} threads"
    return f"Speed: {speed.n_words:,} of its words, {threads}, {speed.hardware}"


def conclusion(results: Sequence[ModelResult]) -> str:
    """One sentence, on the last model against the first, or on the only one."""
    first, last = results[0], results[-1]
    reached = f"{last.name} reaches LAS {last.scores['LAS']:.2f}"
    if "LAS" in last.raw_scores:
        reached += f" on gold words and {last.raw_scores['LAS']:.2f} from running text"
    if len(results) == 1:
        return (
            f"{reached}, at {last.speed.words_per_s:,.0f} words a second "
            f"and {last.size_mib:,.1f} MiB."
        )
    gain = round(last.scores["LAS"] - first.scores["LAS"], 2)
    if gain == 0:
        verdict = "has the same LAS"
    elif last.p_values.get("LAS", 1) < LEVEL:
        verdict = f"{'gains' if gain > 0 else 'loses'} {abs(gain):.2f} LAS (significant)"
    else:
        verdict = f"differs by {gain:+.2f} LAS, which may be chance"
    speed = _ratio(last.speed.words_per_s / first.speed.words_per_s)
    size = _ratio(last.size_mib / first.size_mib)
    return (
        f"{reached}; against {first.name} it {verdict}, and is {speed} as fast and {size} as large."
    )


def _ratio(ratio: float) -> str:
    if ratio < 0.1:
        return f"1/{1 / ratio:,.0f}"
    if ratio < 0.95:
        return f"{ratio:.0%}"
    if ratio < 1.05:
        return "about"
    return f"{ratio:,.1f} times"


def _point(result: ModelResult) -> Point:
    costs = result.speed.words_per_s, result.size_mib
    return Point(result.name, result.scores["LAS"], costs, cost_spreads=[result.speed.spread])


def _record(result: ModelResult, first: ModelResult, of_keys: Sequence[str]) -> dict[str, Any]:
    """The keys of the JSON, in the order of the CSV's columns. `of_keys` are all models'."""
    speed, shape, bins = result.speed, result.config.encoder, result.reliability
    bin_keys = "from", "to", "words", "confidence", "accuracy"
    return {
        "model": result.given,
        **{name: score for name, score in result.scores.items() if name not in of_keys},
        **{name: result.scores.get(name) for name in of_keys},
        "size_mib": round(result.size_mib, 3),
        "words_per_s": round(speed.words_per_s, 1),
        "sentences_per_s": round(speed.sentences_per_s, 1),
        "speedup": round(speed.words_per_s / first.speed.words_per_s, 2),
        "shrink": round(first.size_mib / result.size_mib, 2),
        "backend": result.backend,
        "precision": result.precision,
        "threads": speed.threads,
        "hardware": speed.hardware,
        "timed_words": speed.n_words,
        "name": result.name,
        "shape": shape_name(shape.model_dump()),
        "parameters": count_parameters(result.config),
        "words_per_s_spread": None if speed.spread is None else round(speed.spread, 1),
        "rounds": len(speed.timings),
        "raw_LAS": result.raw_scores.get("LAS"),
        "raw_scores": dict(result.raw_scores),
        "calibration_error": round(calibration_error(bins), 4) if bins else None,
        "reliability": [dict(zip(bin_keys, part, strict=True)) for part in bins],
        **{f"{key}_p_value": result.p_values.get(key) for key in (*METRICS, *of_keys, "raw_LAS")},
    }
