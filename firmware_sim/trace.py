"""Counting instructions from qemu's log, for a qemu that takes no plugin."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import IO

LOG_ITEMS = "op,exec,nochain,strace"

# A block is listed once, as `OP:` with a ` ----` line for each instruction, and then has a `Trace` line each
# time it runs. The first field of that line is the block's address in qemu.
_EVENT = re.compile(rb"\n(?:OP:(?P<listing>(?:\n(?!Trace ).*)*)\nTrace \d+: (?P<block>\w+)|\d+ getppid\()")
_RUN = re.compile(rb"\nTrace \d+: (\w+)")


def _pieces(log: IO[bytes]) -> Iterator[bytes]:
    """The log in pieces that each begin with a line break, and that part no listing from its block."""
    rest = b"\n"
    while more := log.read(1 << 20):
        text = rest + more
        last = text.rfind(b"\nTrace ", 0, max(0, text.rfind(b"\n")))
        end = text.find(b"\n", last + 1) if last >= 0 else 0
        yield text[:end]
        rest = text[end:]
    yield rest


def totals_at_marks(log: IO[bytes]) -> list[int]:
    """The instructions executed up to each `getppid` in a log of LOG_ITEMS."""
    sizes: dict[bytes, int] = {}
    totals, total = [], 0

    def executed(text: bytes, start: int, end: int) -> int:
        return sum(sizes[block] * runs for block, runs in Counter(_RUN.findall(text, start, end)).items())

    for piece in _pieces(log):
        done = 0
        for event in _EVENT.finditer(piece):
            total += executed(piece, done, event.start())
            done = event.end()
            if event["block"]:
                sizes[event["block"]] = event["listing"].count(b"\n ----")
                total += sizes[event["block"]]
            else:
                totals.append(total)
        total += executed(piece, done, len(piece))
    return totals
