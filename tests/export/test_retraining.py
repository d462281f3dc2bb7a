import io
import shutil

import numpy as np
import pytest
from PIL import Image

from edge import Crop, EdgeError, Gallery
from edge.teaching.changes import changing
from edge.teaching.cropping import set_crop
from export import build as building
from export.build import build
from export.convert import convert
from export.inputs.recipe import Recipe
from tests.edge.released import FOLDER
from tests.support import rig_shot, run, save_scenes, scene


@pytest.fixture
def photos(tmp_path):
    return save_scenes(tmp_path / "photos", range(3), range(2))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "gallery.msgpack"


def set_line(path):
    with changing(str(path)) as change:
        change.save(change.tables.data.with_settings(line=[0, 0.5, 1, 0.5]))


def meanwhile(monkeypatch, change):
    train = building.train
    monkeypatch.setattr(building, "train", lambda *given: (change(), train(*given))[1])


def test_taught_entries_are_retrained_with_more_photos(photos, output, tmp_path):
    build([photos], output, "region")
    Gallery.open(output).add(scene(7), "mug", "a.jpg")
    kept = Gallery.open(output).pictures()
    with pytest.raises(EdgeError, match=r"would be lost: mug/a\.jpg"):
        build([photos], output, "region")
    with pytest.raises(EdgeError, match=r"keeps no picture of thing0/0\.jpg and 5 more"):
        build([output], tmp_path / "other.msgpack", "region")
    save_scenes(photos, [3], [0])
    build([output, photos], output, "color")
    gallery = Gallery.open(output)
    assert gallery.labels == {"thing0": 2, "thing1": 2, "thing2": 2, "thing3": 1, "mug": 1}
    assert gallery.pictures() == kept
    assert gallery.search(scene(7, 1)).matches[0].label == "mug"


def test_a_flat_folder_beside_a_gallery_is_a_label_and_a_shared_name_loses_neither_picture(photos, output):
    Gallery.create(output).add(scene(7), "thing1", "0.jpg")
    names = build([output, photos / "thing1"], output, "region").names
    assert list(names) == ["thing1/0.jpg", "thing1/1.jpg", "thing1/0 (2).jpg"]


def test_photos_that_were_taught_and_are_given_again_count_once(photos, output):
    assert run("edge-query", "add", output, photos).returncode == 0
    before = Gallery.open(output)
    kept = before.pictures()
    for _ in range(2):
        assert list(build([output, photos], output, "region").names) == list(before.names)
    assert Gallery.open(output).pictures() == kept


def test_the_folders_of_a_gallery_keep_their_names_beside_new_ones(photos, output, tmp_path):
    names = list(build([photos], output, "region").names)
    more, mugs = save_scenes(tmp_path / "more", [1], [5]), save_scenes(tmp_path, [7], [0]) / "thing7"
    assert list(build([output, more, photos], output, "region").names) == [*names, "thing1/5.jpg"]
    for _ in range(2):
        again = build([output, photos, more, mugs], output, "region")
        assert list(again.names) == [*names, "thing1/5.jpg", "thing7/0.jpg"]
    result = run("edge-query", "search", output, mugs, "--sheet", tmp_path / "s.png", "--photos", photos, more, mugs)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_taught_picture_does_not_pass_for_a_built_one_of_the_same_name(photos, output, tmp_path):
    build([photos / "thing0/0.jpg"], output, "region")
    Gallery.create(tmp_path / "other.msgpack").add(scene(7), name="0.jpg")
    with pytest.raises(EdgeError, match=r"keeps no picture of 0\.jpg"):
        build([output, tmp_path / "other.msgpack"], output, "region")


def test_a_least_confidence_that_is_set_during_retraining_still_replaces_the_threshold(photos, output, monkeypatch):
    build([photos], output, "color", threshold=500)
    meanwhile(monkeypatch, lambda: Gallery.open(output).set_min_confidence(0.8))
    build([output, photos], output)
    after = Gallery.open(output)
    assert (after.threshold, after.min_confidence) == (None, 0.8)


def test_what_is_done_to_a_gallery_while_it_is_retrained_is_kept(output, monkeypatch):
    gallery = Gallery.create(output)
    for seed in range(3):
        gallery.add(rig_shot(seed, 0), f"part{seed}", "a.jpg")

    def change():
        gallery.remove(label="part0")
        gallery.relabel(label="part1", to="nut")
        gallery.add(rig_shot(3, 0), "bolt", "a.jpg")
        gallery.add(rig_shot(None, 0), background=True)
        set_line(output)

    meanwhile(monkeypatch, change)
    build([output], output, "region")
    after = Gallery.open(output)
    assert (after.info()["method"], list(after.names)) == ("region", ["nut/a.jpg", "part2/a.jpg", "bolt/a.jpg"])
    assert after.search(rig_shot(None, 1)).empty
    assert after.tables.data.settings["line"] == [0, 0.5, 1, 0.5]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda gallery: gallery.add(scene(7), "mug", "a.jpg"), "taught pictures that would be lost: mug/a.jpg"),
        (lambda gallery: gallery.remove("thing0/1.jpg"), "removals that would be lost: thing0/1.jpg"),
        (lambda gallery: gallery.relabel("thing0/1.jpg", to="mug"), "labels that would be lost: mug/1.jpg"),
    ],
)
def test_a_build_from_the_photos_alone_undoes_no_change_made_before_or_during_it(
    photos, output, monkeypatch, change, words
):
    build([photos], output, "color")
    meanwhile(monkeypatch, lambda: change(Gallery.open(output)))
    for _ in range(2):
        with pytest.raises(EdgeError, match=words):
            build([photos], output, "region")
    assert Gallery.open(output).info()["method"] == "color"


@pytest.mark.parametrize("taught", [False, True])
def test_removals_and_new_labels_outlast_retraining_from_the_same_folder(photos, output, taught):
    if taught:
        run("edge-query", "add", output, photos)
    else:
        build([photos], output, "color")
    gallery, notes = Gallery.open(output), []
    gallery.relabel(label="thing1", to="mug")
    gallery.relabel("mug/0.jpg", to="thing2")
    gallery.remove("mug/1.jpg", label="thing0")
    for _ in range(2):
        names = build([output, photos], output, "color", on_note=notes.append).names
        assert sorted(names) == ["thing2/0 (2).jpg", "thing2/0.jpg", "thing2/1.jpg"]
    assert Gallery.open(output).search(photos / "thing1/0.jpg").matches[0].name == "thing2/0 (2).jpg"
    assert "thing0/0.jpg and 2 more" in notes[0]
    assert b"thing0" not in output.read_bytes()
    Gallery.open(output).add(photos / "thing0/0.jpg", "thing0")
    assert set(build([output, photos], output).names) == {*names, "thing0/0.jpg"}


def test_a_folder_whose_photos_were_all_removed_stays_out(photos, output, tmp_path):
    more = save_scenes(tmp_path / "more", [5], [0])
    build([photos, more], output, "color")
    Gallery.open(output).remove("more/thing5/0.jpg")
    assert len(build([output, photos, more], output).names) == 6


def test_another_photo_of_the_same_name_never_takes_an_entrys_place(output, tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    for seed, folder in enumerate((one, two)):
        (folder / "shelf").mkdir(parents=True)
        scene(seed).save(folder / "shelf/a.jpg", quality=95)
    build([one], output, "color")
    with pytest.raises(EdgeError, match=r"shelf/a\.jpg.*photo of that name is another"):
        build([output, two], output)
    scene(0).save(one / "shelf/a.jpg", quality=90)  # the same photo, saved again
    for folders in ((two, one), (one, two)):
        build([output, *folders], output)
        found = [Gallery.open(output).search(scene(seed)).matches[0].name for seed in range(2)]
        assert (found, len(Gallery.open(output))) == (["shelf/a.jpg", "shelf/a (2).jpg"], 2)


def test_the_method_its_options_the_seed_and_the_threshold_carry_over_until_given_again(photos, output):
    def facts(*keys):
        return tuple(Gallery.open(output).info()[key] for key in keys)

    build([photos], output, "region", {"leaves": 4, "regions": 4}, seed=3, threshold=1500)
    set_line(output)
    before, notes = Gallery.open(str(output)).tables.data.settings, []
    assert run("edge-export", "build", output, photos, "-o", output).returncode == 0
    assert facts("method", "leaves", "regions", "threshold") == ("region", 4, 4, 1500)
    assert Gallery.open(str(output)).tables.data.settings == before
    build([output, photos], output, "region", {"leaves": 3, "mean_size": 3})
    assert facts("leaves", "regions", "threshold") == (3, 4, 1500)
    with pytest.raises(EdgeError, match="trained with --mean-size, --regions, which --reset drops"):
        build([output, photos], output, options={"leaves": 2})
    build([output, photos], output, "color", on_note=notes.append)
    assert facts("threshold") != (1500,) and "1,500" in notes[0]
    build([output, photos], output, "region", {"leaves": 4}, threshold=1500)
    build([output, photos], output, "region", reset=True)
    assert facts("leaves") == (2,) and facts("threshold") != (1500,)
    assert build([photos], output, "color").settings["line"] == before["line"]


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("region-8", "region", {"leaves": 8, "regions": 9, "mean_size": pytest.approx(3, abs=0.5)}),
        ("mrvq-exact", "mrvq", {"sizes": "4+4,4+4,4+4", "encoder": "exact"}),
    ],
)
def test_the_options_of_a_version_1_gallery_are_read_off_its_model(name, method, options):
    recipe = Recipe(None, {}, None, None).after(
        name, Gallery.open(str(FOLDER / f"v1/{name}.msgpack")).tables, pytest.fail
    )
    assert (recipe.method, {key: recipe.options[key] for key in options}) == (method, options)


def test_another_background_drops_no_taught_scene(tmp_path, output):
    for name, picture in (("part/a", rig_shot(0, 0)), ("empty", rig_shot(None, 0)), ("other", np.asarray(scene(9)))):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    for _ in range(2):
        build([tmp_path / "part/a.png"], output, "color", backgrounds=tmp_path / "empty.png")
    with pytest.raises(EdgeError, match="would be lost: the empty scene"):
        build([tmp_path / "part/a.png"], output, "color", backgrounds=tmp_path / "other.png")
    build([output, tmp_path / "part/a.png"], output, backgrounds=tmp_path / "other.png")
    assert Gallery.open(output).search(rig_shot(None, 1)).empty and Gallery.open(output).search(scene(9)).empty
    convert(output, tmp_path / "shared.msgpack", pictures=False)
    with pytest.raises(EdgeError, match="no picture of its empty scene"):
        build([tmp_path / "shared.msgpack", tmp_path / "part/a.png"], tmp_path / "again.msgpack")


def test_a_narrower_crop_cuts_the_kept_pictures_and_a_wider_one_needs_their_photos(photos, output):
    def kept_size():
        return Image.open(io.BytesIO(Gallery.open(output).pictures()["thing0/0.jpg"])).size

    shutil.rmtree(photos / "thing1")
    run("edge-query", "add", output, photos)
    build([output], output, "color", crop=(0.5, 0, 1, 1))
    assert kept_size() == (160, 240)
    assert Gallery.open(output).search(photos / "thing2/1.jpg").matches[0].name == "thing2/1.jpg"
    with pytest.raises(EdgeError, match=r"thing0/0\.jpg .* cannot take the new crop.*Give its photo"):
        build([output], output, crop=(0.25, 0, 1, 1))
    assert len(build([output, photos], output, crop=(0.25, 0, 1, 1)).names) == 4
    assert kept_size() == (240, 240)


def test_a_picture_that_was_cut_down_is_still_matched_with_its_photo(tmp_path, output):
    (tmp_path / "photos/bars").mkdir(parents=True)
    bars = np.tile(np.arange(768) // 40 % 2 * 255, (576, 1)).astype(np.uint8)
    Image.fromarray(bars).save(tmp_path / "photos/bars/a.png")
    Gallery.create(output).add(tmp_path / "photos/bars/a.png", "bars")
    set_crop(str(output), Crop(81 / 768, 0.1, 481 / 768, 0.9))  # its sides halve the kept picture's pixels
    assert list(build([output, tmp_path / "photos"], output, "color").names) == ["bars/a.png"]


@pytest.mark.parametrize("crop", [None, (0.02, 0, 0.98, 1)])
def test_the_object_that_was_pointed_at_is_the_one_that_is_retrained(tmp_path, output, crop):
    def belt(*parts):
        frame = Image.new("RGB", (320, 240), (10, 60, 10))
        for seed, box in parts:
            frame.paste(scene(seed, size=box[2:]), box[:2])
        return frame

    large, small = (0, (20, 40, 130, 130)), (1, (210, 90, 70, 70))
    (tmp_path / "photos/small").mkdir(parents=True)
    belt(large, small).save(tmp_path / "photos/small/a.png")
    gallery = Gallery.create(output)
    gallery.add(belt(), background=True)
    gallery.add(tmp_path / "photos/small/a.png", "small", at=(0.76, 0.52))
    build([output, tmp_path / "photos"], output, "color", crop=crop)
    near, far = (Gallery.open(output).search(belt(part)).matches[0].distance for part in (small, large))
    assert near < far


def test_a_removed_entry_whose_name_was_numbered_stays_out(photos, output):
    gallery = Gallery.create(output)
    gallery.add(scene(7), "thing0", "0.jpg")
    gallery.remove(*gallery.add(photos / "thing0/0.jpg", "thing0").names)
    assert sorted(build([output, photos / "thing0"], output, "color").names) == ["thing0/0.jpg", "thing0/1.jpg"]


def test_what_add_learned_from_labels_is_learned_again(photos, output):
    run("edge-query", "add", output, photos)
    with changing(str(output)) as change:
        change.save(change.tables.data.with_settings(training=Recipe(None, {}, 0, None).setting))
    recipe = Recipe(None, {}, None, None).after(str(output), Gallery.open(str(output)).tables, pytest.fail)
    assert recipe.options == {"learn_labels": True}
