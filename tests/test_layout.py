import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import edge.cli
import export.cli
import firmware_sim.cli
from tests.support import MODULES, run

ROOT = Path(__file__).parents[1]
PROGRAMS = {"edge-query": edge.cli, "edge-export": export.cli, "edge-sim": firmware_sim.cli}


LAYERS = {
    "edge": "__main__ cli web watch sources stages gallery tracking teaching duplicates recognition objects store "
    "methods imaging results engine jobs spreadsheet arrays errors __version__",
    "export": "__main__ cli demo papers evaluation build detector inspection convert inputs firmware graphs "
    "trainers luv",
}
"""Each package's folders and loose modules. One may import only those that come after it."""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_by(package):
    found = {name.partition(".")[0] for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    return found - sys.stdlib_module_names - {package}


def test_the_device_needs_three_libraries_and_no_other_package():
    when_needed = {"aiohttp", "onnxruntime", "picamera2", "libcamera", "pillow_heif", "typing_extensions"}
    assert imported_by("edge") - when_needed == {"numpy", "PIL", "msgpack"}
    assert not imported_by("export") & {"firmware_sim", "benchmarks", "tests"}
    assert not imported_by("firmware_sim") & {"benchmarks", "tests"}


def test_the_simulator_needs_none_of_the_exporters_libraries():
    script = "import sys, firmware_sim.cli.profile; print(*{'onnx', 'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way_between_folders(package):
    order = LAYERS[package].split()
    for path in set((ROOT / package).rglob("*.py")) - {ROOT / package / "__init__.py"}:
        layer = path.relative_to(ROOT / package).parts[0].removesuffix(".py")
        if path.match("migration/version_*"):  # an old kind of gallery brings its own recogniser
            layer = "teaching"
        used = {name.split(".")[1] for name in imports(path) if name.startswith(f"{package}.")}
        assert used <= set(order[order.index(layer) :]), path


def test_no_modules_import_each_other_in_a_circle():
    paths = [path for package in MODULES.values() for path in (ROOT / package).rglob("[!_]*.py")]
    graph = {".".join(path.relative_to(ROOT).with_suffix("").parts): set(imports(path)) for path in paths}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()


def test_a_missing_extra_names_its_install_line():
    script = "import sys; sys.modules['tqdm'] = None; from export.cli import main; sys.exit(main(['build']))"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 1
    assert 'pip install ".[export]"' in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("program", "words"), [(name, [*words]) for name, cli in PROGRAMS.items() for words in [(), *zip(cli.COMMANDS)]]
)
def test_every_help_has_an_example(program, words, capsys):
    with pytest.raises(SystemExit):
        PROGRAMS[program].main([*words, "--help"])
    assert " ".join([program, *words]) in capsys.readouterr().out.partition("example")[2]


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_program_gives_the_changelogs_newest_version(program):
    newest = (ROOT / "CHANGELOG.md").read_text().partition("\n## ")[2].split()[0]
    assert run(program, "--version").stdout == f"edge-vq {newest}\n"
