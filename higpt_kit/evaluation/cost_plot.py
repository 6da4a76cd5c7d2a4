"""Where everything goes in the plot of score against cost. Positions are in the unit square."""

from typing import Any

import numpy as np

from higpt_kit.arrays import Row


def cost_plot(metric: str, listed: list[tuple[Row, dict[str, Row]]]) -> dict[str, Any]:
    """`listed` is best first. A system whose cost is unknown becomes a level line."""
    shown = [(system, rows[metric]) for system, rows in listed if rows]
    timed = [(system, row) for system, row in shown if system["seconds"] is not None]
    low = min(row["low"] for _, row in timed or shown)
    high = max(row["high"] for _, row in shown)
    low, high = low - 0.04 * (high - low) - 1e-3, high + 0.04 * (high - low) + 1e-3
    powers = np.log10([max(system["seconds"], 0.01) for system, _ in timed] or [1])
    first = np.floor(powers.min() - 0.05)
    last = np.ceil(powers.max() + 0.05)
    shown = [(system, row) for system, row in shown if row["value"] >= low]
    points = [
        {
            "name": system["system"],
            "x": None
            if system["seconds"] is None
            else (np.log10(max(system["seconds"], 0.01)) - first) / (last - first),
            "label": 1 - (number + 0.5) / len(shown),
        }
        | {name: max((row[name] - low) / (high - low), 0) for name in ("value", "low", "high")}
        for number, (system, row) in enumerate(shown)
    ]
    step = next(each for each in np.outer(10.0 ** np.arange(-4, 20), [1, 2, 5]).ravel() if (high - low) / each < 8)
    return {
        "points": points,
        "x": [((power - first) / (last - first), f"{10**power:g} s") for power in np.arange(first, last + 1)],
        "y": [
            ((tick - low) / (high - low), f"{tick + 0:.4g}")
            for tick in np.arange(np.ceil(low / step), high / step) * step
        ],
    }
