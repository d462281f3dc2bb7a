import pytest

from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.peers import PEERS
from benchmarks.publish import publish


@pytest.mark.parametrize(
    ("goal", "cell"),
    [
        (Goal("", 3, floor=4, target=8), "3.0× (floor 4.0× **missed**, target 8.0× missed)"),
        (Goal("", 4, floor=4, target=8), "4.0× (floor 4.0×, target 8.0× missed)"),
        (Goal("", 9, floor=4, target=8), "9.0× (floor 4.0×, target 8.0×)"),
        (Goal("", 1.4, floor=1.3, at_most=True), "1.4× (floor ≤ 1.3× **missed**)"),
        (Goal("", 1.2, floor=1.3, at_most=True), "1.2× (floor ≤ 1.3×)"),
        (Goal("", 1.2), "1.2×"),
    ],
)
def test_a_figure_is_judged_against_its_floor_and_target(goal, cell):
    assert goal.cell == cell


def test_a_table_shows_a_miss_and_has_no_empty_column():
    lines = goals_table([Goal("slow", 3, floor=4), Goal("other", 5)]).splitlines()
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    assert cells[:1] + cells[2:] == [
        ["", "measured", "floor"],
        ["slow", "3.0×", "4.0× **missed**"],
        ["other", "5.0×", ""],
    ]


def test_a_duration_keeps_three_figures():
    assert list(map(duration, (4.2e-5, 9.999e-4, 0.1234, 12))) == ["42.0 µs", "1.00 ms", "123 ms", "12.0 s"]


def test_parts_that_ran_apart_fill_their_own_blocks_and_share_the_headline(tmp_path):
    for folder in ("docs", "benchmarks"):
        (tmp_path / folder).mkdir()
    readme, page = tmp_path / "README.md", tmp_path / "docs" / "page.md"
    readme.write_text("<!-- bench headline -->\n<!-- /bench -->\n")
    page.write_text("a\n<!-- bench frame -->\nold\n<!-- /bench -->\nb\n<!-- bench size -->\nkept\n<!-- /bench -->\n")
    quality = {"signature": 0.6, "signature --teacher": 0.8, **dict.fromkeys(PEERS, 0.7)}
    publish("quality", Findings([], {"wang": quality, "mean": quality}), tmp_path)
    publish("frame", Findings(["one \\1", "two"], {"frame": {"signature": 1e-4, **dict.fromkeys(PEERS, 1)}}), tmp_path)
    assert page.read_text().startswith("a\n<!-- bench frame -->\none \\1\n\ntwo\n<!-- /bench -->\nb\n")
    assert "kept" in page.read_text()
    assert (readme.read_text().count("**0.800**"), readme.read_text().count("**100 µs**")) == (1, 2)
    assert "MobileNet" in (tmp_path / "docs" / "quality-cost.svg").read_text()
