import subprocess
import sys
from pathlib import Path

import pytest

from tests.sanitizers import sanitized_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="preloads GCC's sanitizer")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    options = {"env": sanitized_environment(tmp_path_factory.mktemp("sanitized")), "cwd": Path(__file__).parents[2]}
    return lambda *words: subprocess.run([sys.executable, *words], capture_output=True, text=True, **options)


def test_the_kernels_tests_find_no_fault(python):
    result = python("-m", "pytest", "-q", "--capture=sys", "-p", "no:cacheprovider", "tests/edge/engine")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_read_past_an_array_would_be_caught(python):
    code = """
import numpy as np
from edge.engine.thumbnail import shrink
too_long = np.lib.stride_tricks.as_strided(np.zeros((64, 64), np.uint8), (65, 64))
shrink((too_long,) * 3, "ycbcr", (8, 8))
"""
    assert "heap-buffer-overflow" in python("-c", code).stderr


def test_no_job_faults_on_a_tampered_gallery(python):
    result = python("-m", "pytest", "-q", "-s", "-p", "no:cacheprovider", "tests/fuzz/jobs.py")
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
