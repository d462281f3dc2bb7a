import pytest

from firmware_sim.boards import all_boards, find_board
from firmware_sim.cli import main
from tests.support import assert_refused, run


def test_boards_lists_the_pis_and_the_microcontrollers():
    listed = [line.split()[0] for line in run("edge-sim", "boards").stdout.splitlines()[1:]]
    assert listed == [
        "pi-zero",
        "pi-zero2",
        "pi-zero2-32",
        "pi3",
        "pi4",
        "pi5",
        "cortex-m0plus",
        "cortex-m4",
        "cortex-m33",
        "rv32imc",
    ]


def test_an_unknown_board_is_refused_with_the_known_ones():
    assert_refused(run("edge-sim", "run", "--board", "pi9", "--", "--help"), "pi9", *all_boards(), status=2)


def test_a_user_adds_a_board_in_a_file_as_notepad_saves_it(own_boards):
    (own_boards / "mine.toml").write_bytes(
        b'\xef\xbb\xbf[pi4-32]\r\nlike = "pi4"\r\ntarget = "armv7"\r\nmips = 900\r\n'
    )
    board = find_board("pi4-32")
    assert (board.target.bits, board.mips, board.l2_kib) == (32, 900, find_board("pi4").l2_kib)
    assert "pi4-32" in run("edge-sim", "boards").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[x]\nlike = pi4", "line 2"),
        ('like = "pi4"', "outside a board"),
        ('[x]\nlike = "pi9"', "pi9"),
        ("[x]\nmips = 900", "lacks target, cpu"),
        ('[x]\nlike = "pi4"\nspeed = 2', "speed"),
        ('[x]\nlike = "cortex-m4"\nl2_kib = 2', "flash_kib, ram_kib"),
        ('[x]\nlike = "pi4"\nmips = 0', "a positive number"),
        ('[x]\nlike = "pi4"\nmips = nan', "a positive number"),
        ('[x]\nlike = "pi4"\nmemory_mb = "1G"', "whole number"),
        ('[x]\nlike = "pi4"\nl2_kib = 768', "power of two"),
        ('[x]\nlike = "pi4"\ntarget = "riscv"', "armv6, armv7, aarch64"),
        ('[x]\nlike = "pi4"\nidle_watts = 9', "above idle_watts"),
        ('[x]\nlike = "pi4"\ncorrections.ranking = [2, 1]', "[low, high]"),
        ('[x]\nlike = "pi4"\ncorrections.rnaking = [1, 2]', "ranking"),
    ],
)
def test_a_wrong_board_file_is_named_with_the_cause(own_boards, capsys, text, cause):
    (own_boards / "mine.toml").write_text(text)
    assert main(["boards"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "mine.toml" in line
    assert cause in line


def test_a_core_that_qemu_lacks_is_named(emulation, own_boards):
    (own_boards / "mine.toml").write_text('[x]\nlike = "pi4"\ncpu = "cortex-z9"')
    assert_refused(run("edge-sim", "run", "--board", "x", "--", "--help"), "cortex-z9", "-cpu help")
