"""Traces beside SpikeInterface's. A tolerance is the largest difference over the RMS of its output."""

import json

import numpy as np
import pytest
import spikeinterface.core as si
import spikeinterface.preprocessing as pre
import writers
from scipy import signal

RATE = 30000
CHANNELS = 64
KEYS = {"positions_um": writers.np1_positions(CHANNELS), "sample_shifts": writers.np1_shifts(CHANNELS)}


def noise(seconds, lowpass_hz):
    white = np.random.default_rng(1).normal(0, 100, (seconds * RATE, CHANNELS))
    return signal.sosfilt(signal.butter(8, lowpass_hz, fs=RATE, output="sos"), white, axis=0).astype("float32")


def recording(values):
    result = si.NumpyRecording(values, RATE)
    result.set_dummy_probe_from_locations(np.array(KEYS["positions_um"], float))
    return result


def difference(ours, theirs, margin):
    theirs = theirs.get_traces()
    assert ours.shape == theirs.shape
    inner = slice(margin, len(ours) - margin)
    return np.abs(ours - theirs)[inner].max() / theirs[inner].std()


def test_filter(cli):
    x = noise(1, 12000)
    ours = cli.through(x, {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000})
    assert difference(ours, pre.bandpass_filter(recording(x), 300, 6000), 1000) < 1e-4


def test_phase_shift(cli):
    x = noise(1, 6000)
    theirs = pre.phase_shift(recording(x), inter_sample_shift=np.array(KEYS["sample_shifts"]))
    assert difference(cli.through(x, {"op": "phase_shift"}, **KEYS), theirs, 1000) < 3e-3


@pytest.mark.parametrize(("method", "operator"), [("median", "median"), ("mean", "average")])
@pytest.mark.parametrize("scope", ["global", "group", "local"])
def test_reference(cli, method, operator, scope):
    x = noise(1, 12000)[:3000]
    groups = np.arange(CHANNELS) // 16 % 2
    options = {
        "global": {},
        "group": {"groups": [np.flatnonzero(groups == g).tolist() for g in (0, 1)]},
        "local": {"reference": "local", "local_radius": (50, 200)},
    }[scope]
    keys = KEYS | ({"groups": groups.tolist()} if scope == "group" else {})
    ours = cli.through(x, {"op": "reference", "method": method, "scope": scope}, **keys)
    assert difference(ours, pre.common_reference(recording(x), operator=operator, **options), 0) < 1e-5


def test_lfp(cli):
    x = noise(24, 200)
    cli.prepare(x, [], **KEYS)
    (cli.folder / "rec.json").write_text(json.dumps(json.loads((cli.folder / "config.json").read_text())["input"]))
    cli("run", "lfp", "rec.bin", "-o", "out")
    shifted = pre.phase_shift(recording(x), inter_sample_shift=np.array(KEYS["sample_shifts"]))
    slow = pre.resample(si.NumpyRecording(shifted.get_traces(), RATE), 1000)
    theirs = pre.bandpass_filter(slow, 0.5, 300, filter_order=3, ignore_low_freq_error=True)
    assert difference(np.fromfile(cli.folder / "out/lfp.bin", "float32").reshape(-1, CHANNELS), theirs, 9000) < 1e-2
