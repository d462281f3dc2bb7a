import pytest

from tests.support import assert_refused, run


@pytest.mark.parametrize("command", ["add", "search", "watch", "serve"])
def test_a_second_crop_is_refused_with_a_pointer_to_zones(command):
    result = run("edge-query", command, "--crop", "0,0,0.5,1", "--crop", "0.5,0,1,1")
    assert_refused(result, "--crop", "only once", "edge-query zone", status=2)
