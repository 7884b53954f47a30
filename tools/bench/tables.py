"""Markdown tables of medians, and the closing table of targets."""
import math
from collections.abc import Iterable, Sequence
from statistics import median

_targets: list[list[str]] = []


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{min(max(decimals, 0), 3)}f}"


def spread(values: Iterable[float | None]) -> str:
    """The median, and half the range."""
    known = [value for value in values if value is not None]
    if not known:
        return "-"
    middle = figure(median(known))
    decimals = len(middle.partition(".")[2])
    return f"{middle} ±{(max(known) - min(known)) / 2:,.{decimals}f}" if known[1:] else middle


def ratios(values: Iterable[float], bases: Iterable[float]) -> list[float]:
    """Round by round, since runs that were close in time met the same machine."""
    return [value / base for value, base in zip(values, bases, strict=True)]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def note_target(measure: str, values: Sequence[float], unit: str, *,
                most: float = math.inf, least: float = -math.inf) -> None:
    bound = f"at most {most:,g}" if most < math.inf else f"at least {least:,g}"
    is_met = least <= median(values) <= most
    _targets.append([measure, spread(values) + unit, bound + unit, "met" if is_met else "missed"])


def print_targets(title: str) -> None:
    if _targets:
        print_table(title, ["Measure", "stacklog", "Target", "Result"], _targets)
