"""Tables of whole jobs: beside the peers, by length, and on other kinds of input."""

import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from inputs import Variant, simulated
from score import score
from timing import BAND_PASS, CLEANING, WAVEFORMS, Bench, Step, detect, plain_chain, print_table

Rows = Iterator[list[object]]
ONLY_READING: list[Step] = [{"op": "downsample", "step": 1000}, {"op": "save"}]
PIPED = "Through a pipe, from `cat`"


def peers(bench: Bench) -> None:
    """Each job beside a peer's."""
    recording = Variant("np1", bench.seconds).write(bench.data)
    mean: Step = {"op": "reference", "method": "mean"}
    contests = [
        (["spikeinterface"], {"`matched`": plain_chain(), "`learned`": plain_chain("learned")}),
        (
            ["spikeinterface", "--method", "threshold", "--no-whiten"],
            {"`threshold`, no `whiten`": [*CLEANING, detect("threshold"), WAVEFORMS]},
        ),
        (["herdingspikes", "--reference", "average"], {"Mean `reference`, `threshold`": [mean, detect("threshold")]}),
    ]

    def rows() -> Rows:
        for (peer, *options), chains in contests:
            peer_seconds = bench.peer(peer, recording, *options)
            for name, chain in chains.items():
                seconds = bench.median(chain, recording).seconds
                yield [name, seconds, " ".join([peer, *options]), peer_seconds, f"{peer_seconds / seconds:.1f}×"]

    print_table(["Job", "Seconds", "Peer", "Its seconds", "Ratio"], rows())


def chains(bench: Bench) -> None:
    """The plain chain and the presets."""
    recording = Variant("np1", bench.seconds).write(bench.data)
    jobs: dict[str, str | list[Step]] = {
        "`matched`": plain_chain(),
        "`matched`, no `waveforms`": plain_chain()[:-1],
        "`learned`": plain_chain("learned"),
    }
    jobs |= {f"Preset `{name}`": name for name in ("probe", "kilosort-input", "lfp")}
    results = ((name, bench.median(chain, recording)) for name, chain in jobs.items())
    print_table(
        [f"Job on {bench.seconds:g} s", "Seconds", "Of which the fit", "Real time", "Peak MB"],
        ([name, r.seconds, r.run["seconds"]["fit"], r.real_time, round(r.peak_mb)] for name, r in results),
    )


def lengths(bench: Bench) -> None:
    """From the first run ever to ten times the usual length, and a file that is not in the page cache."""

    def rows() -> Rows:
        recording = Variant("np1", 1).write(bench.data)
        for name, chain in (("`matched`", plain_chain()), ("`probe`", "probe")):
            with tempfile.TemporaryDirectory() as cache:
                first = bench.once(chain, recording, cache=Path(cache))
            for label, result in ((", first run ever", first), ("", bench.median(chain, recording))):
                yield [f"{name} on 1 s{label}", result.seconds, round(result.peak_mb)]
        for seconds in (10 * bench.seconds, bench.seconds):
            recording = Variant("np1", seconds).write(bench.data)
            result = replace(bench, rounds=1).median(plain_chain(), recording)
            yield [f"`matched` on {seconds:g} s", result.seconds, round(result.peak_mb)]

        with (recording / "rec.bin").open("rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            yield ["The same, not cached", bench.once(plain_chain(), recording).seconds, ""]
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            yield ["Only unpacking it, not cached", bench.once(ONLY_READING, recording).seconds, ""]
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            start, block = time.perf_counter(), bytearray(4 << 20)
            while file.readinto(block):
                pass
            yield ["A plain read of it, not cached", time.perf_counter() - start, ""]

    print_table(["Job", "Seconds", "Peak MB"], rows())


def breadth(bench: Bench) -> None:
    """The plain chain on about equally many samples of other kinds."""
    usual = Variant("other np1", bench.seconds / 2)

    def resampled(up: int, down: int) -> list[Step]:
        return [BAND_PASS, {"op": "resample", "up": up, "down": down}, *plain_chain()[1:]]

    slow: Step = {"op": "filter", "highpass_hz": 0.5, "lowpass_hz": 6000}
    cases: list[tuple[str, Variant, list[Step]]] = [
        ("384 channels at 30 kHz", usual, plain_chain()),
        (PIPED, usual, plain_chain()),
        ("Resampled by 1/12", usual, resampled(1, 12)),
        ("Resampled by 2/3", usual, resampled(2, 3)),
        ("Resampled by 160/147", usual, resampled(160, 147)),
        ("A 0.5 Hz high-pass", usual, [slow, *plain_chain()[1:]]),
        ("`detect.threshold=2.5`", usual, plain_chain(threshold=2.5)),
    ]
    variants = {
        "4 channels": Variant("other tetrode", usual.seconds * 96),
        "32 channels": Variant("other poly64", usual.seconds * 12, channels=32),
        "64 channels": Variant("other poly64", usual.seconds * 6),
        "385 columns, one of them sync": replace(usual, has_sync=True),
        "1536 channels": replace(usual, seconds=usual.seconds / 4, channels=1536),
        "20 kHz": replace(usual, seconds=usual.seconds * 1.5, rate_hz=20000),
        "40 kHz": replace(usual, seconds=usual.seconds * 0.75, rate_hz=40000),
        "Channel-major": replace(usual, layout="channel_major"),
        "float32": replace(usual, dtype="float32"),
        "A scrambled channel map": replace(usual, is_scrambled=True),
    }
    cases += [(name, variant, plain_chain()) for name, variant in variants.items()]

    def rows() -> Rows:
        written, first = None, None
        for name, variant, chain in cases:
            recording = variant.write(bench.data) if variant != written else bench.data / "variant"
            written = variant
            result = replace(bench, pipes=name == PIPED).median(chain, recording)
            cost = result.seconds / result.samples
            first = first or cost
            yield [name, result.run["spikes"], result.seconds, f"{cost / first:.2f}", round(result.peak_mb)]

    print_table(["Input", "Spikes", "Seconds", "Cost a sample", "Peak MB"], rows())


def accuracy(bench: Bench) -> None:
    """The share of spikes that the longest list that is 2% false misses."""
    names = ["np1", "np2", "poly64", "tetrode"]

    def missed(name: str) -> str:
        lists = (np.load(bench.result / f"spike_{array}.npy") for array in ("times", "channels", "scores"))
        return f"{score(simulated(bench.data, name), *lists)['missed']:.2%}"

    def own(name: str, method: str, threshold: float) -> str:
        settings = ["--set", f"detect.method={method}", "--set", f"detect.threshold={threshold}"]
        bench.once("tetrodes" if name == "tetrode" else "probe", simulated(bench.data, name), *settings)
        return missed(name)

    def peer(name: str) -> str:
        method = ["--method", "threshold", "--no-whiten"] if name == "tetrode" else []
        bench.peer(
            "spikeinterface", simulated(bench.data, name), "--sweep-ms=0.3", "--threshold=4", "--scores", *method
        )
        return missed(name)

    def rows() -> Rows:
        yield ["`learned`", *(own(name, "learned", 3.5) for name in names)]
        yield ["`matched`", *(own(name, "matched", 4) for name in names)]
        yield ["SpikeInterface", *map(peer, names)]

    print_table(["Missed at 2% false", *names], rows())
