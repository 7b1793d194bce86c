"""Mistakes that give plausible spikes, and so must be pointed out."""

import json

import numpy as np
import pytest
from conftest import overrides


def warnings_of(cli, preset, *arguments):
    cli("run", preset, *arguments, "-o", "out", "--force")
    return " ".join(json.loads((cli.folder / "out/run.json").read_text())["warnings"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"channels": 4}, "frames of 16 columns, not 4"),
        ({"channels": 20}, "frames of 16 columns, not 20"),
        ({"channels": 32, "end_s": 1}, "frames of 16 columns, not 32"),
        ({"dtype": "uint16"}, "check input.dtype"),
        ({}, None),
    ],
)
def test_a_real_recording_that_is_described_wrongly(cli, shared, keys, words):
    [path] = (shared / "recordings/cortex_16ch").glob("*.dat")
    right = {"dtype": "int16", "channels": 16, "sample_rate_hz": 40000, "gain_uv": 0.05}
    said = warnings_of(cli, "tetrodes", path, *overrides(right | keys))
    assert words in said if words else said == ""


def test_an_inverted_signal(simulated):
    assert warnings_of(simulated, "probe", "rec.bin") == ""
    (-np.fromfile(simulated.folder / "rec.bin", "int16")).tofile(simulated.folder / "rec.bin")
    assert "try detect.sign=pos" in warnings_of(simulated, "probe", "rec.bin")
    assert warnings_of(simulated, "probe", "rec.bin", "--set", "detect.sign=pos") == ""


def test_a_probe_taken_for_tetrodes(simulated):
    assert "use the preset probe" in warnings_of(simulated, "tetrodes", "rec.bin")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["rec.bin"], "Put a config or a preset before the recording"),
        (["probe", "rec.bin", "--set", "input.channels=32", "input.dtype=int16"], "each needs its own --set"),
        (["probe", "rec.bin", "--set", "threshold=5"], "put its section or step before the key"),
        (["probe", "rec.bin", "--set", "input.dtype=float64"], "use one of: int8"),
    ],
)
def test_a_command_that_is_typed_wrongly(simulated, arguments, words):
    assert words in simulated.refusal("run", *arguments, code=2)


def test_values_as_python_spells_them(simulated):
    simulated("run", "config.json", "--set", "input.gain_uv=.25", "--set", "output.phy=True")
    config = json.loads((simulated.folder / "rec.dspk/run.json").read_text())["config"]
    assert (config["input"]["gain_uv"], config["output"]["phy"]) == (0.25, True)
