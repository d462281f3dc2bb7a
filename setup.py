"""Builds the C kernels. Everything else about the distribution is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

# A plain shared library that ctypes loads, so one build serves every Python version.
# It is optional: without a compiler the install succeeds and runs on numpy.
kernels = Extension(
    "edge.kernels._native",
    sources=sorted(glob("edge/kernels/c/*.c")),
    depends=sorted(glob("edge/kernels/c/*.h")),
    extra_compile_args=["-std=c99", "-O3", "-g0", "-fvisibility=hidden"],
    py_limited_api=True,
    optional=True,
)

setup(ext_modules=[kernels], options={"bdist_wheel": {"py_limited_api": "cp311"}})
