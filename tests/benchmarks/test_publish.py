import pytest

from benchmarks.blocks import rows_of, without_bounds
from benchmarks.findings import Findings, Goal, duration, goals_table
from benchmarks.peers import PEERS
from benchmarks.publish import publish
from export.evaluation.tables import table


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


def test_users_see_the_figures_without_their_floors_and_targets():
    rows = [
        ["ours", Goal("", 3, floor=4, target=8).cell + " / 0.9", "4.0× **missed**"],
        ["*floor*", "0.6", ""],
        ["clip (real)", "66 down **floor missed**", ""],
        ["other clip", "**floor missed**: nut, bolt", ""],
    ]
    assert rows_of(without_bounds(table(["", "measured", "target"], rows))) == [
        ["", "measured"],
        ["ours", "3.0× / 0.9"],
        ["clip (real)", "66 down"],
        ["other clip", "nut, bolt"],
    ]


@pytest.fixture
def page(tmp_path):
    for folder in ("docs", "benchmarks"):
        (tmp_path / folder).mkdir()
    (tmp_path / "README.md").write_text("<!-- bench headline -->\n<!-- /bench -->\n")
    blocks = (f"<!-- bench {marker} -->\nold\n<!-- /bench -->\n" for marker in ("frame 1,3", "clips", "machine"))
    (path := tmp_path / "docs" / "benchmarks.md").write_text("".join(blocks))
    return path


def test_a_part_fills_its_own_block_with_the_tables_that_it_asks_for(page, tmp_path):
    publish("frame", Findings(["one \\1", "two", goals_table([Goal("slow", 3, floor=4)])]), tmp_path)
    frame, clips, machine, _ = page.read_text().split("<!-- /bench -->\n")
    assert frame == f"<!-- bench frame 1,3 -->\none \\1\n\n{goals_table([Goal('slow', 3)])}\n"
    assert clips == "<!-- bench clips -->\nold\n"
    assert "kernels" in machine


def test_a_part_with_no_block_changes_no_page(page, tmp_path):
    before = page.read_text()
    publish("archive", Findings(["one"]), tmp_path)
    assert page.read_text() == before


@pytest.mark.parametrize(("theirs", "said"), [("0.68", "MOG2 0.68"), ("0.95", "**MOG2 wins, 0.95**")])
def test_the_readme_takes_its_figures_from_the_page_and_says_where_the_peer_wins(page, tmp_path, theirs, said):
    publish("clips", Findings([table(["F1", "mean"], [["`watch`", "0.94"], ["MOG2", theirs]])]), tmp_path)
    (row,) = (row for row in rows_of((tmp_path / "README.md").read_text()) if "belt" in row[0])
    assert row[2:] == ["0.94", said, "–"]


def test_parts_that_ran_apart_share_the_plot(page, tmp_path):
    publish("quality", Findings([], {"mean": {"signature": 0.6, **dict.fromkeys(PEERS, 0.7)}}), tmp_path)
    publish("frame", Findings(["a", "b", "c"], {"frame": {"signature": 1e-4, **dict.fromkeys(PEERS, 1)}}), tmp_path)
    assert "MobileNet" in (tmp_path / "docs" / "quality-cost.svg").read_text()
