import base64
import io
import os
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from export.build import build
from export.cli import main
from tests.support import run, scene

NAME, LABEL = '<b>&"é.jpg', "<script>'{{ 1 }}$x$"


class Page(HTMLParser):
    """The tags and texts of a page, and each tile's picture, caption and name."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.tiles, self._tile = [], [], [], None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "figure":
            self._tile = [None]
        elif tag == "img":
            self._tile[0] = Image.open(io.BytesIO(base64.b64decode(dict(attributes)["src"].partition(",")[2])))

    def handle_data(self, data):
        self.texts.append(data)
        if self._tile and data.strip() and data != "photo not found":
            self._tile.append(data)

    def handle_endtag(self, tag):
        if tag == "figure":
            self.tiles.append(self._tile)
            self._tile = None


def save(folder, view, seeds=(0, 1, 2)):
    for seed, label in zip(seeds, (LABEL, "plain", "bell\a"), strict=True):
        (folder / label).mkdir(parents=True)
        scene(seed, view).save(folder / label / NAME)
    return folder


@pytest.fixture
def report(tmp_path):
    """Queries with the gallery's own names, of which two show each other's thing."""
    build([save(tmp_path / "photos", 0)], tmp_path / "g.msgpack", "color")
    save(tmp_path / "asked", 1, seeds=(1, 0, 2))

    def write(*options):
        words = ["eval", tmp_path / "g.msgpack", tmp_path / "asked", "--report", tmp_path / "page.html", *options]
        assert main(list(map(str, words))) == 0
        return Page((tmp_path / "page.html").read_text("utf-8"))

    return write


def shows(picture, seed, view):
    return np.abs(np.asarray(picture, int) - np.asarray(scene(seed, view).resize(picture.size))).mean() < 6


def test_the_page_shows_each_query_beside_its_matches_and_needs_no_other_file(report):
    page = report()
    query, first = next(page.tiles[n : n + 2] for n in (0, 4, 8) if page.tiles[n][2] == f"plain/{NAME}")
    assert (first[1:], shows(query[0], 0, 1), shows(first[0], 0, 0)) == (["1. wrong", f"{LABEL}/{NAME}"], True, True)
    assert page.tiles[8][1].startswith("query, AP 1.000")
    assert {"Labels most confused", "Each label", "recall", "bell\\x07"} <= set(page.texts)
    links = [value for _, found in page.tags for key, value in found.items() if key.endswith(("src", "href"))]
    assert all(link.startswith(("data:", "#")) for link in links)


def test_a_photo_of_the_same_name_is_never_shown_for_one_that_has_moved(report, tmp_path, capsys):
    shutil.rmtree(tmp_path / "asked/bell\a")  # only the queries that differ from their namesakes stay
    moved = shutil.move(tmp_path / "photos", tmp_path / "far/away")
    assert [picture is None for picture, _, _ in report().tiles] == [False, True, True, True] * 2
    assert "Give --photos" in capsys.readouterr().err
    assert all(picture for picture, _, _ in report("--photos", moved).tiles)


def test_the_page_and_the_sheet_find_photos_by_the_names_that_the_gallery_gave_them(report, tmp_path):
    """Alone, a folder that was one of several sources would give other names."""
    scene(5).save(tmp_path / "lone.jpg")
    build([tmp_path / "photos", tmp_path / "lone.jpg"], tmp_path / "g.msgpack", "color")
    shutil.rmtree(tmp_path / "asked")
    save(tmp_path / "asked/photos", 1)
    moved = shutil.move(tmp_path / "photos", tmp_path / "far/away/photos")
    assert all(picture for picture, _, _ in report("--photos", moved).tiles)
    words = "search", tmp_path / "g.msgpack", tmp_path / "asked", "--sheet", tmp_path / "sheet.png"
    assert "Give --photos" in run("edge-query", *words).stderr
    assert run("edge-query", *words, "--photos", moved).stderr == ""


def test_names_stay_text_in_a_real_browser(report, tmp_path):
    browser = shutil.which("chromium")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    report()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    options = [*flags.split(), "disable-sync", "dump-dom", f"user-data-dir={tmp_path / 'profile'}"]
    options += ["no-sandbox"] if os.geteuid() == 0 else []
    words = [browser, *(f"--{option}" for option in options), (tmp_path / "page.html").as_uri()]
    page = Page(subprocess.run(words, capture_output=True, check=True, timeout=120).stdout.decode())
    assert {LABEL, f"{LABEL}/{NAME}"} <= set(page.texts)
    assert not {"b", "script"} & {tag for tag, _ in page.tags}
    assert len(page.tiles) == 12
