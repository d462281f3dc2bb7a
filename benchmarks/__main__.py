"""Run the benchmarks on one thread, and print their tables as Markdown.

example:
  python -m benchmarks --data ../shared/data --model ../shared/models/mobilenetv3-small.onnx timed --write
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import PARTS, UNTIMED
from benchmarks.bench import SETS, Bench
from benchmarks.publish import machine, publish
from edge.cli.command import say
from edge.errors import EdgeError

GROUPS = {
    "timed": [part for part in PARTS if part not in UNTIMED],
    "untimed": [part for part in PARTS if part in UNTIMED],
}


def _arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {part:10}{summary}" for part, summary in PARTS.items())
    about, _, example = str(__doc__).partition("\n\n")
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=f"{about}\n\nparts:\n{listing}",
        epilog=example,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", metavar="PART", nargs="*", help="a part, timed or untimed (default: all)")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=f"holds {', '.join(SETS)}")
    parser.add_argument("--model", type=Path, required=True, metavar="FILE", help="MobileNetV3-Small, as ONNX")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="tiny sizes, only to see that the parts run")
    size.add_argument("--write", action="store_true", help="also put the tables and the plot in the docs")
    arguments = parser.parse_intermixed_args()
    named = [part for word in arguments.parts or PARTS for part in GROUPS.get(word, [word])]
    arguments.parts = list(dict.fromkeys(named))
    for part in set(named) - set(PARTS):
        parser.error(f"there is no part {part!r}")
    for path in (arguments.model, *(arguments.data / name / "gallery" for name in SETS)):
        if not path.exists():
            parser.error(f"{path} does not exist")
    return arguments


def main() -> int:
    arguments, status = _arguments(), 0
    print(machine())
    with tempfile.TemporaryDirectory(prefix="edge-vq-bench-") as scratch:
        os.environ["XDG_STATE_HOME"] = scratch  # or a live watch would leave a history among the user's
        bench = Bench(arguments.data, arguments.model, Path(scratch), arguments.quick)
        for part in arguments.parts:
            start = time.monotonic()
            try:
                findings = importlib.import_module(f"benchmarks.{part}").run(bench)
            except EdgeError as error:
                say(f"{part}: {error}")
                status = 1
                continue
            print(f"\n## {part}: {PARTS[part]}", *findings.tables, sep="\n\n", flush=True)
            say(f"{part} took {time.monotonic() - start:.0f} s.")
            if arguments.write:
                publish(part, findings)
    return status


if __name__ == "__main__":
    sys.exit(main())
