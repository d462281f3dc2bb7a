import argparse
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import headline
from benchmarks.blocks import blocks_of
from export.build import build
from tests.support import save_scenes, scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PROGRAMS = {"edge-query": "edge.cli", "edge-export": "export.cli", "edge-sim": "firmware_sim.cli"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("name", ["python.md", "file-format.md"])
def test_a_pages_python_runs_as_written(name, tmp_path):
    build([save_scenes(tmp_path / "photos", range(2), range(2))], tmp_path / "shelf.msgpack", "region")
    scene(1, 5).save(tmp_path / "photo.jpg")
    code = "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL))
    assert "thing1/0.jpg" in subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)


def commands_in(page):
    """The words of each example, up to any pipe or redirection. A synopsis names its arguments in capitals."""
    for line in page.read_text().replace("\\\n", " ").splitlines():
        if re.match(rf"\s*({'|'.join(PROGRAMS)}) ", line) and not re.search(r"\[| [A-Z]{3,}\b", line):
            yield shlex.split(re.split(r" [|>] ", line)[0], comments=True)


def test_every_example_is_a_command_that_its_program_accepts():
    examples = [words for page in PAGES for words in commands_in(page)]
    assert len(examples) > 50
    for program, command, *words in examples:
        parser = argparse.ArgumentParser(f"{program} {command}")
        importlib.import_module(f"{PROGRAMS[program]}.{command}").configure(parser)
        parser.parse_intermixed_args(words)


def test_the_readmes_table_agrees_with_the_page_of_figures():
    figures = blocks_of((ROOT / "docs" / "benchmarks.md").read_text())
    assert blocks_of((ROOT / "README.md").read_text())["headline"].strip() == headline.jobs(figures)


def test_the_source_names_only_pages_that_exist():
    sources = (path for folder in ("edge", "export", "firmware_sim") for path in (ROOT / folder).rglob("*.*"))
    texts = (path.read_text("utf-8") for path in sources if path.suffix in {".py", ".c", ".h", ".toml"})
    named = {name for text in texts for name in re.findall(r"docs/[\w/-]+\.md", text)}
    assert named
    assert not [name for name in named if not (ROOT / name).is_file()]
