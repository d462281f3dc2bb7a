import pytest

from benchmarks.bench import Bench
from benchmarks.fewshot import few_shot, goals


@pytest.mark.parametrize("name", ["wang", "grocery"])
def test_five_photos_a_label_hold_their_floors_on_real_photos(name, shared, data, tmp_path):
    answers = few_shot(Bench(data, shared / "models/mobilenetv3-small.onnx", tmp_path), name, 5)
    assert [goal for goal in goals(name, 5, *answers) if not goal.reaches(goal.floor)] == []
