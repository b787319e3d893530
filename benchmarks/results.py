from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    measure: str
    ours: float
    baseline: float
    least: float | None = None
    most: float | None = None

    def __str__(self) -> str:
        if not self.baseline:
            return f"| {self.measure} | {self.ours:,.2f} | not installed | | |"
        ratio = self.ours / self.baseline
        target = f"≥ {self.least:g}" if self.least else f"≤ {self.most:g}" if self.most else ""
        met = (self.least or 0) <= ratio <= (self.most or ratio)
        figures = (f"{n:,.0f}" if n >= 100 else f"{n:.3g}" for n in (self.ours, self.baseline))
        cells = [self.measure, *figures, f"{ratio:.2f}", target if met else f"{target}, **missed**"]
        return f"| {' | '.join(cells)} |"
