"""A clone of the project, installed in each way that the docs give. Only scripts/test-packages runs this file."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
import writers
from conftest import ROOT, examples


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options)


def in_shell(script, folder, home):
    return output("bash", "-euc", script.replace("~/", f"{home}/"), cwd=folder)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with .local/ and the two packages. The clone is gone, so that nothing can depend on it."""
    home = tmp_path_factory.mktemp("built")
    clone = home / "clone"
    # From a repository of its own, so that work which is not yet committed is tested too.
    git = ["git", "--git-dir", home / "origin", "--work-tree", ROOT, "-c", "user.name=test", "-c", "user.email=test"]
    output("git", "init", "--quiet", "--bare", home / "origin")
    output(*git, "add", "--all", cwd=ROOT)
    output(*git, "commit", "--quiet", "--message", "test", cwd=ROOT)
    output("git", "clone", "--quiet", (home / "origin").as_uri(), clone)
    assert "report.html" in output(clone / "scripts/demo")
    in_shell("".join(examples("install.md", "sh")[:2]), clone, home)
    for package in clone.glob("build/packages/dspk-cli*"):
        shutil.move(package, home)
    shutil.rmtree(clone)
    return home


def check(prefix, home, **environment):
    """Finds the simulated spikes, and reads a compressed NWB file, with nothing but `environment` set."""
    options = {"cwd": home, "env": {"HOME": str(home), "PATH": "/usr/bin:/bin"} | environment}
    program = prefix / "bin/dspk-cli"
    assert re.fullmatch(r"dspk-cli \d+\.\d+\.\d+\n", output(program, "--version", **options))
    output(program, "simulate", "demo", **options)
    line = json.loads(output(program, "run", "demo/config.json", **options))
    assert line["spikes"] == pytest.approx(len(np.load(home / "demo/true_times.npy")), rel=0.02)
    writers.nwb(home / "rec.nwb", np.ones((100, 4), "int16"), {"compression": "gzip"})
    assert '"complete"' in output(program, "run", "lfp", "rec.nwb", **options)
    for name in (
        "doc/dspk-cli/LICENSE",
        "doc/dspk-cli/CHANGELOG.md",
        "doc/dspk-cli/docs/config.md",
        "dspk-cli/slurm/job",
    ):
        assert (prefix / "share" / name).is_file()


def test_cmake_install(built, tmp_path):
    check(built / ".local", tmp_path)


def test_deb(built, tmp_path):
    [package] = built.glob("*.deb")
    assert "Inst dspk-cli" in output("apt-get", "install", "--simulate", package)
    assert {"libc6", "pocl-opencl-icd", "ocl-icd-libopencl1"} <= {*output("dpkg-deb", "-f", package, "Depends").split()}
    output("dpkg-deb", "--extract", package, tmp_path / "root")
    check(tmp_path / "root/usr", tmp_path)


def test_tarball_needs_only_the_c_and_cpp_libraries(built, tmp_path):
    output("tar", "-xf", *built.glob("*.tar.gz"), cwd=tmp_path)
    [prefix] = tmp_path.iterdir()
    found = re.findall(r"(\S+)\.so\S* => (\S+)", output("ldd", prefix / "bin/dspk-cli"))
    assert {name for name, path in found if not path.startswith(str(prefix))} == {
        "libc",
        "libm",
        "libgcc_s",
        "libstdc++",
    }
    check(prefix, tmp_path)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")
def test_tarball_on_conda_forges_pocl_as_the_docs_say(built, tmp_path):
    shutil.copy(*built.glob("*.tar.gz"), tmp_path)
    devices = in_shell("".join(examples("install.md", "sh")[2:]), tmp_path, tmp_path)
    assert "Portable Computing Language" in devices
    check(tmp_path / ".local", tmp_path, OCL_ICD_VENDORS=f"{tmp_path}/pocl/etc/OpenCL/vendors")
    driver = json.loads((tmp_path / "demo/rec.dspk/run.json").read_text())["device"]["driver"]
    assert driver in devices
    assert "debian" not in driver
