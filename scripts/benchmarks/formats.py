"""The table of formats."""

import shutil
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from inputs import Variant
from jobs import ONLY_READING
from timing import Bench, plain_chain, print_table


def formats(bench: Bench) -> None:
    """Seconds for the same samples in each format."""
    sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
    writers = import_module("writers")
    variant = Variant("other np1", bench.seconds / 3)
    folder = variant.write(bench.data)
    sidecar = variant.load(bench.data)[1]
    counts = np.fromfile(folder / "rec.bin", "int16").reshape(-1, 384)
    counts = counts[: len(counts) // 128 * 128]  # Whole blocks, for Intan.

    def npy(to: Path) -> Path:
        np.save(to / "a.npy", counts)
        return to / "a.npy"

    def nwb(**storage: object) -> Callable[[Path], Any]:
        return lambda to: writers.nwb(to / "a.nwb", counts, storage)

    probe = ["positions_um", "sample_shifts"]
    # How to write each, and the keys of `input` that it lacks.
    kinds: dict[str, tuple[Callable[[Path], Any], list[str]]] = {
        "Raw": (lambda _: folder, []),
        "SpikeGLX": (lambda to: writers.spikeglx(to, counts), []),
        "Open Ephys": (lambda to: writers.openephys(to, counts), []),
        "`.npy`": (npy, [*probe, "sample_rate_hz", "gain_uv"]),
        "Intan, a file for each signal type": (lambda to: writers.intan_folder(to, counts), probe),
        "Intan, single file": (lambda to: writers.intan_single(to / "a.rhd", counts), probe),
        "Intan, a file for each channel": (lambda to: writers.intan_folder(to, counts, "channel"), probe),
        "NWB, contiguous": (nwb(), probe),
        "NWB, in chunks of 30720 × 64": (nwb(chunks=(30720, 64)), probe),
        "The same with gzip": (nwb(chunks=(30720, 64), compression="gzip"), probe),
        "`.cbin`": (lambda to: writers.compress(writers.spikeglx(to, counts), 385, chunk_duration=1, n_threads=2), []),
    }

    def rows() -> Iterator[list[object]]:
        to = folder / "format"
        for name, (write, keys) in kinds.items():
            to.mkdir()
            path = write(to)
            options = [word for key in keys for word in ("--set", f"input.{key}={sidecar[key]}")]
            yield [name, *(bench.median(job, path, *options).seconds for job in (ONLY_READING, plain_chain(), "probe"))]
            shutil.rmtree(to)

    print_table([f"{variant.seconds:g} s of", "Only unpacking", "`matched`", "`probe`"], rows())
