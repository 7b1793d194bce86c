"""Bad input gets one clear message, the right exit code and no damage."""

import json
import os

import numpy as np
import pytest

DETECT = {"op": "detect"}
SAVE = {"op": "save"}
ZEROS = np.zeros((1000, 4), "int16")


@pytest.mark.parametrize(
    ("chain", "code", "words"),
    [
        (
            [{"op": "filter", "highpas_hz": 300}, SAVE],
            2,
            "/chain/0: unknown key 'highpas_hz'; did you mean 'highpass_hz'?",
        ),
        ([{"op": "filtr"}], 2, "did you mean 'filter'?"),
        ([{"highpass_hz": 300}], 2, 'needs "op"'),
        ([{"op": "filter", "highpass_hz": "300"}, SAVE], 2, '/chain/0/highpass_hz: expected a number, not "300"'),
        ([{"op": "filter", "highpass_hz": 300, "order": 2.5}, SAVE], 2, "expected a whole number"),
        ([{"op": "filter", "highpass_hz": 0}, SAVE], 2, "must be above 0"),
        ([{"op": "filter"}, SAVE], 2, "needs highpass_hz, lowpass_hz or both"),
        ([{"op": "filter", "highpass_hz": 600, "lowpass_hz": 300}, SAVE], 2, "nothing would pass"),
        ([{"op": "filter", "lowpass_hz": 15000}, SAVE], 1, "not below Nyquist (15000 Hz)"),
        ([{"op": "resample", "down": 3}, {"op": "notch", "hz": 6000}, SAVE], 1, "not below Nyquist (5000 Hz at this"),
        ([{"op": "filter", "highpass_hz": 1e-4}, SAVE], 1, "samples to settle"),
        ([{"op": "filter", "highpass_hz": 7000, "lowpass_hz": 7001}, SAVE], 1, "too narrow"),
        ([{"op": "resample", "up": 2, "rate_hz": 1000}, SAVE], 2, "either up and down, or rate_hz"),
        ([{"op": "downsample", "step": 2, "phase": 2}, SAVE], 2, "not below step"),
        ([{"op": "gather", "channels": [0, 4]}, SAVE], 1, "channel 4 is out of range"),
        ([{"op": "gather", "channels": [1, 1]}, DETECT], 2, "repeats a channel"),
        ([{"op": "waveforms"}, DETECT], 2, "needs a detect step before it"),
        ([DETECT, DETECT], 2, "only one detect"),
        ([DETECT, {"op": "gather", "channels": [0]}, {"op": "waveforms"}], 2, "leaves out channel 1"),
        ([DETECT, {"op": "whiten"}, {"op": "waveforms"}], 2, "nothing uses what whiten makes"),
        ([{"op": "reference"}], 2, "nothing uses what reference makes"),
        ([], 2, "has 0 entries"),
        ([SAVE, SAVE], 2, "an earlier save has this name"),
        ([SAVE | {"name": "../rec"}], 2, "no folder"),
        ([SAVE | {"name": "run"}], 2, "not be 'run'"),
        ([SAVE | {"gain_uv": 2}], 2, "applies only to the dtype int16"),
        ([DETECT | {"method": "threshold", "prototype": {"samples": [1]}}], 2, "applies only to the methods matched"),
        ([DETECT | {"prototype": {"samples": [0, 0]}}], 2, "non-zero value"),
        ([{"op": "reference", "radius_um": 50}, SAVE], 2, "applies only to the scope local"),
        ([{"op": "reference", "scope": "local", "radius_um": 50}, SAVE], 2, "not below radius_um"),
        ([{"op": "bad_channels", "find": False, "noisy_ratio": 3}, SAVE], 2, "applies only where find is true"),
        ([{"op": "bad_channels", "channels": [4]}, SAVE], 1, "channel 4 is out of range"),
        ([{"op": "bad_channels"}, SAVE], 1, "every channel is bad: 0-3 (flat)"),
        ([{"op": "notch", "hz": 50}, {"op": "blank"}, SAVE], 2, "put it before notch"),
        ([{"op": "blank", "intervals_s": [[2, 1]]}, SAVE], 2, "/intervals_s/0: ends at 1"),
        ([{"op": "branch", "chain": [{"op": "filter", "order": 0}]}], 2, "/chain/0/chain/0/order: 0 is out of range"),
        ([{"op": "branch", "chain": [{"op": "whiten"}]}, SAVE], 2, "nothing uses what whiten makes"),
        ([{"op": "branch", "chain": [SAVE]}, SAVE], 2, "an earlier save has this name"),
        ([{"op": "branch", "chain": [DETECT]}, {"op": "waveforms"}], 2, "needs a detect step before it"),
        ([{"op": "edges", "analog": [{"channel": 4, "threshold_uv": 1}]}], 1, "4 is out of range"),
    ],
)
def test_chain(cli, chain, code, words):
    cli.prepare(ZEROS, chain)
    assert words in cli.refusal("run", "config.json", code=code)


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"path": "nothing.bin"}, 1, "nothing.bin: cannot open: No such file"),
        ({"path": "/dev/null"}, 1, "not a regular file"),
        ({"path": ".", "sample_rate_hz": None}, 1, "holds no recording"),
        ({"path": None}, 2, "no recording"),
        ({"dtype": None}, 1, "nothing gives its dtype"),
        ({"dtype": "float64"}, 2, "'float64' is not known"),
        ({"channels": 4097}, 2, "at most 4096"),
        ({"gain": 2}, 2, "did you mean 'gain_uv'?"),
        ({"gain_uv": [1, 2]}, 2, "has 2 entries, but there are 4 channels"),
        ({"gain_uv": 0}, 2, "gain of zero"),
        ({"positions_um": [[0, 0], None, [0, 1], [0, 2]]}, 2, "only a column in sync_channels may have null"),
        ({"group_size": 3}, 2, "do not divide into groups of 3"),
        ({"sync_channels": [4]}, 2, "4 is not a column"),
        ({"sync_channels": [0, 1, 2, 3]}, 1, "no column holds signal"),
        ({"header_bytes": 8000}, 1, "leaves none"),
        ({"start_s": 1}, 1, "not before the recording's end"),
        ({"start_s": 0.02, "end_s": 0.01}, 2, "not after start_s"),
    ],
)
def test_input(cli, keys, code, words):
    cli.prepare(ZEROS, [SAVE], **keys)
    assert words in cli.refusal("run", "config.json", code=code)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ('{"chain": [\n{"op": "save"},\n]}', "line 3"),
        ('{"chain": [], "Chain": []}', "given twice"),
        ("[1]", "a config is an object"),
        ("[" * 100_000, "nested deeper than the limit"),
        (" " * (65 << 20), "larger than the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_config_text(cli, text, words):
    (cli.folder / "config.json").write_text(text)
    assert words in cli.refusal("run", "config.json", code=2)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--set", "detect.threshold=4"], 2, "no section or step 'detect'"),
        (["--set", "save.name=a"], 2, "name one as chain.0 or chain.1"),
        (["--set", "chain.2.name=a"], 2, "not an index"),
        (["--set", "threshold"], 2, "expected KEY=VALUE"),
        (["--device", "abacus"], 2, "expected gpu, cpu or an index"),
        (["--device", "99"], 3, "the last device is"),
        (["--chunk-s", "nan"], 2, "--chunk-s"),
        (["--threads", "0"], 2, "--threads"),
        (["--max-memory", "lots"], 2, "--max-memory"),
        (["--max-memory", "1K"], 1, "--max-memory is 1.0 KiB"),
        (["-o", "rec.bin"], 1, "cannot make the output folder"),
        (["rec.bin", "rec.bin"], 2, "put {name} in it"),
        (["--frobnicate"], 2, "--frobnicate"),
    ],
)
def test_arguments(cli, arguments, code, words):
    cli.prepare(ZEROS, [SAVE, SAVE | {"name": "again"}])
    assert words in cli.refusal("run", "config.json", *arguments, code=code)


def test_unknown_preset(cli):
    assert "did you mean 'probe'?" in cli.refusal("run", "prob", code=2)


def test_empty_file(cli):
    cli.prepare(ZEROS[:0], [SAVE])
    assert "rec.bin: the file is empty" in cli.refusal("run", "config.json", code=1)


def test_cut_off_file(cli):
    x = np.arange(4000, dtype="int16").reshape(-1, 4)
    cli.prepare(x, [SAVE], sample_rate_hz=30000.39)
    os.truncate(cli.folder / "rec.bin", 7997)
    message = cli.refusal("run", "config.json", code=1)
    for words in ("7997 bytes", "8-byte frames", "channel count is wrong", "cut off"):
        assert words in message
    for end in (message.split("--set ")[1].split()[0], "input.end_s=100"):
        cli("run", "config.json", "--set", end, "--force")
        assert np.array_equal(np.fromfile(cli.folder / "out/traces.bin", "float32"), x[:999].ravel())


def test_bad_sidecar(cli):
    cli.prepare(ZEROS, [SAVE])
    (cli.folder / "rec.json").write_text(json.dumps({"gain_uV": "high"}))
    assert "rec.json: /gain_uv: expected a number" in cli.refusal("run", "config.json", code=1)


def test_no_opencl_platform(cli):
    cli.prepare(ZEROS, [SAVE])
    (cli.folder / "no-drivers").mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OCL_ICD")}
    environment["OCL_ICD_VENDORS"] = str(cli.folder / "no-drivers")
    assert "apt install pocl-opencl-icd" in cli.refusal("run", "config.json", code=3, env=environment)
