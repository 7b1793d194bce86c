"""Runs dspk-cli and its peers, and prints tables."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Step = dict[str, Any]

BAND_PASS: Step = {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}
CLEANING: list[Step] = [BAND_PASS, {"op": "phase_shift"}, {"op": "reference", "few_channels": "skip"}]
WAVEFORMS: Step = {"op": "waveforms"}

# Runs in a small process of its own, since a child's peak memory starts at its parent's.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", MEASURE, *command], env=os.environ | environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(done.stderr)
    seconds, peak_kb = done.stdout.split()[-2:]
    return float(seconds), int(peak_kb) / 1000


def detect(method: str, **keys: float) -> Step:
    """Without positions, which the peers' jobs do not find either."""
    return {"op": "detect", "method": method, "positions": False} | keys


def plain_chain(method: str = "matched", **keys: float) -> list[Step]:
    return [*CLEANING, {"op": "whiten"}, detect(method, **keys), WAVEFORMS]


@dataclass
class Result:
    seconds: float
    peak_mb: float
    run: dict[str, Any]  # Its run.json.

    @property
    def real_time(self) -> str:
        return f"{self.run['seconds']['recording'] / self.seconds:.0f}×"

    @property
    def samples(self) -> int:
        """Of all columns together."""
        return int(self.run["input"]["samples"] * self.run["input"]["channels"])

    def stage_seconds(self) -> dict[str, float]:
        """The device's time while streaming, from --profile."""
        return {stage["stage"]: stage["stream_s"] for stage in self.run["profile"]}


@dataclass
class Bench:
    program: Path
    data: Path
    out: Path
    device: str | None
    rounds: int
    seconds: float
    pipes: bool = False  # Whether the recording comes through `cat`.

    def once(self, chain: str | list[Step], recording: Path, *options: str, cache: Path | None = None) -> Result:
        """Runs a preset or a list of steps, on a file or on the rec.bin in a folder."""
        if not isinstance(chain, str):
            described = json.loads((recording / "rec.json").read_text()) if self.pipes else {}
            (self.data / "config.json").write_text(json.dumps({"input": described, "chain": chain}))
            chain = str(self.data / "config.json")
        if (recording / "rec.bin").exists():
            recording /= "rec.bin"
        command = [
            str(self.program),
            "run",
            chain,
            "-" if self.pipes else str(recording),
            "-o",
            str(self.result),
            "-q",
            *options,
        ]
        command += ["--device", self.device] if self.device else []
        if self.pipes:
            command = ["sh", "-c", 'cat "$0" | "$@"', str(recording), *command]
        shutil.rmtree(self.result, ignore_errors=True)
        seconds, peak_mb = measure(command, {"XDG_CACHE_HOME": str(cache)} if cache else {})
        return Result(seconds, peak_mb, json.loads((self.result / "run.json").read_text()))

    def median(self, chain: str | list[Step], recording: Path, *options: str) -> Result:
        """After a short run that compiles the kernels."""
        os.sync()
        self.once(chain, recording, *options, "--set", "input.end_s=0.9")
        results = [self.once(chain, recording, *options) for _ in range(self.rounds)]
        return sorted(results, key=lambda result: result.seconds)[self.rounds // 2]

    def peer(self, name: str, recording: Path, *options: str) -> float:
        """Its seconds, without imports."""
        shutil.rmtree(self.result, ignore_errors=True)
        script = Path(__file__).with_name(f"peer_{name}.py")
        output = subprocess.check_output([sys.executable, script, recording, self.result, *options])
        return float(json.loads(output.splitlines()[-1])["seconds"])

    @property
    def result(self) -> Path:
        return self.out / "dspk-bench"


def print_table(header: list[str], rows: Iterable[list[object]]) -> None:
    """As Markdown, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        cells = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
