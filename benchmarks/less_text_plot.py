"""The docs' plot of `less_text.py`'s students."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_STRONG, _FAINT = "#1f4e79", "#6b7682"


def draw(figures: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    words = [student["text_words"] for student in figures["students"]]
    scores = [student["scores"]["LAS"] for student in figures["students"]]
    axes.plot(words, scores, marker="o", color=_STRONG)
    for place in zip(words, scores, strict=True):
        label = f"{place[1]:.1f}"
        axes.annotate(label, place, (0, -15), textcoords="offset points", ha="center")
    levels = {"teacher": figures["teacher"], "gold alone": figures["gold_alone"]["scores"]}
    for name, level in levels.items():
        axes.axhline(level["LAS"], color=_FAINT, linestyle="--", linewidth=1)
        place, label = (0.01, level["LAS"]), f"{name}, {level['LAS']:.1f}"
        frame = axes.get_yaxis_transform()
        axes.annotate(label, place, (0, 4), frame, "offset points", color=_FAINT)
    axes.set_xscale("symlog", linthresh=min(filter(None, words)), linscale=0.6)
    axes.set_xticks(words, [f"{n:,}" if n else "none" for n in words])
    axes.minorticks_off()
    axes.margins(0.08)
    axes.set(xlabel="words of unlabeled text (log scale)", ylabel=f"LAS on {figures['split']}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
