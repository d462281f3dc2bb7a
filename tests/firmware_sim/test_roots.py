"""Fetching, and hosts that lack something. The mirrors here are folders."""

import os
import signal
import subprocess
import sys
import time

import pytest

from edge.errors import EdgeError
from firmware_sim.emulator import find_qemu
from firmware_sim.targets import TARGETS
from tests.support import assert_refused, command, run

START = "run", "--board", "pi-zero2", "--", "--help"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_SIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("EDGE_SIM_MIRROR", raising=False)
    return tmp_path / "cache"


def roots_in(cache):
    return [path.name for path in cache.glob("roots/*") if path.is_dir()]


def stand_in_for_apt(folder, monkeypatch, script):
    (folder / "apt-get").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")


def test_a_missing_qemu_names_the_apt_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_refused(run("edge-sim", *START), "sudo apt install qemu-user" if sys.platform == "linux" else "Linux")


def test_another_system_is_told_that_it_needs_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(EdgeError, match="needs Linux"):
        find_qemu(TARGETS["armv6"])


def test_a_host_without_apt_is_told_what_it_needs(emulation, cache, tmp_path, monkeypatch):
    (tmp_path / "qemu-aarch64").symlink_to(find_qemu(TARGETS["aarch64"]))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_refused(run("edge-sim", *START), "needs apt")


def test_a_host_whose_apt_knows_no_debian_is_told_to_name_a_mirror(emulation, cache, tmp_path, monkeypatch):
    stand_in_for_apt(tmp_path, monkeypatch, "exit 0")
    assert_refused(run("edge-sim", *START), "EDGE_SIM_MIRROR")


def test_a_mirror_that_debian_has_not_signed_is_refused(emulation, cache, tmp_path, monkeypatch):
    suite = tmp_path / "mirror" / "dists" / "bookworm"
    suite.mkdir(parents=True)
    (suite / "Release").write_text("Codename: bookworm\nDate: Sat, 10 Jun 2023 08:00:00 UTC\n")
    monkeypatch.setenv("EDGE_SIM_MIRROR", (tmp_path / "mirror").as_uri())
    result = run("edge-sim", *START)
    assert result.returncode == 1
    assert "is not signed" in result.stderr.splitlines()[-1]
    assert not roots_in(cache)


def test_an_interrupted_download_leaves_no_root(emulation, cache, tmp_path, monkeypatch):
    started = tmp_path / "started"
    stand_in_for_apt(tmp_path, monkeypatch, f"touch '{started}'; exec sleep 60")
    monkeypatch.setenv("EDGE_SIM_MIRROR", tmp_path.as_uri())

    def interrupt(number):
        started.unlink(missing_ok=True)
        with subprocess.Popen(command("edge-sim", *START), stderr=subprocess.PIPE, start_new_session=True) as process:
            while not started.exists() and process.poll() is None:
                time.sleep(0.02)
            os.killpg(process.pid, number)
            return process.communicate()[1].decode()

    interrupt(signal.SIGKILL)
    assert all(name.endswith(".partial") for name in roots_in(cache))
    assert interrupt(signal.SIGINT).endswith("Interrupted.\n")  # so it had started again
    assert not roots_in(cache)
