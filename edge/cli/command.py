"""What the three programs share: dispatch to a command, one-line errors, exit statuses and safe printing."""

import argparse
import contextlib
import functools
import importlib
import io
import json
import os
import signal
import sys
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TextIO, cast

from edge import __version__
from edge.engine import backend
from edge.errors import EdgeError, UsageError, require
from edge.imaging.frame import Crop, Size


def _is_shown(character: str) -> bool:
    """Wide and no-break spaces, and the joiners of Persian and emoji, are ordinary parts of names."""
    return character.isprintable() or character in "\u200c\u200d" or unicodedata.category(character) == "Zs"


def printable(text: object) -> str:
    """Text for a terminal, with control characters, and bytes that are not UTF-8, as escapes."""
    return "".join(c if _is_shown(c) else c.encode("unicode_escape").decode() for c in str(text))


def say(message: object) -> None:
    """One line for the user, on stderr."""
    print(printable(message), file=sys.stderr)


def print_json(value: object) -> None:
    """One line of JSON, in ASCII, so that no name reaches a terminal raw."""
    print(json.dumps(value).replace("\x7f", "\\u007f"))


class _Outliving:
    """A stream that drops its text once its reader has left, as `head` does, so that the command's work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self.reader_left = stream, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _try(self, call: Callable[..., object], *text: str) -> None:
        try:
            call(*text)
        except BrokenPipeError:
            self.reader_left = True
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def write(self, text: str) -> int:
        self._try(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._try(self._stream.flush)


def reader_left() -> bool:
    """Whether nobody reads stdout any more. A command that does nothing but print may then stop."""
    return isinstance(sys.stdout, _Outliving) and sys.stdout.reader_left


class Failures:
    """Names each failure that a command carries on after, and gives the exit status."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, error: EdgeError) -> None:
        self.count += 1
        say(error)

    @property
    def status(self) -> int:
        return 1 if self.count else 0


def typed(
    parse: Callable[[str], Any], expected: str = "", fits: Callable[[Any], bool] = lambda value: True
) -> Callable[[str], Any]:
    """An argument type. Text that cannot be parsed or does not fit is not `expected`, unless a UsageError says why."""

    def value_of(text: str) -> Any:
        try:
            if fits(value := parse(text)):
                return value
        except UsageError as error:
            raise argparse.ArgumentTypeError(str(error).rstrip(".")) from None
        except (TypeError, ValueError):
            pass
        raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}")

    return value_of


def _digits(text: str) -> int:
    if not text.isdecimal():  # `int` would take a sign, spaces and underscores
        raise ValueError(text)
    return int(text)


def whole_number(low: int, high: int = 2**31 - 1) -> Callable[[str], int]:
    return typed(_digits, f"a whole number from {low} to {high:,}", lambda value: low <= value <= high)


def size_of(text: str) -> Size:
    """From `WxH`."""
    width, height = map(_digits, text.lower().replace("×", "x").split("x"))
    return width, height


share_argument = typed(float, "a number from 0 to 1", lambda value: 0 <= value <= 1)


def add_acceptance(parser: argparse.ArgumentParser) -> None:
    """The options that decide what is known. They set `threshold` or `min_confidence`."""
    option = parser.add_mutually_exclusive_group().add_argument
    least = "the least confidence, from 0 to 1, that counts as known (edge-query info shows the gallery's own)"
    option("--min-confidence", type=share_argument, metavar="P", help=least)
    option("--no-unknown", dest="min_confidence", action="store_const", const=0.0, help="always name the first match")
    option("--threshold", type=whole_number(0), metavar="GAP", help="decide by the gap instead: the greatest known one")


class Once(argparse.Action):
    """For an option whose earlier value would be passed over in silence if it were given again."""

    remedy = ", so run the command for each"

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, *_: Any) -> None:
        if getattr(namespace, self.dest) is not None:
            raise argparse.ArgumentError(self, f"may be given only once{self.remedy}")
        setattr(namespace, self.dest, value)


class _OneCrop(Once):
    remedy = "; to watch several parts of the view, make zones with edge-query zone"


def add_crop(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--crop", type=typed(Crop.of), action=_OneCrop, metavar="L,T,R,B", help=meaning)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None = None, **_: object) -> None:
        # With a fixed width, argparse does not import shutil and its compressors to ask the terminal for one.
        layout = functools.partial(argparse.RawDescriptionHelpFormatter, width=100)
        super().__init__(prog, description=description, formatter_class=layout)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. See {self.prog} --help.")


def _dispatch(program: str, package: str, commands: Mapping[str, str], extra: str | None, words: list[str]) -> int:
    if not words or words[0] not in commands:
        parser = _Parser(program, description=sys.modules[package].__doc__)
        parser.add_argument("--version", action="version", version=f"edge-vq {__version__}")
        choices = parser.add_subparsers(metavar="COMMAND", required=True)
        for name, summary in commands.items():
            choices.add_parser(name, help=summary)
        parser.parse_args(words)
        parser.error("the command comes first")
    # Only the chosen command is imported: start-up time is most of a search.
    name, path = f"{program} {words[0]}", f"{package}.{words[0]}"
    command = require(path, extra, name) if extra else importlib.import_module(path)
    parser = _Parser(name, description=command.__doc__)
    command.configure(parser)
    # Intermixed parsing allows options among the pictures, but loses a `--`.
    arguments = (parser.parse_args if "--" in words else parser.parse_intermixed_args)(words[1:])
    backend.choose()
    try:
        return command.run(arguments)
    finally:
        sys.stdout.flush()


def run_program(
    program: str, package: str, commands: Mapping[str, str], argv: Sequence[str] | None, extra: str | None = None
) -> int:
    """Run the command that argv names, and return the exit status. A failure is told in one line.

    commands: a summary for each name. `package.name` is a module with `configure(parser)`, `run(arguments)`
    and a docstring, ending in an example, that is its --help.
    extra: the extra that installs what these modules import.
    """
    if not (sys.stdout and sys.stderr):  # their descriptors would go to the next files that are opened
        say("stdout or stderr is closed. To discard it, send it to /dev/null.")
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr has it: a locale may lack a name's letters
    if argv is None:  # stopping a service must unwind as Ctrl-C does, or temporary files stay behind
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    stdout, stderr = (cast(TextIO, _Outliving(stream)) for stream in (sys.stdout, sys.stderr))
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr), warnings.catch_warnings():
        say_once = functools.cache(say)
        warnings.showwarning = lambda message, *_, **__: say_once(str(message))
        try:
            return _dispatch(program, package, commands, extra, list(sys.argv[1:] if argv is None else argv))
        except EdgeError as error:
            say(error)
            return 2 if isinstance(error, UsageError) else 1
        except OSError as error:
            say(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        except MemoryError:
            say(f"{program} ran out of memory.")
        except KeyboardInterrupt:
            say("Interrupted.")
            return 130
        return 1
