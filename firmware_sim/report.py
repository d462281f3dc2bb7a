"""Profiles as one self-contained page."""

import math
from collections.abc import Sequence
from pathlib import Path

import jinja2

from edge.stages import EACH_QUERY
from firmware_sim import cost, table
from firmware_sim.profiling import BATTERY_WH, Profile


def page(profiles: Sequence[Profile], gallery: str, image: str, fps: float, watt_hours: float = BATTERY_WH) -> str:
    ran = [profile for profile in profiles if profile.stages]
    # The axis of time is logarithmic, and runs over whole decades that include the frame interval.
    times = [1000 / fps, *(ms for profile in ran for ms in profile.query.ms)]
    first, last = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1

    def kinds(profile: Profile) -> list[float]:
        return [part.high for part in cost.parts_of(profile.query.counts, profile.board)]

    source = Path(__file__).with_name("report.html").read_text("utf-8")
    return jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True).render(
        profiles=profiles,
        ran=ran,
        gallery=gallery,
        image=image,
        fps=fps,
        table=table,
        sections=table.sections(profiles, fps, watt_hours),
        stages=EACH_QUERY,
        kinds=kinds,
        ticks=[10.0**power for power in range(first, last + 1)],
        place=lambda ms: round(100 * (math.log10(ms) - first) / (last - first), 2),
    )
