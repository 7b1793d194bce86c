"""Runs the program that DSPK_CLI names, as a user would."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("DSPK_CLI", str(ROOT / "build" / "dspk-cli"))


TIMED = ("run.json", "report.html")


class Cli:
    def __init__(self, folder):
        self.folder = folder

    def command(self, *arguments):
        return [PROGRAM, *map(str, arguments)]

    def __call__(self, *arguments, code=0, **options):
        done = subprocess.run(
            self.command(*arguments), cwd=self.folder, capture_output=True, text=True, check=False, **options
        )
        assert code in (None, done.returncode), done.stderr
        return done

    def status(self, *arguments):
        return json.loads(self("run", *arguments).stdout)["status"]

    def refusal(self, *arguments, code, **options):
        """The one message with which the command fails, leaving every file as it was."""
        before = snapshot(self.folder)
        lines = self(*arguments, "-q", code=code, **options).stderr.splitlines()
        assert snapshot(self.folder) == before
        errors = [line for line in lines if not line.startswith("dspk-cli: warning: ")]
        assert len(errors) == 1, lines
        return errors[0]

    def prepare(self, signal, chain, **keys):
        """Writes rec.bin and config.json, whose results go to out/."""
        signal.tofile(self.folder / "rec.bin")
        described = {
            "path": "rec.bin",
            "dtype": signal.dtype.name,
            "channels": signal.shape[1],
            "sample_rate_hz": 30000,
        }
        config = {"input": described | keys, "chain": chain, "output": {"dir": "out"}}
        (self.folder / "config.json").write_text(json.dumps(config))

    def through(self, signal, step, **keys):
        self.prepare(signal, [step, {"op": "save"}], **keys)
        self("run", "config.json", "--force")
        return np.fromfile(self.folder / "out/traces.bin", "float32").reshape(-1, signal.shape[1])

    def info(self, *paths, **keys):
        return json.loads(self("info", "--json", *paths, *overrides(keys)).stdout)

    def microvolts(self, path, **keys):
        """The signal columns of the one recording under `path`."""
        (self.folder / "read.json").write_text('{"chain": [{"op": "save"}]}')
        self("run", "read.json", path, "-o", "read", "--force", "--chunk-s", 0.03, *overrides(keys))
        channels = json.loads((self.folder / "read/traces.json").read_text())["channels"]
        return np.fromfile(self.folder / "read/traces.bin", "float32").reshape(-1, channels)


def page_text(page):
    return (ROOT / page if page == "README.md" else ROOT / "docs" / page).read_text()


def examples(page, language):
    return re.findall(f"```{language}\n(.*?)```", page_text(page), re.DOTALL)


def overrides(keys):
    return [f"--set=input.{key}={json.dumps(value, default=str)}" for key, value in keys.items()]


def snapshot(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def results(folder, finished_only=False):
    """A digest of each file, and run.json without what says where and how long the work ran."""
    run = json.loads((folder / "run.json").read_text())
    found = {name: hash(content) for name, content in snapshot(folder).items() if name.name not in TIMED}
    if finished_only:
        found = {name: value for name, value in found.items() if name.suffix != ".partial" and name.name != "pending"}
    del run["config"]["output"]["dir"]
    run["files"] = [file for file in run["files"] if file["name"] not in TIMED]
    return found | {key: value for key, value in run.items() if key not in ("seconds", "resumed", "parts")}


def faulty(folder, **faults):
    """The environment for a run that meets faults under `folder`; tests/faults/faults.cpp lists them."""
    settings = {f"FAULT_{name.upper()}": str(value) for name, value in (faults | {"folder": folder}).items()}
    library = str(Path(PROGRAM).with_name("libdspk-faults.so"))
    return os.environ | settings | {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def arrays(folder):
    return {name: content for name, content in snapshot(folder).items() if name.suffix in (".npy", ".bin")}


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture
def simulated(cli):
    """rec.bin, rec.json and config.json, whose results go to rec.dspk/."""
    cli("simulate", ".", "--channels", 32, "--seconds", 1)
    return cli


@pytest.fixture
def eventful(cli):
    """A recording with spikes, damage, a dead channel and sync lines, and a config that writes every kind of file."""
    cli("simulate", "made", "--channels", 16, "--seconds", 4)
    keys = json.loads((cli.folder / "made/rec.json").read_text())
    x = np.fromfile(cli.folder / "made/rec.bin", "int16").reshape(-1, 16)
    x[:, 5] = 0
    x[[*range(16_000, 18_000), *range(59_900, 60_100)]] = 32767
    t = np.arange(len(x))
    x = np.column_stack([x, t // 5000, 1000 * np.sin(t / 9000)]).astype("int16")
    lfp = [{"op": "resample", "rate_hz": 1000}, {"op": "save", "name": "LFP", "layout": "channel_major"}]
    chain = [
        {"op": "blank"},
        {"op": "edges", "text": True, "analog": [{"channel": 17, "threshold_uv": 0, "hysteresis_uv": 1800}]},
        {"op": "branch", "chain": lfp},
        {"op": "bad_channels"},
        {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000},
        {"op": "save", "dtype": "int16", "gain_uv": 0.002},
        {"op": "whiten"},
        {"op": "detect"},
        {"op": "waveforms", "dtype": "int16"},
    ]
    cli.prepare(x, chain, positions_um=[*keys["positions_um"], None, None], sync_channels=[16, 17])
    return cli


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        assert "CI" not in os.environ, f"{folder} must be there in CI"
        pytest.skip(f"the sample recordings are not in {folder}")
    return folder


def random_counts(samples, channels):
    return np.random.default_rng(1).integers(-32768, 32768, (samples, channels)).astype("int16")
