#!/usr/bin/env python3
"""Draw rate against list size as SVG, from the bench.tsv that run.py writes."""

import argparse
import fileinput
import math
from collections.abc import Callable, Iterator
from html import escape

from figures import Figure, Figures
from workloads import CLIFFS, EVERYDAY

WIDTH, HEIGHT = 860, 460
LEFT, RIGHT, TOP, BOTTOM = 70, 640, 44, 400
# Their rates depend on their kinds of entry or their matches, more than on their sizes.
LEFT_OUT = [*CLIFFS, *EVERYDAY, "dense-123k"]

Point = tuple[int, float, str]


def series(figures: Figures) -> Iterator[tuple[str, str, list[Point]]]:
    lines: list[tuple[str, str, Callable[[str], Figure]]] = [
        ("GPU, data on the device", "#0072b2", lambda name: figures.get(name, "gpu-device")),
        ("GPU, file in the page cache", "#56b4e9", lambda name: figures.get(name, "gpu-file")),
        ("all cores", "#009e73", figures.all_cores),
        ("one core", "#d55e00", figures.one_core),
        ("Hyperscan, one core", "#666666", lambda name: figures.get(name, "hyperscan")),
    ]
    for label, colour, figure in lines:
        points = sorted(
            (count, figure(name).rate, name)
            for name, count in figures.list_sizes.items()
            if name.split("*")[0] not in LEFT_OUT and figure(name).rate > 0
        )
        if points:
            yield label, colour, points


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def draw(figures: Figures) -> str:
    """The chart, or nothing if there is no figure for it."""
    lines = list(series(figures))
    points = [point for _, _, line in lines for point in line]
    if not points:
        return ""
    widest = max(1, math.ceil(math.log10(max(count for count, _, _ in points)) - 0.01))
    lowest = math.floor(math.log10(min(rate for _, rate, _ in points)))
    highest = math.floor(math.log10(max(rate for _, rate, _ in points))) + 1

    def x(count: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log10(count) / widest

    def y(rate: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log10(rate) - lowest) / (highest - lowest)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, TOP - 18, "GB/s, counting every occurrence", "start"),
        text((LEFT + RIGHT) / 2, HEIGHT - 14, "patterns in the list"),
    ]
    for count in (10**power for power in range(widest + 1)):
        parts.append(f'<path d="M{x(count):.0f} {TOP}V{BOTTOM}" stroke="#e4e4e4"/>')
        parts.append(text(x(count), BOTTOM + 20, f"{count:,}"))
    for rate in (10.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{LEFT} {y(rate):.0f}H{RIGHT}" stroke="#e4e4e4"/>')
        parts.append(text(LEFT - 8, y(rate) + 4, f"{rate:,g}", "end"))

    label_y = 0.0
    for label, colour, line in sorted(lines, key=lambda entry: -entry[2][-1][1]):
        path = " ".join(f"{x(count):.1f},{y(rate):.1f}" for count, rate, _ in line)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += (
            f'<circle cx="{x(count):.1f}" cy="{y(rate):.1f}" r="3.5" fill="{colour}">'
            f"<title>{escape(name)}: {rate:g} GB/s</title></circle>"
            for count, rate, name in line
        )
        label_y = max(label_y + 16, y(line[-1][1]) + 4)
        parts.append(text(RIGHT + 14, label_y, label, "start", colour))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="by default standard input")
    with fileinput.input(parser.parse_args().files) as lines:
        chart = draw(Figures(lines))
    if not chart:
        raise SystemExit("no rates to draw")
    print(chart, end="")


if __name__ == "__main__":
    main()
