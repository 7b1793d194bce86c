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
