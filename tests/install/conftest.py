"""Real installs, by pip, into new environments away from the checkout. They need a package index."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).parents[2]


def output(*command, cwd, **variables):
    """What a command prints. It sees nothing of the checkout, and must succeed."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "EDGE_KERNELS", "GIT_"))
    }
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=kept | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Environment:
    def __init__(self, folder):
        self.folder = folder
        venv.create(folder / "venv", symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))

    def pip(self, *arguments, **variables):
        python = self.folder / "venv/bin/python"
        return output(sys.executable, "-m", "pip", "--python", python, *arguments, cwd=self.folder, **variables)

    def borrow_libraries(self):
        """Use the tests' own numpy, scikit-learn and so on. Their link to the checkout is not followed."""
        (self.packages / "borrowed.pth").write_text(str(Path(np.__file__).parents[1]))

    def run(self, program, *arguments, **variables):
        return output(self.folder / "venv/bin" / program, *arguments, cwd=self.folder, **variables)

    def json(self, *arguments):
        return [json.loads(line) for line in self.run("edge-query", *arguments, "--json").splitlines()]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The checkout's files as they are now, without what was built, committed to a new repository."""
    folder = tmp_path_factory.mktemp("repository")
    listed = output("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        output("git", *settings, *words, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def dist(repository, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    output(sys.executable, "-m", "build", "--outdir", folder, repository, cwd=folder)
    return {"sdist": next(folder.glob("*.tar.gz")), "wheel": next(folder.glob("*.whl"))}
