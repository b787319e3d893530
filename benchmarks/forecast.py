"""How often the range of turns left holds, on the real sessions in a file or simulated ones."""

import argparse
import random
from collections.abc import Callable
from itertools import accumulate, count
from pathlib import Path
from statistics import median

from benchmarks import real_turns
from sessions_app.core.forecast import TURNS_KEPT, turns_left

LIMIT, START = 200_000, 15_000

Shape = Callable[[random.Random, int], float]
"""A turn's growth, as a multiple of the session's pace."""

SHAPES: dict[str, Shape] = {
    "Steady (±20%)": lambda luck, turn: luck.uniform(0.8, 1.2),
    "Uneven (log-normal, σ 0.8)": lambda luck, turn: luck.lognormvariate(-0.32, 0.8),
    "Bursts (one turn in ten is 12 times larger)": lambda luck, turn: (
        luck.uniform(0.3, 0.7) * (12 if luck.random() < 0.1 else 1)
    ),
    "Slowing (starts 3 times faster)": lambda luck, turn: (
        luck.lognormvariate(0, 0.5) * (0.7 + 1.4 * 0.85**turn)
    ),
    "Quickening (4% a turn)": lambda luck, turn: luck.lognormvariate(0, 0.5) * 0.5 * 1.04**turn,
    "Changes pace (3 times faster from turn 15)": lambda luck, turn: (
        luck.lognormvariate(0, 0.5) * (0.5 if turn < 15 else 1.5)
    ),
}


def simulate(shape: Shape, sessions: int) -> tuple[float, float, float]:
    """The share of forecasts that held, the share that filled sooner, and the median high ÷ low."""
    luck, held, sooner, widths = random.Random(7), 0, 0, []
    for _ in range(sessions):
        pace, fills = luck.uniform(2_000, 10_000), []
        for growth in accumulate(pace * shape(luck, turn) for turn in count()):
            if START + growth > LIMIT:
                break
            fills.append(round(START + growth))
        for turn, used in enumerate(fills, 1):
            if left := turns_left(fills[:turn][-TURNS_KEPT:], used, LIMIT):
                truth = len(fills) - turn
                held += left.low <= truth <= left.high
                sooner += truth < left.low
                widths.append((left.high + 1) / (left.low + 1))
    return held / len(widths), sooner / len(widths), median(widths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="as benchmarks/real_turns.py describes")
    if file := parser.parse_args().file:
        real_turns.report(file)
        return
    print("| Simulated growth | Held | Filled sooner | High ÷ low |\n|---|--:|--:|--:|")
    for name, shape in SHAPES.items():
        held, sooner, width = simulate(shape, 1_000)
        print(f"| {name} | {held:.0%} | {sooner:.0%} | {width:.1f} |")


if __name__ == "__main__":
    main()
