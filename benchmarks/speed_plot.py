"""The docs' plot of `speed.py`'s throughput."""

from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

_ROWS = {
    "tiny": "tiny student",
    "default": "default student",
    "spaCy": "spaCy en_core_web_sm",
    "XLM-R": "bare XLM-R base",
    "teacher": "teacher",
}
_COLOURS = {"1 core": "#8fb8de", "2 cores": "#1f4e79"}
_BAR = 0.38


def draw(speeds: dict[str, list[int]], path: Path) -> None:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    handles = {}
    for row, name in enumerate(_ROWS):
        timed = [cores for cores in _COLOURS if f"{name}, {cores}" in speeds]
        for place, cores in enumerate(timed):
            speed = median(speeds[f"{name}, {cores}"])
            y = row + _BAR * (place - (len(timed) - 1) / 2)
            handles[cores] = axes.barh(y, speed, _BAR, color=_COLOURS[cores])
            axes.bar_label(handles[cores], [f"{speed:,.0f}"], padding=3)
    axes.set_yticks(range(len(_ROWS)), _ROWS.values())
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("words a second, from ready tokens")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(handles.values(), handles.keys(), loc="lower right", frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
