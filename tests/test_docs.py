import re
import subprocess
import sys
from pathlib import Path

import pytest

from export.build import build
from tests.support import save_scenes, scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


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
