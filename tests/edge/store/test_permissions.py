import os
import struct

import pytest

from edge import Gallery
from edge.store.atomic import atomic_write
from tests.support import run

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


def acl(user, group):
    """Linux's form of `u::rw-,u:<user>:r--,g::<group>,m::r--,o::---`."""
    entries = [(1, 6, -1), (2, 4, user), (4, group, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except (OSError, AttributeError):
        pytest.skip(f"this file system has no {name}")


def mode(path):
    return os.stat(path).st_mode & 0o777


def made(path, *galleries):
    with atomic_write(str(path), galleries) as file:
        file.write(b"x")
    return path


def test_a_rewrite_keeps_the_access_control_list_and_extended_attributes(things):
    set_attribute(things, ACL, acl(1234, group=0))
    set_attribute(things, "user.origin", b"line 2")
    Gallery.open(things).remove(label="thing0")
    assert (os.getxattr(things, ACL), os.getxattr(things, "user.origin")) == (acl(1234, group=0), b"line 2")


def test_a_rewrite_does_not_take_the_folders_default_list(things, tmp_path):
    os.chmod(things, 0o640)
    set_attribute(tmp_path, DEFAULT_ACL, acl(1234, group=4))
    Gallery.open(things).remove(label="thing0")
    assert ACL not in os.listxattr(things) and mode(things) == 0o640


@pytest.mark.parametrize(("source", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o400, 0o600)])
def test_a_new_or_replaced_file_is_no_more_readable_than_its_gallery(things, tmp_path, source, expected):
    os.chmod(things, source)
    (tmp_path / "old").touch(0o644)
    assert [mode(made(tmp_path / name, things)) for name in ("new", "old")] == [expected] * 2


def test_a_file_from_several_galleries_is_as_private_as_each(things, tmp_path):
    set_attribute(things, ACL, acl(1234, group=0))
    (tmp_path / "public").touch(0o644)
    assert os.getxattr(made(tmp_path / "one", things), ACL) == acl(1234, group=0)
    assert mode(made(tmp_path / "two", str(tmp_path / "public"), things)) == 0o600


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "edge-query search GALLERY PHOTOS --sheet out.png",
        "edge-export convert GALLERY out.onnx",
        "edge-export convert GALLERY out.msgpack",
        "edge-export build GALLERY --method color -o out.msgpack",
        "edge-export eval GALLERY PHOTOS --report out.html",
    ],
)
def test_what_a_command_makes_from_a_private_gallery_is_private(things, taught_once, tmp_path, words):
    if "export" in words:
        pytest.importorskip("onnx")
    os.chmod(things, 0o600)
    given = {"GALLERY": things, "PHOTOS": taught_once / "photos"}
    assert run(*(given.get(word, word) for word in words.split()), cwd=tmp_path).returncode == 0
    assert mode(tmp_path / words.split()[-1]) == 0o600
