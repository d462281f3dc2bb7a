import pytest

from edge.errors import EdgeError, PictureError
from edge.imaging.marks import MarkReader

LINES = "0 0.5 0.25 0.1 0.2\n1 0.75 0.5 0.2 0.1\n"
MARKS = [("nut", 0.5, 0.25, 0.1, 0.2), ("M6 bolt", 0.75, 0.5, 0.2, 0.1)]


def read(folder, files, picture="a.jpg", **options):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    marks = MarkReader().marks_of(folder / picture, **options)
    return [(label, *(round(value, 6) for value in place)) for label, *place in marks]


@pytest.mark.parametrize(
    ("picture", "marks", "names"),
    [
        ("a.b.jpg", "a.b.txt", "classes.txt"),
        ("images/a.jpg", "labels/a.txt", "classes.txt"),
        ("images/a.jpg", "labels/a.txt", "labels/classes.txt"),
        ("train/images/a.jpg", "train/labels/a.txt", "classes.txt"),
        ("images/train/a.jpg", "labels/train/a.txt", "classes.txt"),
        ("obj_train_data/a.jpg", "obj_train_data/a.txt", "obj.names"),
    ],
)
def test_each_tools_layout_is_found(tmp_path, picture, marks, names):
    assert read(tmp_path, {marks: LINES, names: "nut\nM6 bolt\n"}, picture) == MARKS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LINES.replace("\n", "\r\n"),
        LINES.replace("\n", "\r"),
        "\n" + LINES.replace(" ", "\t").replace("\n", " \n\n"),
        LINES.replace(".", ","),
        LINES.replace(" ", ","),
        LINES.replace(" ", ", "),
        "# made by hand\n0.0 5e-1 .25 0.1 0.2\n1 0.65 0.45 0.85 0.45 0.85 0.55 0.65 0.55",
    ],
)
def test_marks_read_alike_however_they_were_saved(tmp_path, text):
    assert read(tmp_path, {"a.txt": text, "classes.txt": "\ufeffnut \r\nM6 bolt\r\n\r\n"}) == MARKS


@pytest.mark.parametrize(
    "text",
    [
        "nc: 2\nnames: ['nut', \"M6 bolt\"]  # two\nroboflow:\n  version: 1\n",
        "names: [nut,\n  M6 bolt,\n]\n",
        "names:\n- nut\n- M6 bolt\nnc: 2\n",
        "path: x\n# names: [no]\nnames:  # classes\n  1: M6 bolt # large\n\n  0: 'nut'\ntrain: images\n",
        "names: {0: nut, 1: M6 bolt}",
        '{"nc": 2, "names": {"0": "nut", "1": "M6 bolt"}}',
    ],
)
def test_names_are_read_from_each_form_of_yaml(tmp_path, text):
    assert read(tmp_path, {"a.txt": LINES, "data.yaml": text}) == MARKS


def test_quoted_names_keep_their_punctuation(tmp_path):
    marks = read(tmp_path, {"a.txt": LINES, "data.yaml": "names: ['nut, it''s #4', \"caf\\xE9 \u87ba\"]"})
    assert [mark[0] for mark in marks] == ["nut, it's #4", "café \u87ba"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.1", "4 values"),
        ("0 0.5 0.5 0.1 0.1 0.9", "6 values"),
        ("0 320 240 20 20", "fractions"),
        ("0 0.5 nan 0.1 0.1", "fractions"),
        ("0 0.5 0.5 0 0.1", "above 0"),
        ("nut 0.5 0.5 0.1 0.1", "not all numbers"),
        ("-1 0.5 0.5 0.1 0.1", "whole number"),
        ("2 0.5 0.5 0.1 0.1", "has no name in"),
    ],
)
def test_a_bad_line_is_refused_with_its_file_and_number(tmp_path, line, cause):
    with pytest.raises(EdgeError, match=rf"a\.txt, line 3: .*{cause}") as caught:
        read(tmp_path, {"a.txt": LINES + line, "classes.txt": "nut\nbolt"})
    assert not isinstance(caught.value, PictureError)


def test_an_empty_file_means_nothing_there_and_no_file_is_an_error(tmp_path):
    assert read(tmp_path, {"a.txt": ""}) == []
    with pytest.raises(PictureError, match=r"no b\.txt"):
        read(tmp_path, {}, "b.jpg")


def test_text_in_another_encoding_is_named_as_that(tmp_path):
    with pytest.raises(EdgeError, match="not UTF-8"):
        read(tmp_path, {"a.txt": LINES.encode("utf-16")})


def test_without_names_the_labels_are_numbers_or_the_given_one(tmp_path):
    assert [mark[0] for mark in read(tmp_path, {"a.txt": LINES})] == ["0", "1"]
    assert [mark[0] for mark in read(tmp_path, {}, label="pill")] == ["pill", "pill"]
