"""Tables of single steps: beside SciPy and NumPy, and beside what the hardware allows."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from inputs import Variant
from jobs import ONLY_READING
from scipy import ndimage, signal
from timing import BAND_PASS, Bench, Step, detect, print_table

Peer = Callable[[np.ndarray], Any]  # Takes float32 [samples, channels].
TAPS = signal.firwin(63, 0.3).astype("float32")


def cases(sidecar: dict[str, Any]) -> dict[str, tuple[list[Step], Peer | None]]:
    """The steps that are timed, and the same sums in SciPy or NumPy. A step that only copies has none."""
    rate = sidecar["sample_rate_hz"]
    xy = np.array(sidecar["positions_um"])
    distances = np.linalg.norm(xy[:, None] - xy[None], axis=2)
    rings = [np.flatnonzero((row > 50) & (row <= 200)) for row in distances]
    rings = [ring for ring in rings if len(ring) > 0]

    def mixing(near: np.ndarray) -> Peer:
        """A dense product, by BLAS."""
        return lambda x: x @ near.astype("float32")

    def both_ways(sos: np.ndarray) -> Peer:
        return lambda x: signal.sosfiltfilt(sos, x, axis=0)

    def resampling(up: int, down: int) -> tuple[list[Step], Peer]:
        return [{"op": "resample", "up": up, "down": down}], lambda x: signal.resample_poly(x, up, down, axis=0)

    def peaks(x: np.ndarray) -> object:
        return np.nonzero((x < -5) & (x == ndimage.minimum_filter(x, (11, 9))))

    def matched(x: np.ndarray) -> object:
        scores = ndimage.correlate1d(x, TAPS[:45], axis=0)
        return peaks(np.minimum(mixing(distances <= 50)(scores), mixing(distances <= 30)(scores)))

    def reference(method: str, scope: str) -> list[Step]:
        return [{"op": "reference", "method": method, "scope": scope}]

    return {
        "`filter`, 300–6000 Hz": ([BAND_PASS], both_ways(signal.butter(5, [300, 6000], "band", fs=rate, output="sos"))),
        "`notch`, 50 Hz": ([{"op": "notch", "hz": 50}], both_ways(signal.tf2sos(*signal.iirnotch(50, 30, rate)))),
        "`fir`, 63 taps": (
            [{"op": "fir", "taps": TAPS.tolist()}],
            lambda x: signal.oaconvolve(x, TAPS[:, None], axes=0),
        ),
        "`resample`, 1/12": resampling(1, 12),
        "`resample`, 2/3": resampling(2, 3),
        "`resample`, 160/147": resampling(160, 147),
        "`phase_shift`": ([{"op": "phase_shift"}], lambda x: ndimage.correlate1d(x, TAPS[:16], axis=0)),
        "`reference`, mean": (reference("mean", "global"), lambda x: x - x.mean(axis=1, keepdims=True)),
        "`reference`, median": (reference("median", "global"), lambda x: x - np.median(x, axis=1, keepdims=True)),
        "`reference`, local mean": (reference("mean", "local"), mixing((distances > 50) & (distances <= 200))),
        "`reference`, local median": (
            reference("median", "local"),
            (lambda x: [np.median(x[:, r], axis=1) for r in rings]) if rings else None,
        ),
        "`whiten`": ([{"op": "whiten"}], mixing(distances <= 100)),
        "`detect`, `threshold`": ([detect("threshold")], peaks),
        "`detect`, `matched`": ([detect("matched")], matched),
        "`detect`, `learned`": ([detect("learned")], None),
        "`blank`": ([{"op": "blank"}], None),
        "`bad_channels`, interpolating": ([{"op": "bad_channels", "channels": [1], "action": "interpolate"}], None),
        "`gather`, reversed": ([{"op": "gather", "channels": list(range(len(xy)))[::-1]}], None),
        "`save`, int16": ([{"op": "save", "name": "all", "dtype": "int16"}], None),
        "`save`, channel-major": ([{"op": "save", "name": "all", "dtype": "int16", "layout": "channel_major"}], None),
    }


def peer_seconds(peer: Peer, microvolts: np.ndarray) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        peer(microvolts)
        times.append(time.perf_counter() - start)
    return min(times)


def steps(bench: Bench) -> None:
    """Nanoseconds of device time for each sample, and how many times as long SciPy or NumPy takes."""
    seconds = bench.seconds / 12
    variants = {
        "4 channels": Variant("other tetrode", 96 * seconds),
        "64 channels": Variant("other poly64", 6 * seconds),
        "384 channels": Variant("other np1", seconds),
    }
    columns: dict[str, list[object]] = {}
    for variant in variants.values():
        recording = variant.write(bench.data)
        counts, sidecar = variant.load(bench.data)
        microvolts = counts[: 4_000_000 // counts.shape[1]].astype("float32") * sidecar["gain_uv"]
        for name, (chain, peer) in cases(sidecar).items():
            before = [BAND_PASS] if chain[0]["op"] == "detect" else []
            result = bench.median([*before, *chain, *ONLY_READING], recording, "--profile")
            stages = result.stage_seconds()
            cost = sum(stages[stage] for stage in stages if stage.startswith(f"{len(before)} ")) / result.samples
            cell = f"{1e9 * cost:.2g}" if cost else "Skipped"
            if peer and cost:
                cell += f" ({peer_seconds(peer, microvolts) / microvolts.size / cost:.0f}×)"
            columns.setdefault(name, []).append(cell)
    print_table(["Step", *variants], ([name, *cells] for name, cells in columns.items()))


def stages(bench: Bench) -> None:
    """Milliseconds of device time that each stage of the preset probe takes for a second of recording."""
    result = bench.median("probe", Variant("np1", bench.seconds).write(bench.data), "--profile")

    def rows() -> Iterator[list[object]]:
        for stage, seconds in [*result.stage_seconds().items(), ("All, by the clock", result.run["seconds"]["stream"])]:
            if seconds > 0:
                yield [stage, 1000 * seconds / bench.seconds]

    print_table(["Stage", "ms a second"], rows())
