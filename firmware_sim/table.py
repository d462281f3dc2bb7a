"""Profiles side by side, as the rows that the terminal and the report both show."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.methods import FAMILIES
from edge.stages import STAGES
from firmware_sim.bare_metal import Footprint
from firmware_sim.boards import Chip
from firmware_sim.cost import Range
from firmware_sim.profiling import BATTERY_WH, PAPER_MULTIPLICATIONS, Profile, Search, Stage


class Section(NamedTuple):
    title: str
    rows: dict[str, list[str]]  # a cell for each board


def rounded(value: float, digits: int = 2) -> str:
    """To a few significant digits, since an estimate has no more."""
    places = digits - 1 - math.floor(math.log10(value)) if value else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def span(estimate: Range, digits: int = 2) -> str:
    return "–".join(dict.fromkeys(rounded(end, digits) for end in estimate))


def describe(search: Search) -> str:
    picture = "a {}×{} {} frame".format(*search.frame, search.format.upper()) if search.frame else "a picture file"
    answer = f"the top {search.k} of {search.images:,} images" if search.method in FAMILIES else "its answer"
    return f"From {picture} to {answer}, by the method {search.method}"


def _kib(size: int) -> str:
    return f"{math.ceil(size / 1024):,}"


def misfit(profile: Profile) -> str:
    board = profile.board
    if isinstance(board, Chip):
        used = profile.footprint
        if used is None or used.flash > board.flash_kib << 10:
            return f"The gallery does not fit {board.name}: it needs more than its {board.flash_kib:,} KiB of flash."
        return (
            f"The search does not fit {board.name}: with its frame it takes {_kib(used.ram)} KiB of RAM, "
            f"and the chip has {board.ram_kib:,}. Try a smaller frame."
        )
    if profile.memory_bytes is None:
        return (
            f"The gallery does not fit {board.name}: searching it needs more than the board's {board.memory_mb:,} MB."
        )
    needed, left = math.ceil(profile.memory_bytes / 2**20), profile.available_bytes >> 20
    return f"The gallery does not fit {board.name}: searching it takes {needed:,} MB, and the system leaves {left:,}."


def multiplications(search: Search) -> list[str]:
    lines = []
    if search.multiplications_per_block is not None:
        paper = "{}, {} and {}".format(*PAPER_MULTIPLICATIONS)
        lines.append(f"Multiplications a block, nominal: {search.multiplications_per_block:g} (the paper's: {paper})")
    if search.multiplications_per_query is not None:
        lines.append(f"Multiplications executed a query: {search.multiplications_per_query:,}")
    return lines


def assumptions(profiles: Sequence[Profile]) -> list[str]:
    lines = [
        "Counts are exact for the emulated core. Times and energies are estimates from published board figures:",
        "one core at full clock; no time in Linux itself or waiting for the SD card; no power for a camera.",
    ]
    if any(isinstance(profile.board, Chip) for profile in profiles):
        lines.append("A microcontroller's rate and powers are assumed, not published: put your own in a board file.")
    if profiles[0].search.onnx:
        lines.append("An ONNX graph encodes and ranks in one run, which is all counted under ranking.")
    if corrected := [profile.board.name for profile in profiles if profile.board.corrections]:
        lines.append(f"Times on {', '.join(corrected)} are corrected by what edge-query bench measured.")
    return lines


def sections(profiles: Sequence[Profile], fps: float, watt_hours: float = BATTERY_WH) -> list[Section]:
    """The answer first, and then what it rests on."""

    def row(cell: Callable[[Profile], str]) -> list[str]:
        return [cell(profile) if profile.stages else "–" for profile in profiles]

    def by_stage(cell: Callable[[Stage], str]) -> dict[str, list[str]]:
        columns = [[*p.stages.values(), p.query, p.cold_search] if p.stages else [] for p in profiles]
        names = [*STAGES, "a query", "a cold search"]
        return {name: [cell(stages[at]) if stages else "–" for stages in columns] for at, name in enumerate(names)}

    def keeps_up(profile: Profile) -> str:
        return "yes" if profile.fps.low >= fps else "no" if profile.fps.high < fps else "perhaps"

    def memory(profile: Profile, size: int) -> str:
        return f"{_kib(size)} KiB" if isinstance(profile.board, Chip) else f"{size / 2**20:,.0f} MB"

    def on_chips(cell: Callable[[Footprint], int]) -> list[str]:
        return row(lambda p: _kib(cell(p.footprint)) if p.footprint else "–")

    answer = {
        "frames a second, estimated": row(lambda p: span(p.fps)),
        f"reaches {fps:g} a second": row(keeps_up),
        f"hours on {watt_hours:g} Wh, estimated": row(lambda p: span(p.battery_hours(fps, watt_hours))),
        "memory used": row(lambda p: memory(p, p.memory_bytes or 0)),
        "memory available": [memory(profile, profile.available_bytes) for profile in profiles],
        "fits": ["yes" if profile.fits else "no" for profile in profiles],
    }
    footprint = {
        "work area": on_chips(lambda used: used.work),
        "stack": on_chips(lambda used: used.stack),
        "frame": on_chips(lambda used: used.frame),
        "flash": on_chips(lambda used: used.flash),
        "flash available": [f"{p.board.flash_kib:,}" if isinstance(p.board, Chip) else "–" for p in profiles],
    }
    energy = {
        "energy a query, mJ": row(lambda p: span(p.millijoules)),
        f"power at {fps:g} a second, W": row(lambda p: span(p.watts(fps), 3)),
        "power when idle, W": row(lambda p: f"{p.board.idle_watts:g}"),
    }
    return [
        Section("The answer", answer),
        *([Section("Memory in KiB, measured", footprint)] if any(p.footprint for p in profiles) else []),
        Section("Instructions, counted", by_stage(lambda stage: f"{stage.counts.instructions:,}")),
        Section("Time in ms, estimated", by_stage(lambda stage: span(stage.ms))),
        Section("Energy, estimated", energy),
    ]


def as_text(profiles: Sequence[Profile], fps: float, watt_hours: float = BATTERY_WH) -> list[str]:
    """The lines for a terminal."""
    rows: list[list[str]] = []
    for title, cells in sections(profiles, fps, watt_hours):
        rows += [[""], [title, *(profile.board.name for profile in profiles)]]
        rows += [[f"  {name}", *values] for name, values in cells.items()]
    first, other = max(len(row[0]) for row in rows), max(len(cell) for row in rows for cell in row[1:]) + 2
    table = [(row[0].ljust(first) + "".join(cell.rjust(other) for cell in row[1:])).rstrip() for row in rows]
    search = profiles[0].search
    return [describe(search), *table, "", *multiplications(search), *assumptions(profiles)]
