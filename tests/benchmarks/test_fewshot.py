import pytest

from benchmarks.bench import Bench
from benchmarks.fewshot import Outcome, goals
from benchmarks.heldout import Trial
from benchmarks.lessons import SETS, Lessons
from edge.teaching.calibration import Constants


@pytest.fixture
def bench(shared, data, tmp_path):
    return Bench(data, shared / "models/mobilenetv3-small.onnx", tmp_path)


@pytest.mark.slow
def test_five_photos_a_label_hold_their_floors_on_real_photos(bench):
    outcomes = {name: Outcome.of(Lessons(bench, name, 5), Constants()) for name in SETS}
    assert [goal for goal in goals(outcomes) if not goal.reaches(goal.floor)] == []


def test_the_constants_are_chosen_by_the_answers_that_a_search_gives(bench):
    lessons, constants = Lessons(bench, "steel", 5), Constants(midway=0.9, caution=1.6)
    study = next(lessons.studies("half"))
    worked_out, searched = Trial.of(lessons, study).answers(constants), lessons.answers(study.calibrated(constants))
    assert worked_out.confidence == pytest.approx(searched.confidence, abs=0.002)
