"""Running a gallery's C export on a bare microcontroller core, under qemu."""

import dataclasses
import itertools
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from edge.cli.command import say
from edge.engine.thumbnail import SPACES
from edge.errors import EdgeError, PictureError
from edge.imaging.frame import Crop, Frame
from edge.recognition.confidence import STORED, Acceptance
from edge.recognition.layout import Layout
from edge.recognition.library import Answers
from edge.results import Result
from export.firmware import folder as exported
from export.firmware.memory import FORMATS, flash_bytes
from firmware_sim.boards import Chip
from firmware_sim.cache import cached, digest
from firmware_sim.compiler import compile_with_zig, plugin_options
from firmware_sim.formats import RawFrame

_HARNESS = Path(__file__).with_name("firmware")
_FLAGS = [
    "-std=c99",
    "-Os",
    "-g0",
    "-ffunction-sections",
    "-fdata-sections",
    "-fomit-frame-pointer",
    "-fno-unwind-tables",
]
_MARK = 0x40  # where the function that ends each stage lies in flash
_REQUEST = struct.Struct("<4d5i" + "I4i" * 3 + "i4x")  # firmware/main.c's `request`
_MOST_FRAME_BYTES = (16 << 20) - _REQUEST.size
MOST_FLASH_BYTES = 4 << 20  # of the emulated machines


class Footprint(NamedTuple):
    """Bytes, as measured. Flash includes the simulator's own program, of under 1 KiB."""

    flash: int
    work: int
    stack: int
    frame: int

    @property
    def ram(self) -> int:
        return self.work + self.stack + self.frame


class Run(NamedTuple):
    result: Result
    footprint: Footprint
    instructions: list[int]
    """For the thumbnail, encoding and ranking, if they were counted."""


def _laid_out(picture: Frame | RawFrame, address: int) -> tuple[list[int], bytes]:
    """The request's last fields, from its format on, and the pixels, which will lie at address."""
    if isinstance(picture, RawFrame):
        return [FORMATS.index(picture.format), len(picture.data), address, *picture.size, *[0] * 13], picture.data
    planes, fields = list(map(np.ascontiguousarray, picture.planes)), [-1, 0]
    starts = list(itertools.accumulate((plane.nbytes for plane in planes), initial=address))
    for channel in range(3):
        plane, start = (planes[channel], starts[channel]) if len(planes) == 3 else (planes[0], address + channel)
        step = 1 if len(planes) == 3 else 3
        fields += [start, plane.shape[1], plane.shape[0], plane.shape[1] * step, step]
    return [*fields, SPACES[picture.space]], b"".join(plane.tobytes() for plane in planes)


def find_qemu(chip: Chip) -> str:
    if (found := shutil.which(chip.target.qemu)) is None:
        raise EdgeError(f"Emulating {chip.name} needs {chip.target.qemu}. Run: sudo apt install {chip.target.package}")
    return found


@dataclasses.dataclass(frozen=True)
class Firmware:
    """A gallery's export, linked for a chip."""

    chip: Chip
    layout: Layout
    answers: Answers
    program: Path

    @classmethod
    def built(cls, chip: Chip, stored: Any, folder: Path) -> "Firmware":
        """Export a gallery's recogniser and compile it into an empty folder, which must last as long as the result."""
        core, layout = chip.target, exported.exportable(stored)
        find_qemu(chip)
        if (flash := flash_bytes(layout)) > MOST_FLASH_BYTES * 0.95:
            raise EdgeError(f"The gallery takes {flash >> 10:,} KiB of flash, which is more than can be emulated.")
        texts = exported.files(layout)
        addresses = {"flash": core.flash, "ram": core.ram, "request": core.request, "mark": core.flash + _MARK}
        texts["link.ld"] = Template((_HARNESS / "link.ld").read_text("utf-8")).substitute(addresses)
        texts["main.c"] = (_HARNESS / "main.c").read_text("utf-8")
        for name, text in texts.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
        flags = ["-target", core.triple, f"-mcpu={core.features}", *_FLAGS, f"-I{folder / 'src'}"]
        library = _library(flags[:-1], core.name, [folder / name for name in texts if name.startswith("src/evq/")])
        own = [folder / "main.c", folder / "src" / "edge_vq_gallery.c"]
        linking = ["-T", str(folder / "link.ld"), "-Wl,--gc-sections", "-Wl,-e,start"]
        compile_with_zig([*flags, *linking], [*own, *library], folder / "firmware.elf", f"the gallery for {chip.name}")
        return cls(chip, layout, stored.library.answers, folder / "firmware.elf")

    def search(
        self,
        picture: Frame | RawFrame,
        k: int,
        crop: Crop | None = None,
        acceptance: Acceptance = STORED,
        counted: bool = False,
    ) -> Run:
        """One call of evq_search. picture: not yet cropped. crop, acceptance: in place of the gallery's own."""
        core = self.chip.target
        fields, pixels = _laid_out(picture, core.request + _REQUEST.size)
        if len(pixels) > _MOST_FRAME_BYTES:
            raise PictureError(f"A picture of {len(pixels):,} bytes is more than the emulated {self.chip.name} holds.")
        settings = [
            *(crop or self.layout.crop or (0, 0, 1, 1)),
            k,
            *acceptance.over(self.layout.acceptance).numbers(),
        ]
        with tempfile.TemporaryDirectory(prefix="edge-sim-") as folder:
            Path(folder, "request").write_bytes(_REQUEST.pack(*settings, *fields) + pixels)
            command = [find_qemu(self.chip), *core.machine.split(), "-display", "none", "-semihosting", "-nic", "none"]
            command += [
                "-kernel",
                str(self.program),
                "-device",
                f"loader,file=request,addr={core.request},force-raw=on",
            ]
            command += plugin_options("counts", f"at={core.flash + _MARK}") if counted else []
            ran = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            said = ran.stderr.strip().rpartition("\n")[2]
            if ran.returncode:
                raise EdgeError(f"The search failed on {self.chip.name}: {said}")
            totals = (
                [int(line.split()[0]) for line in Path(folder, "counts").read_text().splitlines()] if counted else []
            )
        flash, work, stack, *answer = np.frombuffer(bytes.fromhex(said), ">i4").tolist()
        steps = [now - before for before, now in itertools.pairwise(totals)]
        return Run(self.answers.result(iter(answer)), Footprint(flash, work, stack, len(pixels)), steps)


def _library(flags: list[str], core: str, files: list[Path]) -> list[Path]:
    """The library's object files, which serve every gallery."""

    def make(folder: Path) -> None:
        say(f"Compiling the library for {core}.")
        for number, source in enumerate(file for file in files if file.suffix == ".c"):
            compile_with_zig([*flags, "-c"], [source], folder / f"{number:03}-{source.stem}.o", source.name)

    return sorted(cached(f"firmware/{core}-{digest(flags, files)}", make).glob("*.o"))
