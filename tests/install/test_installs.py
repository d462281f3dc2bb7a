import zipfile

import pytest

from edge.engine import backend
from tests.install.conftest import Environment
from tests.support import save_scenes


def installed(folder, source, **variables):
    environment = Environment(folder)
    environment.pip("install", "--no-deps", "--no-cache-dir", source, **variables)
    environment.borrow_libraries()
    assert environment.run("python", "-c", "import edge; print(edge.__file__)").startswith(str(environment.packages))
    return environment


def kernels_of_the_main_job(environment):
    """Build a gallery, teach it and search it, and say which kernels did that."""
    save_scenes(environment.folder / "photos", seeds=range(3), views=range(2))
    save_scenes(environment.folder / "new", seeds=[3], views=[0])
    save_scenes(environment.folder / "queries", seeds=range(4), views=[2])
    environment.run("edge-export", "build", "photos", "-o", "things.msgpack")
    environment.run("edge-query", "add", "things.msgpack", "new")
    answers = environment.json("search", "things.msgpack", "queries")
    assert [answer["matches"][0]["label"] for answer in answers] == ["thing0", "thing1", "thing2", "thing3"]
    return environment.json("info", "things.msgpack")[0]["kernels"]


@pytest.mark.parametrize("kind", ["wheel", "git"])  # the wheel is built from the sdist
def test_an_install_does_the_main_job_on_the_c_kernels(kind, dist, repository, tmp_path):
    environment = installed(tmp_path, dist.get(kind, f"git+{repository.as_uri()}"))
    assert kernels_of_the_main_job(environment) in ("avx2", "neon", "c")


def test_without_a_compiler_the_install_fetches_one_and_gets_the_same_kernels(dist, tmp_path):
    environment = installed(tmp_path, dist["sdist"], PATH=str(tmp_path / "nothing"), CC="")
    assert kernels_of_the_main_job(environment) == backend.available()[-1]
    assert not (environment.packages / "ziglang").exists()


def test_the_wheel_has_every_file_of_the_packages(dist, repository):
    packages = [repository / name for name in ("edge", "export", "firmware_sim")]
    files = {str(path.relative_to(repository)) for package in packages for path in package.rglob("*") if path.is_file()}
    with zipfile.ZipFile(dist["wheel"]) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == files | {"edge/engine/_native.abi3.so"}
