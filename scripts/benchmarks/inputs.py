"""Makes the recordings that are timed. Each is a folder with rec.bin and its sidecar, rec.json."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# Probe, seconds, seed and drift. The defaults and the kernels were tuned on the first four.
SIMULATIONS = {
    "np1": ("np1", 20, 1, 0),
    "np2": ("np2", 20, 2, 30),
    "poly64": ("poly64", 60, 3, 20),
    "tetrode": ("tetrode", 120, 4, 0),
    "other np1": ("np1", 10, 21, 0),
    "other poly64": ("poly64", 30, 23, 0),
    "other tetrode": ("tetrode", 120, 24, 0),
}


def simulated(data: Path, name: str) -> Path:
    """Kept in `data`, with its true spikes, since it takes a minute to make."""
    folder = data / name.replace(" ", "-")
    if not (folder / "truth.npz").exists():
        options = zip(("--probe", "--seconds", "--seed", "--drift-um"), SIMULATIONS[name], strict=True)
        command = [sys.executable, str(Path(__file__).with_name("simulate.py")), str(folder)]
        subprocess.run(command + [f"{key}={value}" for key, value in options], check=True, stdout=sys.stderr)
    return folder


@dataclass(frozen=True)
class Variant:
    """A simulation, repeated up to `seconds`, and stored in another way."""

    simulation: str
    seconds: float
    channels: int | None = None  # Its first ones, or copies of the whole probe side by side.
    rate_hz: int = 30000
    dtype: str = "int16"
    layout: str = "time_major"
    has_sync: bool = False
    is_scrambled: bool = False

    def load(self, data: Path) -> tuple[np.ndarray, dict[str, Any]]:
        """One repetition's counts, as [samples, columns], and their sidecar."""
        folder = simulated(data, self.simulation)
        sidecar = json.loads((folder / "rec.json").read_text())
        counts = np.fromfile(folder / "rec.bin", "int16").reshape(-1, sidecar["channels"])
        copies, sites = np.divmod(np.arange(self.channels or counts.shape[1]), counts.shape[1])
        counts = np.hstack([np.roll(counts[:, sites[copies == i]], 7919 * i, axis=0) for i in np.unique(copies)])
        positions = np.array(sidecar["positions_um"])[sites] + np.outer(copies, [1000, 0])
        shifts = np.array(sidecar["sample_shifts"])[sites]
        if self.is_scrambled:
            order = np.random.default_rng(0).permutation(len(sites))
            counts, positions, shifts = counts[:, order], positions[order], shifts[order]
        if self.has_sync:
            counts, positions, shifts = np.c_[counts, counts[:, 0] * 0], np.r_[positions, [[0, 0]]], np.r_[shifts, 0]
            sidecar["sync_channels"] = [len(sites)]
        sidecar |= {
            "channels": counts.shape[1],
            "dtype": self.dtype,
            "layout": self.layout,
            "sample_rate_hz": self.rate_hz,
            "positions_um": positions.tolist(),
            "sample_shifts": shifts.tolist(),
        }
        return counts.astype(self.dtype, order="C"), sidecar

    def write(self, data: Path) -> Path:
        """Replaces the last variant in `data`, so that only one takes up space."""
        folder = data / "variant"
        shutil.rmtree(folder, ignore_errors=True)
        counts, sidecar = self.load(data)
        folder.mkdir()
        (folder / "rec.json").write_text(json.dumps(sidecar))
        samples = round(self.seconds * self.rate_hz)
        with (folder / "rec.bin").open("wb") as file:
            for strip in counts.T if self.layout == "channel_major" else [counts]:
                values = np.ascontiguousarray(strip)
                for start in range(0, samples, len(values)):
                    file.write(values[: samples - start].data)
        return folder
