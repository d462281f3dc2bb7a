"""The libraries of Raspberry Pi OS Bookworm, which are the oldest that the runtime supports."""

import re
import shutil
import subprocess
import sys

import pytest

from edge import Gallery
from edge.methods import FAMILIES
from export.build import build
from tests.install.conftest import Environment
from tests.support import assert_refused, save_scenes

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="these versions have wheels only up to 3.11")


@pytest.fixture(scope="module")
def oldest(dist, tmp_path_factory):
    """An environment that had those libraries, and then installed the wheel. `added` is what that changed."""
    environment = Environment(tmp_path_factory.mktemp("oldest"))
    environment.pip("install", "numpy==1.24.2", "Pillow==9.4.0", "msgpack==1.0.3", "pytest", "hypothesis")
    environment.pip("install", "paho-mqtt==1.6.1", "pyserial==3.5", "aiohttp==3.8.4", "jinja2")
    before = set(environment.pip("list", "--format=freeze").split())
    environment.pip("install", dist["wheel"])
    environment.added = before ^ set(environment.pip("list", "--format=freeze").split())
    return environment


def test_installing_upgrades_nothing(oldest):
    assert [line.partition("==")[0].replace("_", "-") for line in oldest.added] == ["edge-vq"]


def test_the_runtimes_tests_pass(oldest, repository, shared):
    for entry in ("tests", "docs"):  # some tests run the docs' examples
        shutil.copytree(repository / entry, oldest.folder / entry)
    for entry in ("README.md", "pyproject.toml"):
        shutil.copy(repository / entry, oldest.folder)
    needs_workstation = re.compile(r"^(from|import) (export|benchmarks|onnx|playwright)\b", re.MULTILINE)
    files = [
        path for path in oldest.folder.glob("tests/edge/**/test_*.py") if not needs_workstation.search(path.read_text())
    ]
    assert " passed" in oldest.run(
        "python", "-m", "pytest", "-q", "-m", "not slow", *sorted(files), EDGE_SHARED=str(shared)
    )


@pytest.mark.parametrize("method", FAMILIES)
def test_a_gallery_built_with_the_newest_gives_the_same_first_matches(method, oldest, tmp_path):
    build([save_scenes(tmp_path / "photos", range(6), range(2))], tmp_path / "g.msgpack", method)
    queries = save_scenes(tmp_path / "queries", range(8), [2])
    answers, gallery = oldest.json("search", tmp_path / "g.msgpack", queries), Gallery.open(tmp_path / "g.msgpack")
    assert len(answers) == 8
    for answer in answers:
        assert answer["matches"][0]["name"] == gallery.search(answer["query"]).matches[0].name


def test_a_command_whose_extra_is_missing_names_the_install_line(oldest):
    command = [oldest.folder / "venv/bin/edge-export", "build", "photos", "-o", "g.msgpack"]
    assert_refused(
        subprocess.run(command, cwd=oldest.folder, capture_output=True, text=True), 'pip install ".[export]"'
    )
