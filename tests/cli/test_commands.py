import json
import os
import pty
import re
import shutil
import subprocess
import sys

import cbor2
import jsonschema
import numpy as np
from conftest import ROOT, arrays, snapshot


def test_the_simulated_spikes_are_found(cli):
    cli("simulate", ".")
    line = json.loads(cli("run", "config.json").stdout)
    out = cli.folder / "rec.dspk"
    times, channels = np.load(out / "spike_times.npy"), np.load(out / "spike_channels.npy")
    true_times, true_channels = (np.load(cli.folder / f"true_{name}.npy") for name in ("times", "channels"))
    matches = (np.abs(times[:, None] - true_times) <= 3) & (channels[:, None] == true_channels)
    assert matches.any(axis=0).mean() > 0.95
    assert matches.any(axis=1).mean() > 0.95

    assert (line["status"], line["output"], line["spikes"]) == ("complete", str(out), len(times))
    assert (times.dtype, channels.dtype) == ("int64", "int32")
    waveforms, cut_channels = np.load(out / "waveforms.npy"), np.load(out / "waveform_channels.npy")
    assert (waveforms.dtype, waveforms.shape) == ("float32", (len(times), 60, cut_channels.shape[1]))
    at_trough = waveforms[:, 15][cut_channels[channels] == channels[:, None]]
    assert np.array_equal(at_trough, np.load(out / "spike_amplitudes.npy"))
    assert np.load(out / "spike_scores.npy").min() > 4
    with open(out / "fit/fit.cbor", "rb") as fit:
        assert "NaN" not in json.dumps(cbor2.load(fit)["lessons"])


def test_how_to_compute_never_changes_the_bytes(simulated):
    simulated("run", "config.json")
    expected = arrays(simulated.folder / "rec.dspk")
    for options in (["--threads", 1], ["--threads", 5, "--chunk-s", 0.0123], ["--max-memory", "160M"], ["--profile"]):
        simulated("run", "config.json", "--force", *options)
        assert arrays(simulated.folder / "rec.dspk") == expected


def test_the_resolved_config_runs_again(simulated):
    simulated("run", "config.json", "--set", "detect.threshold=5.5", "--set", "chain.2.order=3")
    config = json.loads((simulated.folder / "rec.dspk/run.json").read_text())["config"]
    assert (config["chain"][6]["threshold"], config["chain"][2]["order"]) == (5.5, 3)
    jsonschema.validate(config, json.loads(simulated("schema").stdout))
    (simulated.folder / "elsewhere").mkdir()
    (simulated.folder / "elsewhere/again.json").write_text(json.dumps(config))
    (simulated.folder / "rec.json").unlink()
    assert simulated.status("elsewhere/again.json") == "skipped"
    simulated("run", "elsewhere/again.json", "-o", "again")
    assert arrays(simulated.folder / "again") == arrays(simulated.folder / "rec.dspk")


def test_files_as_people_save_them(simulated):
    simulated("run", "config.json")
    folder = simulated.folder / "Müller lab"
    folder.mkdir()
    shutil.copy(simulated.folder / "rec.bin", folder / "rec.DAT")
    for name, copy in (("rec.json", "rec.JSON"), ("config.json", "my config.txt")):
        text = (simulated.folder / name).read_text().replace("rec.bin", "rec.JSON")
        text = re.sub(r'"(op|dtype|filter|int16|gain_uv)"', lambda word: f'" {word[1].upper()} "', text)
        (folder / copy).write_bytes(("\ufeff// Edited\n" + text).replace("\n", "  \r\n\r\n").encode())
    simulated("run", folder / "my config.txt")
    assert arrays(folder / "rec.dspk") == arrays(simulated.folder / "rec.dspk")


def test_a_saved_file_is_readable_as_input(simulated):
    chain = '[{"op": "gather", "channels": [5, 4]}, {"op": "save", "dtype": "int16", "layout": "channel_major"}]'
    (simulated.folder / "copy.json").write_text(f'{{"chain": {chain}}}')
    (simulated.folder / "read.json").write_text('{"chain": [{"op": "save"}]}')
    simulated("run", "copy.json", "rec.bin", "-o", "copy", "--set", "input.start_s=0.5")
    simulated("run", "read.json", "copy/traces.bin", "-o", "read")
    counts = np.fromfile(simulated.folder / "rec.bin", "int16").reshape(-1, 32)[15000:, [5, 4]]
    assert np.allclose(np.fromfile(simulated.folder / "read/traces.bin", "float32"), 0.195 * counts.ravel())
    sidecar = json.loads((simulated.folder / "copy/traces.json").read_text())
    assert (sidecar["source_columns"], sidecar["source_first_sample"]) == ([5, 4], 15000)
    assert sidecar["positions_um"] == [[32, 40], [0, 40]]


def test_the_rate_achieved_is_recorded(simulated):
    simulated("run", "lfp", "rec.bin", "-o", "lfp", "--set", "input.sample_rate_hz=30000.39")
    assert json.loads((simulated.folder / "lfp/lfp.json").read_text())["sample_rate_hz"] == 30000.39 / 30


def test_info(simulated):
    (info,) = json.loads(simulated("info", "rec.bin", "--json", "--set", "input.sync_channels=[31]").stdout)
    assert (info["format"], info["dtype"], info["channels"], info["samples"]) == ("raw", "int16", 32, 30000)
    assert info["gain_uv"] == [0.195] * 32
    assert info["roles"] == ["signal"] * 31 + ["sync"]
    assert (info["positions_um"][3], info["positions_um"][31]) == ([32, 20], None)
    assert re.search(
        r"raw +- +int16 +32 signal +30000 +1.000 +0.195 +32 x 300 um", simulated("info", "rec.json").stdout
    )
    (simulated.folder / "rec.bin").unlink()
    assert json.loads(simulated("info", "rec.json", "--json").stdout)[0]["samples"] is None


def test_dry_run_shows_the_plan_and_writes_nothing(simulated):
    before = snapshot(simulated.folder)
    plan = simulated("run", "config.json", "--dry-run").stdout
    assert re.search(r"^31 +signal +0.195 +0 +32 +300 ", plan, re.MULTILINE)
    assert '"exclusion_ms"' in plan
    assert "60 samples on" in plan
    assert snapshot(simulated.folder) == before


def test_profile_times_each_stage(simulated):
    table = simulated("run", "config.json", "--profile").stderr
    assert all(stage in table for stage in ("2 filter", "6 detect/peaks", "wall clock"))


def test_progress_shows_only_on_a_terminal(simulated):
    assert "\r" not in simulated("run", "config.json").stderr
    ours, theirs = pty.openpty()
    subprocess.run(simulated.command("run", "config.json", "--force"), cwd=simulated.folder, stderr=theirs, check=True)
    assert re.search(rb"\] +\d+%, [\d.]+x real time, \d+:\d\d left", os.read(ours, 1 << 16))


def test_every_preset_runs_by_name_and_as_printed(simulated):
    names = [line.split()[0] for line in simulated("presets").stdout.splitlines()]
    assert sorted(names) == sorted(path.stem for path in (ROOT / "configs").glob("*.json"))
    for name in names:
        (simulated.folder / "printed.json").write_text(simulated("presets", name).stdout)
        assert simulated.status(name, "rec.bin", "-o", name) == "complete"
        assert simulated.status("printed.json", "rec.bin", "-o", name) == "skipped"


def test_devices_marks_one_default(cli):
    assert cli("devices").stdout.count("(default)") == 1


def test_simulate_replaces_nothing(simulated):
    assert "never replaces" in simulated.refusal("simulate", ".", code=1)


def test_kernels_are_cached_and_a_damaged_cache_is_harmless(cli):
    cli.prepare(np.zeros((10, 4), "int16"), [{"op": "save"}])
    environment = os.environ | {"XDG_CACHE_HOME": str(cli.folder / "cache")}

    def compiles():
        return "compiling" in cli("run", "config.json", "--force", env=environment).stderr

    assert compiles()
    assert not compiles()
    for path in cli.folder.glob("cache/dspk-cli/*.bin"):
        os.truncate(path, 200)
    assert compiles()


def test_the_config_reference_is_current(cli):
    page = subprocess.check_output(
        [sys.executable, ROOT / "scripts/config_reference.py"], input=cli("schema").stdout.encode()
    )
    assert page == (ROOT / "docs/config.md").read_bytes()
