"""Fuzz one reader with atheris, on kernels compiled with the sanitizers. It needs `pip install atheris`.

FOLDER keeps the seeds, the corpus and each failing input. Give such an input to run just that again.

example:
  python -m tests.fuzz galleries /tmp/fuzz --seconds 60
"""

import argparse
import importlib
import os
import sys
import warnings
from pathlib import Path

from tests.sanitizers import sanitized_environment

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("target", choices=["galleries", "streams", "pictures"])
parser.add_argument("folder", type=Path, metavar="FOLDER")
parser.add_argument("--seconds", type=int, default=60)
parser.add_argument("--input", help="a failing input")
arguments = parser.parse_args()
folder, module = arguments.folder, f"tests.fuzz.{arguments.target}"
corpus = folder / arguments.target
atheris = importlib.import_module("atheris")

if "EDGE_KERNELS_LIBRARY" not in os.environ:
    corpus.mkdir(parents=True, exist_ok=True)
    if arguments.target == "galleries" and not any(folder.glob("*.msgpack")):
        importlib.import_module(module).write_seeds(folder)
    runtime = f"{atheris.path()}/asan_with_fuzzer.so"  # under GCC's, libFuzzer would see no coverage
    os.execve(sys.executable, sys.orig_argv, sanitized_environment(folder, runtime))

with atheris.instrument_imports(include=["edge"]):
    target = importlib.import_module(module).Target(folder)
    for family in set(importlib.import_module("edge.methods").FAMILIES.values()):
        importlib.import_module(f"edge.methods.{family}")
    importlib.import_module("edge.objects.background")

warnings.simplefilter("error")
limits = [f"-max_total_time={arguments.seconds}", "-timeout=20", "-rss_limit_mb=2048", "-max_len=48", "-len_control=0"]
atheris.Setup([sys.argv[0], *limits, f"-artifact_prefix={folder}/", arguments.input or str(corpus)], target)
atheris.Fuzz()
