"""Finding recordings, and joining those that are split over files."""

import json
from pathlib import Path

import numpy as np
import pytest
import writers
from conftest import random_counts
from writers import GAIN_UV

COUNTS = random_counts(3840, 4)


def ran(cli, *arguments):
    (cli.folder / "save.json").write_text('{"chain": [{"op": "save"}]}')
    lines = cli("run", "save.json", *arguments).stdout.splitlines()
    return [str(Path(json.loads(line)["recording"]).relative_to(cli.folder)) for line in lines]


def test_a_folder_of_many(cli):
    gate = cli.folder / "m/run_g0/run_g0_imec0"
    writers.spikeglx(gate, COUNTS)
    writers.spikeglx(gate, COUNTS, "run_g0_t0.imec0.lf")
    writers.spikeglx(cli.folder / "m/catgt_run_g0", COUNTS, "run_g0_tcat.imec0.ap", catGTCmdline0="<CatGT>")
    writers.spikeglx(cli.folder / "m/catgt_lone_g0", COUNTS, "lone_g0_tcat.imec0.ap", catGTCmdline0="<CatGT>")
    writers.intan_folder(cli.folder / "m/intan", COUNTS)
    writers.nwb(cli.folder / "m/z.nwb", COUNTS)
    for recording in ("experiment1/recording1", "experiment1/recording2"):
        writers.openephys(cli.folder / "m/node", COUNTS, recording)
    (gate / "._run_g0_t0.imec0.ap.meta").write_bytes(b"\0\5\26\7")
    (cli.folder / "m/loop").symlink_to(cli.folder / "m")

    expected = [
        "m/catgt_lone_g0/lone_g0_tcat.imec0.ap.bin",
        "m/intan/amplifier.dat",
        "m/node/experiment1/recording1/continuous/Neuropix-PXI-100.ProbeA-AP/continuous.dat",
        "m/node/experiment1/recording2/continuous/Neuropix-PXI-100.ProbeA-AP/continuous.dat",
        "m/run_g0/run_g0_imec0/run_g0_t0.imec0.ap.bin",
        "m/z.nwb",
    ]
    for _ in range(2):  # The second search must pass over the first one's results.
        assert ran(cli, "m", "-o", "m/results/{name}") == expected
    assert len(list(cli.folder.glob("m/results/*/run.json"))) == 6
    assert ran(cli, "m", "--set", "input.stream=LF") == ["m/run_g0/run_g0_imec0/run_g0_t0.imec0.lf.bin"]
    assert len(cli.info("m")) == 10
    assert "one of: " in cli.refusal("info", "m", "--set", "input.stream=eeg", code=1)
    assert "put {name} in it" in cli.refusal("run", "save.json", "m", "-o", "one", code=2)


def test_every_level_of_an_openephys_tree_gives_the_same_result(cli):
    data = writers.openephys(cli.folder / "node", COUNTS)
    for level in (data, *data.parents[:5], data.parents[2] / "structure.oebin"):
        assert ran(cli, level) == [str(data.relative_to(cli.folder))]
    assert len(list(cli.folder.glob("*.dspk"))) == 1


def test_another_experiments_settings_are_not_taken_on_trust(cli):
    path = writers.openephys(cli.folder / "node", COUNTS, "experiment2/recording1")
    assert "another experiment" in cli.refusal("info", path, code=1)
    (cli.folder / "node/settings.xml").rename(cli.folder / "node/settings_2.xml")
    assert cli.info(path)[0]["positions_um"][1] == [59, 0]


def test_a_broken_recording_does_not_hide_the_others(cli):
    writers.spikeglx(cli.folder / "m/a", COUNTS, imSampRate=None)
    writers.spikeglx(cli.folder / "m/b", COUNTS)
    done = cli("info", "m", "--json", code=1)
    assert "imSampRate is missing" in done.stderr
    assert len(json.loads(done.stdout)) == 1


def gate(folder, counts, stretches):
    for t, (begin, end) in stretches.items():
        writers.spikeglx(folder, counts[begin:end], f"run_g0_t{t}.imec0.ap", firstSample=2**33 + begin)


def test_a_gate_has_one_clock(cli):
    gate(cli.folder / "g", COUNTS, {0: (0, 1000), 2: (900, 2000), 10: (2500, 3840)})
    joined = cli.microvolts("g")
    kept = np.r_[0:2000, 2500:3840]
    assert np.allclose(joined[kept], GAIN_UV * COUNTS[kept])
    assert np.allclose(joined[1999:2501], np.linspace(joined[1999], joined[2500], 502), atol=GAIN_UV)
    run = json.loads((cli.folder / "read/run.json").read_text())
    assert [file["first_sample"] for file in run["input"]["files"]] == [0, 900, 2500]
    assert np.load(cli.folder / "read/blanked.npy").tolist() == [[2000, 2500]]
    assert len(cli.microvolts("g/run_g0_t2.imec0.ap.bin")) == 1100


def test_a_long_gap_makes_no_spikes_and_stays_out_of_the_fit(simulated):
    cli = simulated
    counts = np.fromfile(cli.folder / "rec.bin", "int16").reshape(-1, 32)
    gate(cli.folder / "whole", counts, {0: (0, 30000)})
    spread = np.r_[counts[:15000], np.zeros((140000, 32), "int16"), counts[15000:] + 2000]
    gate(cli.folder / "split", spread, {0: (0, 15000), 1: (155000, 170000)})
    for name in ("whole", "split"):
        cli("run", "neuropixels", name, "-o", f"{name}.dspk", "--set", "detect.threshold=7")
    whole, split = (np.load(cli.folder / f"{name}.dspk/spike_times.npy") for name in ("whole", "split"))
    whole = whole[np.abs(whole - 15000) > 130]
    assert split.tolist() == np.where(whole < 15000, whole, whole + 140000).tolist()
    noise = [
        json.loads((cli.folder / f"{name}.dspk/run.json").read_text())["noise_uv"][:32] for name in ("whole", "split")
    ]
    assert np.allclose(*noise, rtol=0.03)


def test_consecutive_intan_files_are_one_recording_and_a_restart_is_another(cli):
    times = 2**31 - 1000 + np.arange(3840)
    for name, part in (("a_270101_120000", slice(0, 1280)), ("a_270101_120100", slice(1280, 3840))):
        writers.intan_single(cli.folder / f"i/{name}.rhd", COUNTS[part], times[part])
    assert np.allclose(cli.microvolts("i"), GAIN_UV * COUNTS)
    assert "timestamp_jumps" not in cli.info("i")[0]
    for name in ("b_270101_130000", "b_270101_140000"):
        writers.intan_single(cli.folder / f"i/{name}.rhd", COUNTS)
    assert [info["samples"] for info in cli.info("i")] == [3840] * 3


@pytest.mark.parametrize("layout", ["time_major", "channel_major"])
def test_input_files_lie_end_to_end(cli, layout):
    for name, part in (("z.bin", COUNTS[:7]), ("a.bin", COUNTS[7:2000]), ("m.bin", COUNTS[2000:])):
        (cli.folder / name).write_bytes(part.tobytes("C" if layout == "time_major" else "F"))
    cli.prepare(COUNTS, [{"op": "save"}], path=None, files=["z.bin", "a.bin", "m.bin"], layout=layout)
    cli("run", "config.json")
    assert np.array_equal(np.fromfile(cli.folder / "out/traces.bin", "float32"), COUNTS.ravel())


@pytest.mark.parametrize(
    ("keys", "words"), [({"imAiRangeMax": 0.6}, "differ in gain_uv"), ({"firstSample": 2**40}, "24 hours")]
)
def test_files_that_do_not_match_are_refused(cli, keys, words):
    writers.spikeglx(cli.folder, COUNTS)
    writers.spikeglx(cli.folder, COUNTS, "run_g0_t1.imec0.ap", **({"firstSample": 4840} | keys))
    assert words in cli.refusal("info", ".", code=1)


def test_triggered_intan_files_are_not_joined_but_a_lost_minute_is_bridged(cli):
    for day, first in ((1, -3000), (2, -2950), (3, 1_800_000)):
        writers.intan_single(cli.folder / f"t/a_27010{day}_120000.rhd", COUNTS, first + np.arange(3840))
    assert [info["samples"] for info in cli.info("t")] == [3840] * 3
    for minute in (0, 1):
        writers.intan_single(cli.folder / f"m/a_270101_120{minute}00.rhd", COUNTS, minute * 1_800_000 + np.arange(3840))
    assert cli.info("m")[0]["gaps"] == [[3840, 1_800_000]]


def test_consecutive_intan_folders_are_one_recording(cli):
    for minute in (0, 1):
        folder = writers.intan_folder(cli.folder / f"a_270101_120{minute}00", COUNTS)
        (3840 * minute + np.arange(3840, dtype="int32")).tofile(folder / "time.dat")
    assert [info["samples"] for info in cli.info(".")] == [7680]


def test_how_a_path_is_spelt_does_not_matter(cli):
    gate(cli.folder / "g", COUNTS, {0: (0, 1000), 1: (2000, 3000)})
    cli.prepare(
        COUNTS,
        [{"op": "save"}],
        path=None,
        channels=5,
        files=["g/run_g0_t0.imec0.ap.bin", "./g/../g/run_g0_t1.imec0.ap.meta"],
    )
    cli("run", "config.json")
    assert np.load(cli.folder / "out/blanked.npy").tolist() == [[1000, 2000]]
    data = writers.openephys(cli.folder / "node", COUNTS)
    for cli.folder, name in ((data.parent, data.name), (data.parents[2], "structure.oebin")):
        assert cli.info(name)[0]["positions_um"][1] == [59, 0]


def test_a_search_loses_no_recording(cli):
    writers.spikeglx(cli.folder / "m/day1", COUNTS, fileCreateTime="2027-01-01T10:00:00")
    writers.spikeglx(
        cli.folder / "m/day2", COUNTS, "run_g0_tcat.imec0.ap", fileCreateTime_original="2027-01-02T10:00:00"
    )
    ran(cli, "m/day1", "-o", "m/day1")
    assert len(cli.info("m")) == 2


def test_a_search_takes_nothing_else(cli):
    data = writers.openephys(cli.folder / "node", COUNTS)
    next(cli.folder.glob("node/**/*LFP/continuous.dat")).write_bytes(b"")
    np.save(cli.folder / "node/spike_times.npy", np.arange(100))
    assert ran(cli, "node", "--set", "input.sample_rate_hz=30000.1") == [str(data.relative_to(cli.folder))]


def test_a_folder_read_as_raw(cli):
    path = writers.spikeglx(cli.folder, COUNTS, imDatPrb_type=9999)
    path.with_suffix(".json").write_text('{"subject": "m1"}')
    assert cli.info(".", format="raw", dtype="int16", channels=5, sample_rate_hz=30000)[0]["samples"] == 3840


def test_each_file_may_have_its_own_uuid(cli):
    writers.compress(writers.spikeglx(cli.folder / "ibl", COUNTS), 5)
    for number, path in enumerate(list((cli.folder / "ibl").iterdir())):
        path.rename(path.with_suffix(f".{number:08}-1234-abcd-1234-0123456789ab{path.suffix}"))
    assert np.allclose(cli.microvolts("ibl"), GAIN_UV * COUNTS)


def test_a_sorters_arrays_are_no_recordings_whatever_their_names(cli):
    cli.prepare(np.zeros((100, 4), "int16"), [{"op": "save"}])
    for name in ("amplitudes.npy", "whitening_mat.npy"):
        np.save(cli.folder / name, np.zeros((100, 4), "int16"))
    assert json.loads(cli("run", "config.json", ".").stdout)["recording"].endswith("rec.bin")


def test_one_files_sidecar_cannot_cut_a_joined_recording_short(cli):
    keys = {"dtype": "int16", "channels": 4, "sample_rate_hz": 100}
    for name, more in (("a", {"end_s": 0.5}), ("b", {})):
        np.zeros((100, 4), "int16").tofile(cli.folder / f"{name}.bin")
        (cli.folder / f"{name}.json").write_text(json.dumps(keys | more))
    (cli.folder / "config.json").write_text('{"input": {"files": ["a.bin", "b.bin"]}, "chain": [{"op": "save"}]}')
    assert "a.bin: its sidecar has end_s" in cli.refusal("run", "config.json", code=1)
