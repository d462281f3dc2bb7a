import unicodedata

import pytest

from edge.errors import EdgeError
from export.evaluation.truth import relevance

QUERIES, GALLERY = ["day/é 1.jpg", "b, c.jpg", "lost.jpg"], ["x.jpg", "walk/y.jpg", "z.jpg"]
CLEAN = 'query,match\nday/é 1.jpg,walk/y.jpg\nday/é 1.jpg,x.jpg\n"b, c.jpg",z.jpg\n'


def read(tmp_path, content):
    path = tmp_path / "truth.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [found.tolist() for found in relevance(QUERIES, GALLERY, path)]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n,\n" + CLEAN.replace("\n", "\n\n , \n"),
        CLEAN.replace("query,match", " Query , MATCH "),
        CLEAN.replace("query,", "query;").replace("jpg,", "jpg;").replace('",', '";'),
        CLEAN.replace("query,", "query\t").replace("jpg,", "jpg\t").replace('",', '"\t'),
        "Pairs of the second walk\n" + CLEAN,
        CLEAN.replace("/", "\\"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN + "day/é 1.jpg, x.jpg \nlost.jpg,\n",
        'note,match,query\n,x.jpg,day/é 1.jpg\ndark,walk/y.jpg,day/é 1.jpg\n,z.jpg,"b, c.jpg",,',
    ],
)
def test_a_truth_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [[0, 1], [2], []]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("", "is empty"),
        ("query,match\n", "no pairs"),
        ("x.jpg,x.jpg\n", "header line query,match.*begins 'x.jpg,x.jpg'"),
        ("query,match,match\nlost.jpg,x.jpg,z.jpg\n", "two columns named match"),
        ("query,match\nlost.jpg,x.jpg,z.jpg\n", "line 2, has 3 cells"),
        (CLEAN + "lost.jpg,gone.jpg\n", "line 5: 'gone.jpg' is not in the gallery"),
        (CLEAN + "who.jpg,x.jpg\n,z.jpg\n", "line 5: 'who.jpg' is not among the queries.* 2 of its 5 rows"),
        ('query,match\n"' + "x" * 200_000, "is not CSV"),
    ],
    ids=range(10),
)
def test_any_other_truth_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(EdgeError, match=cause):
        read(tmp_path, content)


def test_without_a_truth_file_labels_decide_and_unlabelled_images_match_nothing():
    found = relevance(["a/1.jpg", "a/b/1.jpg", "c/1.jpg", "1.jpg"], ["a/2.jpg", "2.jpg", "a/b/2.jpg", "a/3.jpg"])
    assert [positions.tolist() for positions in found] == [[0, 3], [2], [], []]
