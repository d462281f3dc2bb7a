import ast
import subprocess
import sys
from pathlib import Path

import pytest

import edge.cli
import export.cli
import firmware_sim.cli

ROOT = Path(__file__).parents[1]
PROGRAMS = {"edge-query": edge.cli, "edge-export": export.cli, "edge-sim": firmware_sim.cli}


def imported_by(package):
    found = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                found.add(node.module)
    return {name.partition(".")[0] for name in found} - sys.stdlib_module_names - {package}


def test_imports_run_one_way():
    when_needed = {"onnxruntime", "picamera2", "libcamera", "pillow_heif"}
    assert imported_by("edge") - when_needed == {"numpy", "PIL", "msgpack"}
    assert not imported_by("export") & {"firmware_sim", "benchmarks", "tests"}
    assert not imported_by("firmware_sim") & {"export", "benchmarks", "tests"}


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
