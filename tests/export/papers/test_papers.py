import numpy as np
import pytest

from edge.errors import EdgeError
from export.cli import main
from export.papers import histograms, regions
from export.papers.corel import find_corel
from tests.support import save_scenes, scene


def rows_of(text):
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|"))
    return {row[0]: row[1:] for row in rows}


def test_classes_come_from_the_innermost_folder_or_from_wangs_numbers(tmp_path):
    for name in (
        "a/half/buses/1.jpg",
        "a/rest/buses/2.jpg",
        "a/x/3.jpg",
        "a/x/4.jpg",
        *(f"b/{n}.jpg" for n in (0, 99, 100, 199)),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        scene(0).save(tmp_path / name)
    assert [p.name for p in find_corel(tmp_path / "a", print)] == ["buses/1.jpg", "buses/2.jpg", "x/3.jpg", "x/4.jpg"]
    assert [p.name for p in find_corel(tmp_path / "b", print)] == ["0/0.jpg", "0/99.jpg", "1/100.jpg", "1/199.jpg"]
    with pytest.raises(EdgeError, match="two classes or more"):
        find_corel(tmp_path / "a/x", print)
    scene(0).save(tmp_path / "b/cat.jpg")
    with pytest.raises(EdgeError, match=r"cat\.jpg has no class"):
        find_corel(tmp_path / "b", print)


@pytest.mark.slow
def test_the_command_prints_both_papers_tables_and_draws_their_curves(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(histograms, "TRAINING", 1)
    wang = save_scenes(tmp_path / "wang", range(2), range(2))
    assert main(["papers", str(wang), "--seeds", "1", "--curves", str(tmp_path)]) == 0
    first, second = map(rows_of, capsys.readouterr().out.split("## Region VQ"))
    assert set(histograms.SYSTEMS) <= set(first)
    assert first["color 128,32,32"][0] == "1.000 ± 0.000"
    assert second["gmm"] == ["576", "1.000 / 0.333", "1.000 / 0.333"]
    for size in regions.SIZES:
        assert float(second[str(size)][0]) == pytest.approx(6 * size, rel=0.03)
    assert "Figure 6" in (tmp_path / "papers-histograms.svg").read_text()
    assert "mean codebook size" in (tmp_path / "papers-regions.svg").read_text()


@pytest.mark.parametrize("system", ["vq 64", "msvq 32+32"])
def test_psnr_on_wang_is_near_the_papers_table_1(data, system):
    photos = find_corel(data / "wang", print)
    thumbnails = [histograms.through_rgb(photo.picture) for photo in photos]
    trial = histograms._trial(system, 0, [photo.name for photo in photos], thumbnails)
    assert (np.abs(trial.psnr[1] - histograms.TABLE_1[system]) <= [1, 1.5, 1.5]).all(), trial.psnr
