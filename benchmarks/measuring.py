"""What the benchmark scripts share."""

import json
from pathlib import Path
from typing import Any

from distill.reporting.measure import available_cores, hardware

RESULTS = Path(__file__).parent / "results"


def save_result(name: str, figures: dict[str, Any]) -> None:
    text = json.dumps({"hardware": hardware(), "cores": available_cores(), **figures}, indent=1)
    (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    print(text)
