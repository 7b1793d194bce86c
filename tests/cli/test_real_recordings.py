"""Each real recording, read as a raw file, has one clear spike at a known place."""

from xml.etree import ElementTree

import numpy as np
from conftest import overrides


def check_clear_spike(cli, preset, path, keys, sample, channels):
    (cli.folder / "config.json").write_text(cli("presets", preset).stdout)
    cli("run", "config.json", path, "-o", "out", *overrides(keys | {"dtype": "int16", "format": "raw"}))
    times, found = np.load(cli.folder / "out/spike_times.npy"), np.load(cli.folder / "out/spike_channels.npy")
    near = (np.abs(times - sample) <= 0.4e-3 * keys["sample_rate_hz"]) & np.isin(found, channels)
    assert near.any()


def test_cortex(cli, shared):
    keys = {"channels": 16, "sample_rate_hz": 40000, "gain_uv": 0.05, "group_size": 2}
    path = shared / "recordings/cortex_16ch/cortex_16ch_40kHz_int16.dat"
    check_clear_spike(cli, "tetrodes", path, keys, 1483, [4, 5])


def test_intan(cli, shared):
    keys = {"channels": 128, "sample_rate_hz": 30000, "gain_uv": 0.195, "group_size": 4}
    check_clear_spike(cli, "probe", shared / "recordings/intan_128ch/amplifier.dat", keys, 625, [96, 97, 98, 99])


def test_neuropixels(cli, shared):
    folder = shared / "recordings/neuropixels_385ch"
    settings = ElementTree.parse(next(folder.rglob("settings.xml")))
    x, y = (settings.find(f".//ELECTRODE_{axis}POS").attrib for axis in "XY")
    keys = {
        "channels": 385,
        "sample_rate_hz": 30000,
        "gain_uv": 0.195,
        "sync_channels": [384],
        "positions_um": [[float(x[f"CH{c}"]), float(y[f"CH{c}"])] for c in range(384)] + [None],
        "sample_shifts": [c % 24 // 2 / 13 for c in range(385)],
    }
    check_clear_spike(cli, "probe", next(folder.rglob("continuous.dat")), keys, 717, [82, 84, 85, 86])


def test_spikes_planted_in_a_real_signal_are_recovered_without_doubles(cli, shared):
    counts = np.fromfile(shared / "recordings/cortex_16ch/cortex_16ch_40kHz_int16.dat", "int16").reshape(-1, 16)
    keys = {"sample_rate_hz": 40000, "gain_uv": 0.05, "group_size": 2}

    def detect(values, method):
        chain = [{"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}, {"op": "whiten"}]
        cli.prepare(values.astype("float32"), [*chain, {"op": "detect", "method": method}], **keys)
        cli("run", "config.json", "--force")
        times, channels, scores = (np.load(cli.folder / f"out/spike_{n}.npy") for n in ("times", "channels", "scores"))
        return times, channels // 2, scores

    # Each stereotrode's shape is the mean of its clearest spikes in the first third, and goes into the rest.
    source, hybrid = counts[:44000].astype(float), counts[44000:].astype(float)
    times, groups, scores = detect(source, "matched")
    random = np.random.default_rng(1)
    planted = []
    for group in range(8):
        own = (groups == group) & (times > 40) & (times < 43900)
        wires = slice(2 * group, 2 * group + 2)
        shape = np.mean([source[t - 30 : t + 70, wires] for t in times[own][np.argsort(-scores[own])[:8]]], axis=0)
        shape = (shape - shape[:10].mean(axis=0)) * np.hanning(100)[:, None] ** 0.25
        for turn, start in enumerate(range(500, len(hybrid) - 1500, 1000)):
            first = start + random.integers(400)
            pair = [(first, [1, 0.7, 1.3, 0.5][turn % 4])] + [(first + random.integers(4, 20), 0.8)] * (turn % 3 == 0)
            for t, size in pair:
                hybrid[t - 30 : t + 70, wires] += size * shape
                planted.append((t, group))

    recovered = {}
    for method in ("matched", "learned"):
        times, groups, _ = detect(hybrid, method)
        recovered[method] = sum((np.abs(times[groups == group] - t) <= 3).any() for t, group in planted)
    assert recovered["learned"] >= recovered["matched"] > 0.5 * len(planted)

    # Doubles would make intervals under 0.5 ms more common than longer ones.
    times, groups, _ = detect(counts, "learned")
    lags = (times[:, None] - times)[np.tril(groups[:, None] == groups, -1)]
    pairs = np.bincount(lags[lags < 200] // 20)
    assert pairs[0] <= pairs[2:].mean()
