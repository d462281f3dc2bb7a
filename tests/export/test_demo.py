from PIL import Image

from edge import Gallery
from export.demo import STORED, STRANGER
from tests.support import run


def test_the_demo_names_its_queries_on_the_compact_region_export_and_draws_them(tmp_path):
    result = run("edge-export", "demo", "--folder", tmp_path)
    assert result.returncode == 0, result.stderr
    rows = [line.split() for line in result.stdout.splitlines()]
    answers = {row[0].removesuffix(".jpg"): row[1] for row in rows if row and row[0].endswith(".jpg")}
    assert answers == {name: name for name in STORED} | {STRANGER: "(unknown)"}
    info = Gallery.open(tmp_path / "gallery.msgpack").info()
    assert (info["method"], round(info["mean_size"], 2)) == ("region", 1.08)
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.height > 160 * len(answers)
