"""The service of docs/guides/blank-card-to-service.md, with stand-ins for the camera and for pinctrl."""

import os
import re
import shlex
from pathlib import Path

from PIL import Image

import edge
from tests.edge.footage import Running, script, wait_until
from tests.support import rig_shot

PAGE = (Path(__file__).parents[3] / "docs" / "guides" / "blank-card-to-service.md").read_text("utf-8")


def test_the_service_pulses_the_pin_for_a_bolt_and_not_for_a_nut(camera, tmp_path, monkeypatch):
    gallery = edge.Gallery.create(tmp_path / "parts.msgpack")
    gallery.add(rig_shot(None, 0), background=True)
    for seed, label in enumerate(["nut", "bolt"]):
        gallery.add(rig_shot(seed, 0), label)
    script(tmp_path / "on-part", re.search(r"#!/bin/sh\n(.*?)```", PAGE, re.S)[1])
    script(tmp_path / "pinctrl", 'echo "$@" >> pins')
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    words = shlex.split(re.search(r"ExecStart=\S+ watch (.*)", PAGE.replace("\\\n", ""))[1])
    camera.show(Image.fromarray(rig_shot(0, 0)))
    with Running(*(camera.source if word == "picamera" else word for word in words), cwd=tmp_path) as running:
        assert running.line().endswith("\tnut\n")
        camera.show(Image.fromarray(rig_shot(1, 0)))
        assert running.line().endswith("\tbolt\n")
        wait_until(lambda: (tmp_path / "pins").exists() and "dl" in (tmp_path / "pins").read_text())
    assert (tmp_path / "pins").read_text() == "set 17 op dh\nset 17 op dl\n"
