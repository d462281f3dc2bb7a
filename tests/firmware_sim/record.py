"""Records the kernels' budgets, and rewrites and prints the tables of docs/benchmarks.md. `make budgets` runs this."""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, spread
from benchmarks.jobs import Job, teach
from export.evaluation.tables import table
from firmware_sim.boards import Board, all_boards, find_board
from firmware_sim.cost import milliseconds
from firmware_sim.counting import count_statements
from firmware_sim.emulator import Emulator
from firmware_sim.profiling import profile_boards
from firmware_sim.table import sections, span
from tests.firmware_sim import workloads
from tests.firmware_sim.workloads import A53, BOARDS, KERNELS, VGA, on_each

QQVGA = 160, 120
PAGE = Path(__file__).parents[2] / "docs" / "benchmarks.md"

# Published times, of which no board's figures and no constant of the model were derived. The page gives the sources.
MOBILENET_MS = {"pi3": 22, "pi4": 15}  # on all four cores
AES_KB_S = {"pi-zero": 17_060, "pi-zero2-32": 29_860, "pi4": 36_260, "pi5": 1_367_594}

# Of these boards only the Pi 5 has AES instructions, while qemu gives them to every 64-bit core.
_AES_SETUP = """
import ctypes, os
if {without_instructions}:
    os.environ["OPENSSL_armcap"] = "1"
ssl, pointer = ctypes.CDLL("libcrypto.so.3"), ctypes.c_void_p
ssl.EVP_CIPHER_CTX_new.restype = ssl.EVP_aes_256_cbc.restype = pointer
context, block, written = pointer(ssl.EVP_CIPHER_CTX_new()), ctypes.create_string_buffer(16384), ctypes.c_int()
assert ssl.EVP_EncryptInit_ex(context, pointer(ssl.EVP_aes_256_cbc()), None, bytes(32), bytes(16))
def encrypt(size):
    assert ssl.EVP_EncryptUpdate(context, block, ctypes.byref(written), block, size)
"""


def aes_counts(board):
    """For 16 KiB of AES-256-CBC, less the Python that calls it."""
    setup = _AES_SETUP.format(without_instructions=board in ("pi-zero2-32", "pi4"))
    *_, call, whole = count_statements(Emulator.of(board), setup, ["encrypt(0)"] * 9 + ["encrypt(16384)"], caches=True)
    return whole._replace(instructions=whole.instructions - call.instructions)


def kernel_table(bench):
    folder = workloads.save_galleries(bench.scratch)
    cases = [(A53, False), *((board, True) for board in BOARDS)]
    counts = on_each(lambda case: workloads.kernel_counts(folder, *case), cases)
    budgets = {board: counts[board, True] for board in BOARDS}
    workloads.BUDGETS.write_text(json.dumps(budgets, indent=2, ensure_ascii=False) + "\n", "utf-8")
    rows = []
    for name in KERNELS:
        plain, neon, *others = (counts[case][name] for case in cases)
        rows.append([name, f"{neon:,}", f"{plain:,}", f"{plain / neon:.1f}×", *(f"{count:,}" for count in others)])
    return table(["Instructions", "A53, NEON", "A53, plain C", "Ratio", "ARMv7, NEON", "ARMv6"], rows)


def frame_table(bench):
    rows = []
    for board in workloads.FRAME_GOALS:
        counts = workloads.frame_counts(bench, board)
        rows.append([f"`{board}`", f"{statistics.median(counts):,.0f}", f"{max(counts):,}"])
    rows.append([f"MobileNetV3-Small on `{A53}`", f"{workloads.mobilenet_counts(bench.model, A53).instructions:,}", ""])
    return table(["Instructions", "Median frame", "Costliest"], rows)


def board_table(bench):
    gallery = bench.saved(bench.gallery("signature", 10_000))
    boards = [name for name, board in all_boards().items() if isinstance(board, Board)]
    profiles = profile_boards(gallery, bench.jpeg, boards, frame=VGA)
    answer, _, times, energy = (section.rows for section in sections(profiles, 10))
    rows = [[name, *answer[name]] for name in ("frames a second, estimated", "memory used")]
    rows += [["energy a query, mJ, estimated", *energy["energy a query, mJ"]]]
    rows += [["a cold search, ms, estimated", *times["a cold search"]]]
    return table(["", *(f"`{name}`" for name in boards)], rows)


def _jpegs(folder):
    return sorted(folder.rglob("*.jpg"))


def _car_park(folder):
    truth = json.loads((folder / "truth.json").read_text())
    start = [["zone", name, ",".join(map(str, np.ravel(corners)))] for name, corners in truth["zones"].items()]
    frame, states = max(truth["frames"].items(), key=lambda one: min(map([*one[1].values()].count, ("free", "taken"))))
    zones = {state: [f"--zone={zone}" for zone in states if states[zone] == state] for state in ("free", "taken")}
    lessons = [([folder / "frames" / frame], ["--label", state, *zones[state]]) for state in zones]
    return Job(start, lessons, _jpegs(folder / "frames"), None)


def _belt(video, folder):
    """The empty belt, and then one plug as it passes."""
    chosen = "select='eq(n,10)+between(n,260,380)*not(mod(n,12))',crop=ih*4/3:ih"
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", video, "-vf", chosen, "-vsync", "0", folder / "belt%02d.png"], check=True
    )
    empty, *plugs = sorted(folder.glob("belt*.png"))
    return Job([["add", str(empty), "--background", "--method", "inspect"]], [(plugs[:-1], [])], plugs[-1:], None)


def _job_cases(bench):
    """A gallery of each job that `add` teaches, with a picture to ask it about."""
    lego, cookies, empty = bench.data / "lego", bench.data / "inspection" / "cookies", bench.scratch / "empty.jpg"
    Image.open(_jpegs(lego / "empty")[0]).resize(QQVGA).save(empty, quality=95)
    parts = [(spread(_jpegs(label), 5), ["--label", label.name]) for label in sorted((lego / "gallery").iterdir())]
    jobs = {"objects": Job([["add", str(empty), "--background"]], parts, _jpegs(lego / "queries"), None)}
    for name in "tray", "marbles":
        folder = bench.data / "counting" / name
        lesson = _jpegs(folder / "teach"), ["--method", "detector"]
        jobs[f"detector, {name}"] = Job([], [lesson], _jpegs(folder / "queries"), None)
    lesson = _jpegs(cookies / "good"), ["--method", "inspect"]
    jobs["inspection"] = Job([], [lesson], _jpegs(cookies / "queries" / "good"), None)
    jobs["inspection, belt"] = _belt(bench.data / "rigs" / "plugs" / "video.mp4", bench.scratch)
    jobs["40 zones"] = _car_park(bench.data / "parking")
    for name, job in jobs.items():
        teach(job, path := Path(bench.new_path()))
        yield name, path, job.queries[0]


def chip_table(bench):
    def row(name, cost):
        used = cost.footprint
        sizes = (f"{size / 1024:.1f}" for size in (used.work + used.stack, used.flash))
        return [name, f"`{cost.board.name}`", span(cost.fps), f"{cost.query.counts.instructions:,}", *sizes]

    rows = []
    for method, formats in {"signature": ("yuv420", "rgb565"), "region": ("yuv420",)}.items():
        gallery = bench.saved(bench.gallery(method, 100))
        for format in formats:
            chips = workloads.CHIPS if (method, format) == ("signature", "yuv420") else ["cortex-m4"]
            costs = profile_boards(gallery, bench.jpeg, chips, format=format)
            rows += [row(f"`{method}`, {format.upper()}", cost) for cost in costs]
    for name, gallery, picture in _job_cases(bench):
        rows.append(row(name, *profile_boards(gallery, picture, ["cortex-m4"], k=1, frame=QQVGA)))
    return table(["", "Core", "Frames a second, estimated", "Instructions", "RAM, KiB", "Flash, KiB"], rows, 2)


def check_table(bench):
    def row(program, name, estimate, published):
        inside = "yes" if estimate.low <= published <= estimate.high else "no"
        return [
            program,
            f"`{name}`",
            span(estimate),
            f"{published:.3g}",
            f"{estimate.middle / published - 1:+.0%}",
            inside,
        ]

    rows = []
    for name, ms in MOBILENET_MS.items():
        board = find_board(name)
        alone = milliseconds(workloads.mobilenet_counts(bench.model, name, caches=True), board)
        rows.append(row("MobileNetV3-Small", name, alone.times(1 / board.cores, 1 / board.cores), ms))
    for name, speed in AES_KB_S.items():
        rows.append(row("AES-256-CBC, 16 KiB", name, milliseconds(aes_counts(name), find_board(name)), 16384 / speed))
    return table(["Program", "Board", "Estimate, ms", "Published, ms", "Error of the middle", "In range"], rows, 2)


TABLES = {
    "kernels": kernel_table,
    "frame": frame_table,
    "boards": board_table,
    "chips": chip_table,
    "check": check_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--only", choices=TABLES, nargs="+", default=TABLES, help="`kernels` records the budgets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.data, arguments.model, Path(scratch))
        for name in arguments.only:
            text = TABLES[name](bench)
            print(text, end="\n\n", flush=True)
            if name == "kernels":  # its counts are kept in budgets.json
                continue
            before, opening, rest = PAGE.read_text("utf-8").partition(f"<!-- counts {name} -->\n")
            PAGE.write_text(f"{before}{opening}{text}\n{rest[rest.index('<!-- /counts -->') :]}", "utf-8")


if __name__ == "__main__":
    main()
