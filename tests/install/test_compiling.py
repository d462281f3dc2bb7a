import os
import subprocess
import sys

import pytest

from tests.install.conftest import Environment
from tests.sanitizers import SOURCES


@pytest.mark.parametrize("target", ["aarch64-macos", "x86_64-macos"])
def test_the_kernels_link_for_macos_without_a_warning(target, tmp_path):
    flags = ["-target", target, "-std=c99", "-O0", "-g0", "-Wall", "-Werror", "-shared", "-fvisibility=hidden"]
    flags += ["-undefined", "dynamic_lookup"]
    command = [sys.executable, "-m", "ziglang", "cc", *flags, *SOURCES, "-o", tmp_path / "kernels.dylib"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_an_install_that_can_build_nothing_fails_and_names_the_package(dist, tmp_path):
    """Without isolation pip fetches nothing, so there is neither a compiler nor ziglang."""
    environment = Environment(tmp_path)
    environment.pip("install", "setuptools>=70.1")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    command = [*pip, "install", "--no-deps", "--no-cache-dir", "--no-build-isolation", dist["sdist"]]
    result = subprocess.run(command, env=os.environ | {"CC": "false"}, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "Traceback" not in result.stderr
    assert result.stderr.count("sudo apt install build-essential" if sys.platform == "linux" else "xcode-select") == 1
    assert not (environment.packages / "edge").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="the package is apt's")
def test_an_index_that_lacks_ziglang_names_the_package_too(dist, tmp_path):
    Environment(tmp_path).pip("download", "--dest", tmp_path / "index", "setuptools>=70.1")
    pip = [sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python"]
    command = [*pip, "install", "--no-deps", "--no-cache-dir", "--no-index", "--find-links=index", dist["sdist"]]
    result = subprocess.run(command, env=os.environ | {"CC": "false"}, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode and "ziglang[or-run-sudo-apt-install-build-essential]" in result.stderr
