import io
import zlib
from pathlib import Path

import msgpack
import numpy as np
import pytest

from edge import Gallery, GalleryError
from edge.recognition.tables import open_tables
from edge.store import container as format_
from tests.support import assert_refused, run, scene

SECTIONS = {
    "a": np.arange(-3, 3, dtype=np.int16).reshape(2, 3),
    "none": np.zeros((0, 4), np.uint8),
    "b": np.ones(70, "u4"),
}


def container(fields=(), sections=SECTIONS):
    file = io.BytesIO()
    format_.write_sections(file, dict(fields), sections)
    return file.getvalue()


def read(tmp_path, data):
    path = str(tmp_path / "g.msgpack")
    Path(path).write_bytes(data)
    with format_.reading(path):
        return format_.read_sections(path)


def rewritten(path, change):
    """Change a gallery's header and sections, and make its checksums right again."""
    header, sections = format_.read_sections(path)
    del header["sections"]
    change(header, sections)
    Path(path).write_bytes(container(header, sections))
    return path


def test_sections_come_back_whole_and_aligned(tmp_path):
    header, sections = read(tmp_path, container({"colour": "red"}))
    assert header["colour"] == "red"
    np.testing.assert_equal(sections, SECTIONS)
    assert sections["b"].ctypes.data % 64 == 0


def test_any_msgpack_reader_can_walk_a_gallery(things):
    data = Path(things).read_bytes()
    header, checksum, *rest = msgpack.Unpacker(io.BytesIO(data))
    bins = [item for item in rest if item is not None]
    assert (header["magic"], header["format_version"]) == ("edge-vq", 1)
    assert checksum == zlib.crc32(msgpack.packb(header))
    assert [(len(item), zlib.crc32(item)) for item in bins] == [(s["bytes"], s["crc32"]) for s in header["sections"]]


def test_a_file_cut_anywhere_or_made_longer_is_refused(tmp_path):
    data = container()
    for length in range(len(data)):
        with pytest.raises(GalleryError, match=r"cut short|empty"):
            read(tmp_path, data[:length])
    with pytest.raises(GalleryError, match="damaged"):
        read(tmp_path, data + b"\xc0")


def test_any_one_flipped_bit_is_called_damage(tmp_path):
    data = container()
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        with pytest.raises(GalleryError, match="damaged"):
            read(tmp_path, flipped)


def test_a_newer_format_says_to_upgrade(tmp_path):
    with pytest.raises(GalleryError, match=r"format version 2.*Upgrade"):
        read(tmp_path, container({"format_version": 2}))


def test_searching_skips_the_taught_pictures_and_info_checks_them(things):
    data = bytearray(Path(things).read_bytes())
    data[data.index(open_tables(things).data.pictures["thing1/0.jpg"]) + 900] ^= 1
    Path(things).write_bytes(data)
    assert Gallery.open(things).search(scene(1, 5)).label == "thing1"
    assert_refused(run("edge-query", "info", things), things, "pictures", "checksum")
    assert_refused(run("edge-query", "remove", things, "thing0/0.jpg"), "pictures")


@pytest.mark.parametrize(
    "change",
    [
        lambda header, _: header.update(method="sift"),
        lambda header, _: header.update(method=["signature"]),
        lambda header, _: header.update(crop=[0, 0, 2, 1]),
        lambda header, _: header.update(threshold=-1),
        lambda header, _: header.update(background={"cuts_out": True}),
        lambda _, sections: sections.pop("names"),
        lambda _, sections: sections.update({"column.other": sections["names"]}),
        lambda _, sections: sections["names.offsets"].put(1, 10**6),
        lambda _, sections: sections.update({"names.offsets": np.delete(sections["names.offsets"], 1)}),
        lambda _, sections: sections["pictures.positions"].put(0, 9),
    ],
)
def test_impossible_contents_with_right_checksums_are_refused(things, change):
    with pytest.raises(GalleryError, match="is not a valid gallery"):
        open_tables(rewritten(things, change))
