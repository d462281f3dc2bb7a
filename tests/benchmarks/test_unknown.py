from benchmarks.bench import Bench
from benchmarks.unknown import goals, measure


def test_the_signatures_confidence_holds_its_floors_on_real_photos(shared, data, tmp_path):
    bench = Bench(data, shared / "models/mobilenetv3-small.onnx", tmp_path)
    assert [goal for goal in goals(measure(bench, "signature", rigs=8)) if not goal.reaches(goal.floor)] == []
