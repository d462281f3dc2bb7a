"""System roots: Debian's ARM Python and libraries, fetched with the host's apt and unpacked without root rights."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from tqdm import tqdm

from edge.cli.command import say
from edge.errors import EdgeError
from firmware_sim.cache import cached, digest, output_of
from firmware_sim.targets import Target

SUITE = "bookworm"
PYTHON = "3.11"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# The last three are for running the tests, and for installing a wheel, inside a root.
PACKAGES = (
    "python3-numpy",
    "python3-pil",
    "python3-msgpack",
    "python3-pytest",
    "python3-hypothesis",
    "python3-pip-whl",
)
ONNXRUNTIME = "onnxruntime==1.32.0"  # pinned, since counts are compared with it

# onnxruntime parses this file, and crashes on the host's.
_CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd03
CPU revision\t: 4

"""


def mirror() -> str:
    """EDGE_SIM_MIRROR, or the Debian archive that this host's apt uses."""
    if chosen := os.environ.get("EDGE_SIM_MIRROR"):
        return chosen
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"]
    if found := output_of(query, "apt cannot list its sources").split():
        return found[0]
    raise EdgeError(
        "This host's apt knows no Debian archive to fetch the ARM packages from. On Debian, run: sudo apt update. "
        "Elsewhere, set EDGE_SIM_MIRROR to the address of a Debian mirror."
    )


def _private_apt(work: Path, target: Target) -> list[str | Path]:
    """An apt-get that keeps the host's proxies and logins, but has its own sources, state and architecture."""
    for name in ("lists/partial", "archives/partial", "none"):
        (work / name).mkdir(parents=True)
    (work / "status").touch()
    (work / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror()} {SUITE} main\n")
    (work / "apt.conf").write_text(f"""
        #clear APT::Architectures;
        #clear APT::Update::Pre-Invoke;
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
        APT {{ Architecture "{target.debian}"; Architectures "{target.debian}"; Default-Release ""; }};
        APT {{ Install-Recommends "false"; Get::AllowUnauthenticated "false"; Update::Error-Mode "any"; }};
        Acquire {{ Languages "none"; AllowInsecureRepositories "false"; }};
        Debug::NoLocking "true";
        Dir::State "{work}"; Dir::State::lists "{work}/lists"; Dir::State::status "{work}/status";
        Dir::Cache "{work}"; Dir::Cache::archives "{work}/archives";
        Dir::Etc {{ SourceList "{work}/sources.list"; SourceParts "{work}/none"; }};
        Dir::Etc {{ Preferences "{work}/status"; PreferencesParts "{work}/none"; }};
    """)
    return ["apt-get", "--yes", "--config-file", work / "apt.conf"]


def _download(apt: list[str | Path], archives: Path, failure: str) -> None:
    install = [*apt, "install", "--download-only", *PACKAGES]
    listing = output_of([*install, "--print-uris", "-qq"], failure)  # address, file name, size, checksum
    total = sum(int(line.split()[2]) for line in listing.splitlines())
    with (
        tqdm(desc="downloading", total=total, unit="B", unit_scale=True, disable=None) as bar,
        ThreadPoolExecutor(1) as pool,
    ):
        done = pool.submit(output_of, install, failure)
        while wait([done], timeout=0.2).not_done:
            bar.update(sum(file.stat().st_size for file in archives.glob("*.deb")) - bar.n)
        done.result()
        bar.update(total - bar.n)


def _fetch(target: Target, root: Path) -> None:
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise EdgeError(
            "Fetching a system root needs apt and dpkg. Run edge-sim on Debian or Ubuntu, or in a container of one."
        )
    if not KEYRING.exists():
        raise EdgeError("Checking Debian's signatures needs its keys. Run: sudo apt install debian-archive-keyring")
    work = root / "apt"
    apt = _private_apt(work, target)
    failure = f"Debian's {target.debian} packages cannot be fetched"
    say(f"Fetching Debian {SUITE}'s Python for {target.name}, once, into {root.parent}.")
    output_of([*apt, "update"], failure)
    _download(apt, work / "archives", failure)
    for package in tqdm(sorted(work.glob("archives/*.deb")), "unpacking", disable=None):
        output_of(["dpkg-deb", "--extract", package, root], f"{package.name} cannot be unpacked")
    shutil.rmtree(work)
    for link in root.rglob("*"):
        if link.is_symlink() and (to := link.readlink()).is_absolute():  # it would lead out to the host
            link.unlink()
            link.symlink_to(os.path.relpath(root / to.relative_to("/"), link.parent))
    (root / "etc/ld.so.cache").touch()  # qemu shows the host's file wherever the root has none
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(_CPUINFO)


def system_root(target: Target) -> Path:
    """The target's root, fetched on first use."""
    return cached(f"roots/{SUITE}-{target.debian}-{digest(PACKAGES)}", lambda root: _fetch(target, root))


def onnxruntime_folder(target: Target) -> Path:
    """A folder with PyPI's onnxruntime for the target, fetched on first use."""
    if target.bits != 64:
        raise EdgeError("An ONNX gallery needs a 64-bit board: PyPI has no onnxruntime for 32-bit ARM.")

    def fetch(into: Path) -> None:
        say(f"Fetching {ONNXRUNTIME} for {target.name}, once.")
        platform = ["--platform", f"manylinux_2_28_{target.machine}", "--python-version", PYTHON]
        options = ["--target", str(into), "--only-binary", ":all:", "--no-deps", "--no-compile", *platform]
        output_of([sys.executable, "-m", "pip", "install", *options, ONNXRUNTIME], "onnxruntime cannot be fetched")

    return cached(f"roots/{ONNXRUNTIME.replace('==', '-')}-{target.name}", fetch)
