"""The rows that bench_matching prints, as run.py keeps them and chart.py reads them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

INSTRUCTION_SETS = ["avx512", "avx2", "neon", "portable"]  # best first


@dataclass(frozen=True)
class Figure:
    """A measure that was refused, or not taken, has NaN for its time and rate."""

    seconds: float = math.nan
    rate: float = math.nan
    size: int = 0
    refused: bool = False


class Figures:
    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.rows: list[tuple[str, str, Figure]] = []
        self.list_sizes: dict[str, int] = {}
        self.add(lines)

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            match [cell.strip() for cell in line.split("\t")]:
                case ["workload", "measure", *_]:
                    pass
                case [workload, "patterns", count]:
                    self.list_sizes[workload] = int(count)
                case [workload, measure, cell] if cell.startswith("REFUSED"):
                    self.rows.append((workload, measure, Figure(refused=True)))
                case [workload, measure, seconds]:
                    self.rows.append((workload, measure, Figure(float(seconds))))
                case [workload, measure, seconds, rate, _, _, size, _]:
                    figure = Figure(float(seconds), float(rate), int(size))
                    self.rows.append((workload, measure, figure))

    def all(self, workload: str, measure: str) -> list[Figure]:
        return [row[2] for row in self.rows if row[:2] == (workload, measure)]

    def get(self, workload: str, *measures: str) -> Figure:
        """The first of these measures that was taken."""
        return next((f for measure in measures for f in self.all(workload, measure)), Figure())

    def one_core(self, workload: str) -> Figure:
        return self.get(workload, *INSTRUCTION_SETS)

    def all_cores(self, workload: str) -> Figure:
        return self.get(workload, *(row[1] for row in self.rows if row[1].startswith("threads-")))

    def is_refused(self, workload: str) -> bool:
        return any(name == workload and figure.refused for name, _, figure in self.rows)
