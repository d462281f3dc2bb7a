import dataclasses
import io
import subprocess
import sys
import zlib
from pathlib import Path

import msgpack
import numpy as np
import pytest

from edge import Gallery, GalleryError
from edge.jobs import JOBS, STARTED_BY
from edge.store import container as format_
from edge.store.schema import write_gallery
from tests.edge.released import FOLDER
from tests.support import assert_refused, run, scene

SECTIONS = {
    "a": np.arange(-3, 3, dtype=np.int16).reshape(2, 3),
    "none": np.zeros((0, 4), np.uint8),
    "b": np.ones(70, "u4"),
}


def container(fields=(), sections=SECTIONS):
    file = io.BytesIO()
    format_.Writer(file).finish(dict(fields), sections).write(file)
    return file.getvalue()


def read(tmp_path, data):
    path = str(tmp_path / "g.msgpack")
    Path(path).write_bytes(data)
    with format_.reading(path):
        format_.Reader(path).check_all()
        return format_.read_sections(path)


def changed_once(tmp_path):
    """A container with superseded blocks and a superseded manifest in its log."""
    path = tmp_path / "log.msgpack"
    path.write_bytes(container())
    with path.open("r+b") as file:
        file.seek(0, 2)
        format_.Writer(file, format_.Reader(str(path))).finish({}, SECTIONS | {"a": -SECTIONS["a"]}).write(file)
    return path.read_bytes()


def rewritten(path, change):
    """Change a gallery's manifest and sections, and make its checksums right again. Its pictures become empty."""
    header, sections = format_.read_sections(path)
    sections["pictures.places"][:, 1:] = 0
    change(header, sections)
    Path(path).write_bytes(container(header, sections))
    return path


def test_sections_come_back_whole_and_aligned(tmp_path):
    header, sections = read(tmp_path, container({"colour": "red"}))
    assert header["colour"] == "red"
    np.testing.assert_equal(sections, SECTIONS)
    assert sections["b"].ctypes.data % 64 == 0


def test_any_msgpack_reader_can_walk_a_gallery_that_has_been_changed(things):
    Gallery.open(things).add(scene(7), "mug", "a.jpg")
    data = Path(things).read_bytes()
    unpacker = msgpack.Unpacker(io.BytesIO(data))
    header, checksum, _, _, *log, manifest = unpacker
    assert unpacker.tell() == len(data)
    assert header == {"magic": "edge-vq", "format_version": 3}
    assert checksum == zlib.crc32(msgpack.packb(header))
    bins = {(len(item), zlib.crc32(item)) for item in log if isinstance(item, bytes)}
    assert {tuple(block[1:]) for section in manifest["sections"] for block in section["blocks"]} < bins
    assert Gallery.open(things).pictures()["mug/a.jpg"] in log


def test_the_documented_reader_lists_the_names(things, tmp_path):
    Gallery.open(things).add(scene(7), "mug", "a.jpg")
    Path(things).rename(tmp_path / "shelf.msgpack")
    script = (Path(__file__).parents[3] / "docs/file-format.md").read_text().split("```python")[1].split("```")[0]
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed == f"{list(Gallery.open(tmp_path / 'shelf.msgpack').names)}\n"


def test_a_file_cut_anywhere_is_refused_and_never_passes_for_an_earlier_state(tmp_path):
    data = changed_once(tmp_path)
    for length in range(len(data)):
        with pytest.raises(GalleryError, match=r"cut short|empty"):
            read(tmp_path, data[:length])


@pytest.mark.slow
def test_any_one_flipped_bit_is_called_damage(tmp_path):
    data = changed_once(tmp_path)
    for bit in range(8 * len(data)):
        flipped = bytearray(data)
        flipped[bit // 8] ^= 1 << bit % 8
        with pytest.raises(GalleryError, match="damaged"):
            read(tmp_path, flipped)


def test_a_version_1_file_that_is_cut_longer_or_flipped_is_refused(tmp_path):
    data = (FOLDER / "v1/color.msgpack").read_bytes()
    flipped = (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(0, len(data), 13))
    for damaged in (data + b"\xc0", *(data[:length] for length in range(1, len(data), 13)), *flipped):
        with pytest.raises(GalleryError, match=r"damaged|cut short"):
            read(tmp_path, damaged)


def test_a_newer_format_says_to_upgrade(tmp_path):
    header = msgpack.packb({"magic": "edge-vq", "format_version": 4})
    with pytest.raises(GalleryError, match=r"format version 4.*Upgrade"):
        read(tmp_path, header + b"\xce" + zlib.crc32(header).to_bytes(4))


def test_searching_skips_the_taught_pictures_and_info_checks_them(things):
    data = bytearray(Path(things).read_bytes())
    data[data.index(Gallery.open(things).tables.data.pictures["thing1/0.jpg"]) + 900] ^= 1
    Path(things).write_bytes(data)
    assert Gallery.open(things).search(scene(1, 5)).label == "thing1"
    assert_refused(run("edge-query", "info", things), things, "picture of thing1/0.jpg", "checksum")
    assert_refused(run("edge-query", "remove", things, "thing0/0.jpg"), "picture of thing1/0.jpg")
    Gallery.open(things).remove("thing1/0.jpg")
    assert Gallery.open(things).info()["images"] == 8


@pytest.mark.parametrize(
    "change",
    [
        lambda header, _: header.update(method="sift"),
        lambda header, _: header.update(method=["signature"]),
        lambda header, _: header.update(crop=[0, 0, 2, 1]),
        lambda header, _: header.update(settings={"threshold": -1}),
        lambda header, _: header.update(background={"cuts_out": True}),
        lambda _, sections: sections.pop("names"),
        lambda _, sections: sections.update({"column.other": sections["names"]}),
        lambda _, sections: sections["names.offsets"].put(1, 10**6),
        lambda _, sections: sections.update({"names.offsets": np.delete(sections["names.offsets"], 1)}),
        lambda _, sections: sections["pictures.places"].put(0, 9),
        lambda _, sections: sections["pictures.places"].put(2, 2**40),
        lambda header, _: header.update(settings=[]),
    ],
)
def test_impossible_contents_with_right_checksums_are_refused(things, change):
    with pytest.raises(GalleryError, match="is not a valid gallery"):
        Gallery.open(rewritten(things, change)).info()


@pytest.mark.parametrize("method", STARTED_BY)
def test_a_job_that_its_method_cannot_do_is_refused(method, tmp_path):
    data = Gallery.create(tmp_path / "g.msgpack", method=method).stored.data
    for job in JOBS.keys() - {data.job}:
        write_gallery(dataclasses.replace(data, job=job), str(tmp_path / "g.msgpack"))
        with pytest.raises(GalleryError, match="is not a valid gallery"):
            Gallery.open(tmp_path / "g.msgpack")
