import numpy as np
import pytest

from benchmarks.bench import Bench
from benchmarks.fewshot import Outcome, goals
from benchmarks.heldout import OF_CONFIDENCE, OF_LEARNER, Trial, using
from benchmarks.lessons import SETS, Lessons


@pytest.fixture
def bench(shared, data, tmp_path):
    return Bench(data, shared / "models/mobilenetv3-small.onnx", tmp_path)


@pytest.mark.slow
def test_five_photos_a_label_hold_their_floors_on_real_photos(bench):
    outcomes = {name: Outcome.of(Lessons(bench, name, 5)) for name in SETS}
    assert [goal for goal in goals(outcomes) if not goal.reaches(goal.floor)] == []


@pytest.mark.slow
@pytest.mark.parametrize(("shots", "least_named", "most_impostors"), [(1, 0.5, 0.35), (5, 0.75, 0.35)])
def test_two_labels_of_few_photos_let_few_untaught_things_pass(bench, shots, least_named, most_impostors):
    answers = [Lessons(bench, name, shots, draws=6).asked("two") for name in ("toys", "steel", "hands")]
    assert np.mean([one.named for one in answers]) >= least_named
    assert np.mean([one.impostors for one in answers]) <= most_impostors


def test_the_constants_are_chosen_by_the_answers_that_a_search_gives(bench):
    lessons = Lessons(bench, "steel", 5)
    study = next(lessons.studies("half"))
    shipped = lessons.answers(study.calibrated())
    with using({one: values[0] for one, values in OF_CONFIDENCE.items()}):
        worked_out, searched = Trial.of(lessons, study).answers(), lessons.answers(study.calibrated())
    assert worked_out.confidence == pytest.approx(searched.confidence, abs=0.01)
    assert searched.confidence.mean() < shipped.confidence.mean()
    assert all(one.shipped > 0 for one in OF_LEARNER)
