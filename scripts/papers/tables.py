"""Markdown tables of figures over seeds, beside what a paper printed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Result:
    """One experiment's figure for each seed, the paper's figure, and the median to reach."""

    name: str
    figures: Sequence[float]
    paper: float | None = None
    bar: float | None = None

    @property
    def missed(self) -> bool:
        return self.bar is not None and bool(median(self.figures) < self.bar - 1e-9)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print each row as it comes, so that a slow table shows its progress."""
    print(f"\n## {title}\n")
    print("| " + " | ".join(header) + " |")
    print("|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


def print_results(title: str, results: Iterable[Result], digits: int = 1) -> bool:
    """Print least, median and best for each result. Returns whether every bar was reached."""
    results = list(results)

    def cells(result: Result) -> list[str]:
        spread = (pick(result.figures) for pick in (min, median, max))
        figures = (result.paper, *spread, result.bar)
        shown = ["" if figure is None else f"{figure:.{digits}f}" for figure in figures]
        return [result.name, *shown[:-1], shown[-1] + " MISSED" * result.missed]

    header = ["Experiment", "Paper", "Least", "Median", "Best", "Bar"]
    print_table(title, header, map(cells, results))
    return not any(result.missed for result in results)
