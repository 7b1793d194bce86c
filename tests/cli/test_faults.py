"""Faults that users of other tools have met, where no test of one step covers them."""

import json
import os
import subprocess

import numpy as np
import pytest
from conftest import overrides
from scipy import signal


def test_a_slow_filter_has_no_seams_between_chunks(cli):
    x = np.random.default_rng(1).normal(0, 100, (300000, 2)).astype("float32")
    cli.prepare(x, [{"op": "filter", "highpass_hz": 5, "lowpass_hz": 200}, {"op": "save"}])
    cli("run", "config.json", "--chunk-s", 1)
    whole = signal.sosfiltfilt(signal.butter(5, [5, 200], "band", fs=30000, output="sos"), x.astype(float), axis=0)
    ours = np.fromfile(cli.folder / "out/traces.bin", "float32").reshape(-1, 2)
    assert np.abs(ours - whole)[60000:-60000].max() < 1e-3 * whole.std()


def test_a_short_tail_at_a_fractional_rate_is_searched(cli):
    x = np.random.default_rng(1).normal(0, 1, (60010, 1)).astype("float32")
    x[60005] = -50
    cli.prepare(x, [{"op": "detect", "method": "threshold", "threshold": 9}, {"op": "save"}], sample_rate_hz=30000.39)
    cli("run", "config.json", "--chunk-s", 1)
    assert np.load(cli.folder / "out/spike_times.npy").tolist() == [60005]
    assert (cli.folder / "out/traces.bin").read_bytes() == x.tobytes()


def test_a_preset_finds_the_same_spikes_at_any_scale(simulated):
    counts = np.fromfile(simulated.folder / "rec.bin", "int16")
    found = []
    for scale in (2.0**-16, 16):
        (counts.astype("float32") * scale).tofile(simulated.folder / "rec.bin")
        simulated("run", "probe", "rec.bin", "-o", "out", "--force", *overrides({"dtype": "float32", "gain_uv": 1}))
        found.append([np.load(simulated.folder / f"out/spike_{name}.npy").tolist() for name in ("times", "channels")])
    assert len(found[0][0]) > 50
    assert found[0] == found[1]


def test_volts_are_not_rounded_to_nothing(simulated):
    (np.fromfile(simulated.folder / "rec.bin", "int16") * 0.195e-6).astype("float32").tofile(
        simulated.folder / "rec.bin"
    )
    keys = overrides({"dtype": "float32", "gain_uv": 1})
    assert "give input.gain_uv" in simulated.refusal("run", "kilosort-input", "rec.bin", *keys, code=1)


def test_the_tetrodes_preset_prints_its_groups_and_keeps_the_inputs_own(cli):
    cli("simulate", ".", "--channels", 8, "--seconds", 0.2)
    assert "groups: 0-3 | 4-7\n" in cli("run", "tetrodes", "rec.bin", "--dry-run").stderr
    keys = json.loads((cli.folder / "rec.json").read_text()) | {"groups": [0, 1, 0, 1, 0, 1, 0, 2]}
    (cli.folder / "rec.json").write_text(json.dumps(keys))
    assert "groups: 0, 2, 4, 6 | 1, 3, 5 | 7\n" in cli("run", "tetrodes", "rec.bin").stderr


def test_resampling_does_not_alias(cli):
    seconds = np.arange(60000) / 30000.39
    tones = np.sin(2 * np.pi * np.outer(seconds, [100, 900, 7100])).astype("float32")
    slow = cli.through(tones, {"op": "resample", "rate_hz": 1000}, sample_rate_hz=30000.39)
    assert 2**0.5 * slow[100:-100].std(axis=0) == pytest.approx([1, 0, 0], abs=0.01)


@pytest.mark.parametrize("steps", [[{"rate_hz": 1000}], [{"up": 160, "down": 147}, {"down": 32}]])
def test_a_marker_an_hour_in_does_not_drift(cli, steps):
    marker = round(3600 * 30000.39)
    chain = [step | {"op": "resample"} for step in steps] + [{"op": "save"}]
    cli.prepare(np.zeros((1, 1), "int8"), chain, sample_rate_hz=30000.39)
    with (cli.folder / "rec.bin").open("wb") as sparse:
        sparse.seek(marker)
        sparse.write(b"\x7f" + bytes(3000))
    cli("run", "config.json")
    rate = json.loads((cli.folder / "out/traces.json").read_text())["sample_rate_hz"]
    assert abs(np.fromfile(cli.folder / "out/traces.bin", "float32").argmax() - marker / 30000.39 * rate) <= 0.5


def test_only_the_allotted_cores_compute(cli):
    one_core = {min(os.sched_getaffinity(0))}
    table = cli("devices", preexec_fn=lambda: os.sched_setaffinity(0, one_core)).stdout.splitlines()
    units = table[0].index("units")
    assert {row[units:].split()[0] for row in table if row.split()[1] == "cpu"} == {"1"}


def test_memory_is_level_over_tens_of_millions_of_spikes(cli):
    block = np.tile(np.array([-100, 2, -2, 2], "int8"), 250000)[:, None]
    chain = [{"op": "detect", "method": "threshold", "exclusion_ms": 0.03}]
    options = ("run", "config.json", "--force", "--chunk-s", 1, "-q")
    # Under ASan, freed memory is otherwise held back.
    environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"}
    peaks_kib = []
    for blocks in (8, 8, 80):  # The first run may compile.
        cli.prepare(np.tile(block, (blocks, 1)), chain)
        timed = ["/usr/bin/time", "--format=%M", *cli.command(*options)]
        done = subprocess.run(timed, cwd=cli.folder, env=environment, capture_output=True, text=True, check=True)
        assert json.loads(done.stdout)["spikes"] == blocks * 250000
        peaks_kib.append(int(done.stderr.split()[-1]))
    assert peaks_kib[2] < peaks_kib[1] + 20000


def test_waveforms_in_volts_are_not_rounded_to_zeros(cli):
    volts = np.random.default_rng(1).normal(0, 1e-5, (30000, 4)).astype("float32")
    cli.prepare(volts, [{"op": "detect", "method": "threshold"}, {"op": "waveforms", "dtype": "int16"}])
    assert "waveforms.npy would be rounded to almost nothing" in cli.refusal("run", "config.json", code=1)
