"""What an encoder's three large parts weigh, and how that falls from XLM-R base to a student."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from distill.model.sizes import Dimensions
from distill.reporting.pages import fill_template
from distill.reporting.tables import Table

# By key: the part's name, and its complexity in time and in space.
_PARTS = {
    "embeddings": ("piece embeddings", "O(n)", "O(ve)"),
    "attention": ("self-attention", "O(l(nh² + n²h))", "O(gh²)"),
    "feed_forward": ("feed-forward", "O(lnhi)", "O(ghi)"),
    "total": ("total", "", ""),
}
_XLM_R = Dimensions(vocab=250_000, embedding=768, hidden=768, inner=3072, layers=12, groups=12)
# De Kok and Beer's changes, each with the number of the step that it changes.
_CHANGES: list[tuple[str, int, dict[str, int]]] = [
    ("a monolingual vocabulary", 0, {"vocab": 30_000}),
    ("half the width", 1, {"hidden": 384, "embedding": 384}),
    ("shared layers, narrow embeddings", 2, {"groups": 6, "embedding": 128}),
    ("half the layers", 2, {"layers": 6, "groups": 6}),
]


class Step(NamedTuple):
    """One change of shape on the way from XLM-R base to a student."""

    name: str
    parent: int  # the number of the step that this one changes
    before: Dimensions
    after: Dimensions

    def reductions(self) -> dict[str, float]:
        """How many times smaller each part becomes."""
        before, after = _mib(self.before), _mib(self.after)
        return {part: round(before[part] / max(after[part], 0.001), 2) for part in _PARTS}


def steps_down_to(name: str, student: Dimensions) -> list[Step]:
    steps = [Step("XLM-R base", 0, _XLM_R, _XLM_R)]
    for change, parent, values in _CHANGES:
        before = steps[parent].after
        steps.append(Step(change, parent, before, before._replace(**values)))
    return [*steps, Step(name, 0, _XLM_R, student)]


def size_record(shape: Dimensions, steps: Sequence[Step] = ()) -> dict[str, Any]:
    """As `distill.size` returns it."""
    record: dict[str, Any] = {"student": shape._asdict()}
    record |= {f"{part}_mib": size for part, size in _mib(shape).items()}
    if steps:
        record["steps"] = [
            {
                "step": step.name,
                "from": step.parent,
                **size_record(step.after),
                "reductions": step.reductions(),
            }
            for step in steps
        ]
    return record


def size_page(shape: Dimensions, steps: Sequence[Step]) -> str:
    """In Markdown."""
    header = ["component", "time", "space", "XLM-R base (MiB)", "this shape (MiB)"]
    rows = [
        [*cells, f"{_mib(_XLM_R)[part]:,.1f}", f"{_mib(shape)[part]:,.1f}"]
        for part, cells in _PARTS.items()
    ]
    return fill_template(
        "size.md",
        shape=_symbols(shape),
        parts=Table(header, rows, n_names=3),
        steps=_steps_table(steps) if steps else None,
    )


def _mib(shape: Dimensions) -> dict[str, float]:
    """In fp32, by part."""
    weights = (
        shape.embedding_weights,
        shape.groups * shape.attention_weights,
        shape.groups * shape.feed_forward_weights,
        shape.total_weights,
    )
    return {part: round(4 * n / 2**20, 3) for part, n in zip(_PARTS, weights, strict=True)}


def _steps_table(steps: Sequence[Step]) -> Table:
    rows = []
    for number, step in enumerate(steps):
        if number == 0:
            shape = _symbols(step.after)
        else:
            shape = f"from {step.parent}: {_symbols(step.after, unless_as_in=step.before)}"
        sizes = [
            f"{size:,.1f}" if times == 1 else f"{size:,.1f} ({times:.1f}x)"
            for size, times in zip(
                _mib(step.after).values(), step.reductions().values(), strict=True
            )
        ]
        rows.append([f"{number}. {step.name}", shape, *sizes])
    return Table(["step", "shape", *(name for name, _, _ in _PARTS.values())], rows, n_names=2)


def _symbols(shape: Dimensions, unless_as_in: Dimensions | None = None) -> str:
    """Such as `h=384 l=6`: each dimension by its first letter."""
    return " ".join(
        f"{key[0]}={value}"
        for key, value in shape._asdict().items()
        if value and value != getattr(unless_as_in, key, None)
    )
