"""Every command, config and script in the README and the docs."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import writers
from conftest import PROGRAM, ROOT, examples, page_text

PAGES = ["README.md", *sorted(path.name for path in (ROOT / "docs").glob("*.md"))]
# These install software, or need Slurm or Kilosort. The files on_*.py run them.
ELSEWHERE = (
    "scripts/",
    "cmake ",
    "mkdir -p ~/.local",
    "micromamba ",
    "submit-folder ",
    "import json\nfrom pathlib import Path\n\nimport kilosort",
)


@pytest.fixture
def desk(cli, monkeypatch):
    """The files that the examples name."""
    cli("simulate", ".", "--channels", 16, "--seconds", 1)
    counts = np.fromfile(cli.folder / "rec.bin", "int16").reshape(-1, 16)
    counts.tofile(cli.folder / "rec.dat")
    writers.spikeglx(cli.folder / "mouse1", counts)
    for name in ("data/a", "data/b"):
        cli("simulate", name, "--channels", 8, "--seconds", 0.3)
    (cli.folder / "build").symlink_to(Path(PROGRAM).parent)
    monkeypatch.chdir(cli.folder)
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}:{os.environ['PATH']}")
    return cli


def run_json(cli, value):
    """As a config, a step, a sidecar or a line of output."""
    if "status" in value:
        assert json.loads(cli("run", "probe", "rec.bin", "-o", "line").stdout).keys() == value.keys()
        return
    if "dtype" in value:
        value = {"input": value | {"path": "own.bin"}, "chain": [{"op": "save"}]}
    if "op" in value:
        value = {"chain": [value]}
    keys = value.setdefault("input", {"path": "../rec.bin"})
    os.makedirs("example", exist_ok=True)
    if "channels" in keys:
        np.random.default_rng(1).normal(0, 10, (3000, keys["channels"])).astype("int16").tofile(
            f"example/{keys['path']}"
        )
    Path("example/config.json").write_text(json.dumps(value))
    assert cli.status("example/config.json", "--force") == "complete"


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, r"\w+")])
def test_examples(desk, page):
    if page == "running.md":
        subprocess.run(["zstd", "-q", "rec.bin"], check=True)
    for language, text in re.findall(r"```(\w+)\n(.*?)```", page_text(page), re.DOTALL):
        if text.startswith(ELSEWHERE):
            continue
        if language == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", text], check=True)
        elif language == "python":
            exec(text, {})
        else:
            run_json(desk, json.loads(text))


def test_spikeinterface_gets_the_saved_microvolts_and_geometry(desk):
    subprocess.run(["bash", "-euc", "".join(examples("results.md", "sh"))], check=True)
    names = {}
    exec("".join(examples("results.md", "python")), names)
    recording = names["recording"]
    assert np.array_equal(recording.get_traces(return_in_uV=True), desk.microvolts("clean/traces.bin"))
    assert recording.get_channel_locations().tolist() == desk.info("rec.bin")[0]["positions_um"]
    assert sum(names["sorting"].count_num_spikes_per_unit().values()) == len(names["seconds"])
    assert names["on_own_channel"].argmin() == 15


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page_text(page)):
        assert (folder / (name or page)).is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (folder / (name or page)).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
