import pytest

from tests.support import assert_refused, run


@pytest.mark.parametrize("command", ["add", "search", "watch", "serve", "build", "compare"])
def test_a_second_crop_is_refused_with_a_pointer_to_zones(command):
    program = "edge-export" if command in ("build", "compare") else "edge-query"
    result = run(program, command, "--crop", "0,0,0.5,1", "--crop", "0.5,0,1,1")
    assert_refused(result, "--crop", "only once", "edge-query zone", status=2)
