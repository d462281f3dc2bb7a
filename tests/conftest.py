import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime themselves
# A job in the background ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Emulation, installs, browsers and real data are slow without saying so."""
    for item in items:
        if {"shared", "person"} & set(item.fixturenames) or item.nodeid.startswith(
            ("tests/firmware_sim/", "tests/install/")
        ):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """So that `serve` neither reads nor makes the developer's token."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def no_history(own_state_folder):
    """Live counts would otherwise go on from one test to the next."""
    shutil.rmtree(Path(os.environ["XDG_STATE_HOME"], "edge-vq", "history"), ignore_errors=True)


@pytest.fixture(scope="session")
def shared():
    """The folder with data/ and models/: EDGE_SHARED, or `shared` beside the checkout."""
    folder = Path(os.environ.get("EDGE_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the real image sets are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="session")
def ffmpeg():
    if not shutil.which("ffmpeg"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ffmpeg is not installed")
