import json

import numpy as np
import pytest

import edge
from benchmarks import routes
from benchmarks.bench import Bench
from edge.recognition.confidence import Acceptance
from edge.tracking.routes import RouteFilter
from tests.support import assert_refused, run, scene

NAMES = [f"walk.mp4@{place / 2:.2f}" for place in range(300)]


def followed(walk, clarity=0.625):
    """Whether the nearest entry is right, and whether the filter is, where noise often hides the true place."""
    random, route, alone, together = np.random.default_rng(0), RouteFilter(sorted(NAMES)), [], []
    for place in walk:
        distances = random.lognormal(9 - clarity * np.exp(-((np.arange(300) - place) ** 2) / 4), 0.25)
        matches = [edge.Match(NAMES[at], None, int(distances[at])) for at in np.argsort(distances)]
        result = route.follow(edge.Result(True, None, matches, gap=matches[0].distance, confidence=1), Acceptance())
        alone.append(abs(NAMES.index(matches[0].name) - place) <= 2)
        together.append(abs(NAMES.index(result.matches[0].name) - place) <= 2)
    return np.array(alone), np.array(together)


@pytest.mark.parametrize("speed", [-1, 0, 0.3, 1, 2.5, 7])
def test_a_walk_is_followed_at_any_speed(speed):
    alone, together = followed(150 + speed * np.arange(-20, 20))
    assert alone[5:].mean() < 0.85 and together[5:].mean() > 0.95


def test_the_place_is_found_again_after_a_jump():
    assert followed([*range(50), *range(200, 240)])[1][58:].all()


def test_clear_views_outweigh_the_expected_motion_of_a_walker_who_stops_and_goes():
    alone, together = followed(np.cumsum(np.tile([0, 4], 10).repeat(4)), clarity=2.5)
    assert alone.all() and together.all()


def test_a_look_alike_elsewhere_on_the_walk_does_not_take_the_place(tmp_path):
    (tmp_path / "walk").mkdir()
    (tmp_path / "again").mkdir()
    for place in range(24):
        scene(3 if place == 19 else place, int(place == 19)).save(tmp_path / "walk" / f"{place}.png")
        scene(3 if place == 19 else place, 0 if place == 19 else 2).save(tmp_path / "again" / f"{place}.jpg")
    run("edge-query", "add", tmp_path / "g.msgpack", tmp_path / "walk")

    def places(*options):
        lines = run("edge-query", "watch", tmp_path / "g.msgpack", "--source", tmp_path / "again", "--json", *options)
        return [int(json.loads(line)["matches"][0]["name"][:-4]) for line in lines.stdout.splitlines()]

    assert places()[19] == 3
    assert places("--route", "-k", 1) == list(range(24))


def test_a_gallery_that_is_no_walk_is_refused(tmp_path):
    scene(0).save(tmp_path / "0.jpg")
    edge.Gallery.create(tmp_path / "g.msgpack")
    result = run("edge-query", "watch", tmp_path / "g.msgpack", "--source", tmp_path, "--route")
    assert_refused(result, "frames of a walk", status=2)


def test_real_walks_hold_their_floors_by_day_and_night(shared, data, tmp_path):
    goals = routes.run(Bench(data, shared / "models/mobilenetv3-small.onnx", tmp_path, False)).tables[0]
    assert goals.count("floor") == 4 and "**missed**" not in goals
