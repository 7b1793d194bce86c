import json
import subprocess
import sys

import numpy as np
import probeinterface
import pytest
from scipy.io import savemat

# Four contacts on two shanks. The third is not connected, which leaves column 1 unused.
X, Y, SHANKS, WIRING = [0, 10, 200, 210], [0, 20, 0, 20], [0, 0, 1, 1], [3, 0, -1, 2]


@pytest.fixture
def raw(cli):
    np.zeros((10, 4), "int16").tofile(cli.folder / "rec.bin")
    (cli.folder / "rec.json").write_text('{"dtype": "int16", "channels": 4, "sample_rate_hz": 30000}')
    return cli


def write_probeinterface(path, wiring=WIRING, units="um", scale=1):
    probe = probeinterface.Probe(si_units=units)
    probe.set_contacts(np.c_[X, Y] * scale, shank_ids=SHANKS)
    if wiring:
        probe.set_device_channel_indices(wiring)
    probeinterface.write_probeinterface(path, probe)


def check_sites(info):
    assert info["roles"] == ["signal", "unused", "signal", "signal"]
    assert np.allclose([info["positions_um"][c] for c in (3, 0, 2)], [[0, 0], [10, 20], [210, 20]])
    assert info["groups"][3] == info["groups"][0] != info["groups"][2]


@pytest.mark.parametrize(("units", "scale"), [("um", 1), ("mm", 1e-3)])
def test_probeinterface(raw, units, scale):
    write_probeinterface(raw.folder / "p.json", units=units, scale=scale)
    check_sites(raw.info("rec.bin", probe="p.json")[0])


def test_a_probe_without_wiring_needs_a_channel_map(raw):
    write_probeinterface(raw.folder / "p.json", wiring=None)
    assert "input.channel_map" in raw.refusal("info", "rec.bin", "--set", "input.probe=p.json", code=1)
    check_sites(raw.info("rec.bin", probe="p.json", channel_map=WIRING)[0])


def test_kilosort_counts_from_one_in_matlab_and_from_zero_in_json(raw):
    lists = {
        "chanMap": [4.0, 1, 2, 3],
        "xcoords": [0, 10, np.nan, 210],
        "ycoords": Y,
        "kcoords": SHANKS,
        "connected": [True, True, False, True],
    }
    savemat(raw.folder / "p.MAT", lists, do_compression=True, appendmat=False)
    check_sites(raw.info("rec.bin", probe="p.MAT")[0])
    lists = {"chanMap": [3, 0, 2], "xc": [0, 10, 210], "yc": [0, 20, 20], "kcoords": [0.0, 0.0, 1.0], "n_chan": 3}
    (raw.folder / "p.json").write_text(json.dumps(lists))
    check_sites(raw.info("rec.bin", probe="p.json")[0])


def test_positions_in_another_order(raw):
    check_sites(raw.info("rec.bin", positions_um=np.c_[X, Y].tolist(), channel_map=WIRING, groups=[0, 0, 1, 0])[0])


@pytest.mark.parametrize(
    ("wiring", "words"), [("[0,1,2,4]", "only 4"), ("[0,1,1,2]", "two sites"), ("[0,1]", "4 sites")]
)
def test_impossible_wiring(raw, wiring, words):
    write_probeinterface(raw.folder / "p.json")
    assert words in raw.refusal(
        "info", "rec.bin", "--set=input.probe=p.json", f"--set=input.channel_map={wiring}", code=1
    )


def test_a_prb_is_refused_with_a_line_that_converts_it(raw):
    (raw.folder / "p.prb").write_text("channel_groups = {0: {'channels': [1, 0], 'geometry': {0: [0, 5], 1: [0, 9]}}}")
    message = raw.refusal("info", "rec.bin", "--set", "input.probe=p.prb", code=1)
    subprocess.run([sys.executable, "-c", message.split('"')[1], "p.prb"], cwd=raw.folder, check=True)
    assert raw.info("rec.bin", probe="probe.json")[0]["positions_um"][:2] == [[0, 5], [0, 9]]
