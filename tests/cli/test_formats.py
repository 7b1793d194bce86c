"""Each reader gives back the samples that were written, and so the same spikes."""

import json

import h5py
import numpy as np
import pytest
import writers
from conftest import arrays, overrides, random_counts
from writers import GAIN_UV, RATE

PROBE = {"positions_um": writers.np1_positions(32), "sample_shifts": writers.np1_shifts(32)}
BARE = PROBE | {"sample_rate_hz": RATE, "gain_uv": GAIN_UV}


def npy(folder, array):
    np.save(folder / "rec.npy", array)
    return folder / "rec.npy"


def bare_cbin(folder, counts, **options):
    counts.tofile(folder / "bare.bin")
    return writers.compress(folder / "bare.bin", 32, **options)


# How to write each, and what the config must add.
FORMATS = {
    "spikeglx": (writers.spikeglx, {}),
    "spikeglx cbin": (lambda f, x: writers.compress(writers.spikeglx(f, x), 33), {}),
    "cbin": (lambda f, x: bare_cbin(f, x, do_spatial_diff=True), BARE),
    "cbin interleaved": (lambda f, x: bare_cbin(f, x, chunk_order="C", do_spatial_diff=True), BARE),
    "cbin plain": (lambda f, x: bare_cbin(f, x, do_time_diff=False), BARE),
    "openephys": (writers.openephys, {}),
    "intan": (lambda f, x: writers.intan_single(f / "a.rhd", x), PROBE),
    "intan 1.0": (lambda f, x: writers.intan_single(f / "a.rhd", x, version=(1, 0)), PROBE),
    "intan by type": (writers.intan_folder, PROBE),
    "intan with aux": (
        lambda f, x: writers.intan_folder(f, x, "aux in rows"),
        {k: v + [None] * 3 for k, v in PROBE.items()},
    ),
    "intan by channel": (lambda f, x: writers.intan_folder(f, x, "channel"), PROBE),
    "nwb": (lambda f, x: writers.nwb(f / "a.nwb", x), PROBE),
    "nwb gzip": (
        lambda f, x: writers.nwb(f / "a.nwb", x, {"chunks": (1000, 5), "compression": "gzip", "shuffle": True}),
        PROBE,
    ),
    "nwb float64": (lambda f, x: writers.nwb(f / "a.nwb", x.astype(">f8")), PROBE),
    "npy": (npy, BARE),
    "npy fortran": (lambda f, x: npy(f, np.asfortranarray(x)), BARE),
    "npy turned": (lambda f, x: npy(f, np.ascontiguousarray(x.T)), BARE),
    "npy big-endian": (lambda f, x: npy(f, x.astype(">i2")), BARE),
    "npy float64": (lambda f, x: npy(f, np.asfortranarray(x, "float64")), BARE),
}


@pytest.mark.parametrize("name", FORMATS)
def test_the_same_samples_give_the_same_spikes(simulated, name):
    cli, (write, keys) = simulated, FORMATS[name]
    counts = np.fromfile(cli.folder / "rec.bin", "int16").reshape(-1, 32)[:28800]
    counts[100:102, 3] = 32767, -32768
    counts.tofile(cli.folder / "rec.bin")
    (cli.folder / "data").mkdir()
    write(cli.folder / "data", counts)

    assert np.allclose(cli.microvolts("data", **keys), GAIN_UV * counts, rtol=1e-6, atol=0)
    options = ["--set", "fit.seconds=0.3"]
    cli("run", "neuropixels", "rec.bin", "-o", "raw", *options, *overrides(PROBE))
    cli("run", "neuropixels", "data", "-o", "other", *options, *overrides(keys))
    assert len(np.load(cli.folder / "raw/spike_times.npy")) > 50
    for array in ("times", "channels"):
        assert np.array_equal(*(np.load(cli.folder / f"{run}/spike_{array}.npy") for run in ("raw", "other")))

    config = json.loads((cli.folder / "other/run.json").read_text())["config"]
    (cli.folder / "again.json").write_text(json.dumps(config))
    assert cli.status("again.json") == "skipped"


def test_spikeglx_subset_takes_gain_and_delay_by_acquired_channel(cli):
    imro = "(0,384)" + "".join(f"({c} {c % 2} 0 {50 * (c + 1)} 250 1)" for c in range(384))
    keys = {"snsSaveChanSubset": "5:6,191,768", "imAiRangeMax": 0.6, "~imroTbl": imro, "~snsShankMap": None}
    (info,) = cli.info(writers.spikeglx(cli.folder, random_counts(10, 3), **keys))
    assert info["gain_uv"][:3] == pytest.approx([0.6e6 / 512 / gain for gain in (300, 350, 9600)])
    assert info["sample_shifts"] == [2 / 13, 3 / 13, 11 / 13, 0]
    assert info["positions_um"] == [[59, 3880], [11, 60], [43, 5740], None]
    assert info["roles"] == ["signal", "signal", "unused", "sync"]


@pytest.mark.parametrize(
    ("commands", "is_shifted"),
    [(["-ap"], True), (["-ap -no_tshift"], False), (["-no_tshift", "-supercat={a}{b}"], False)],
)
def test_catgt_output_is_not_shifted_twice(cli, commands, is_shifted):
    keys = {f"catGTCmdline{i}": f"<CatGT {command}>" for i, command in enumerate(commands)}
    (info,) = cli.info(writers.spikeglx(cli.folder, random_counts(10, 4), "run_g0_tcat.imec0.ap", **keys))
    assert any(info["sample_shifts"]) != is_shifted


def test_onebox_inputs(cli):
    keys = {"typeThis": "obx", "obSampRate": 30303, "obAiRangeMax": 5, "snsXaDwSy": "2,1,1"}
    (info,) = cli.info(writers.spikeglx(cli.folder, random_counts(10, 3), "run_g0_t0.obx0.obx", **keys))
    assert (info["stream"], info["roles"]) == ("obx0.obx", ["aux", "aux", "sync", "sync"])
    assert info["gain_uv"][0] == 5e6 / 32768


def test_openephys_subsets_and_reordered_columns(cli):
    def sites(names, **options):
        (info,) = cli.info(writers.openephys(cli.folder, random_counts(24, 3), names=names, **options))
        return info["positions_um"][:3], info["sample_shifts"][:3]

    def expected(*channels):
        return [writers.np1_positions(384)[c] for c in channels], [writers.np1_shifts(384)[c] for c in channels]

    assert sites(["AP9", "AP3", "AP300"]) == expected(8, 2, 299)
    assert sites(["CH9", "CH0", "CH300"]) == expected(9, 0, 300)
    assert sites(["CH9", "CH384", "CH300"]) == expected(8, 383, 299)
    assert sites(["CH3", "CH4", "CH6"], mask="00011011") == expected(3, 4, 6)
    assert sites(["CH3", "CH4", "CH6"], mask="00110101") == expected(2, 3, 5)
    path = writers.openephys(cli.folder, random_counts(24, 3), names=["CH3", "CH4", "CH6"])
    assert "do not tell which of its channels" in cli.refusal("info", path, code=1)


def test_openephys_headstage_keeps_its_other_inputs_out(cli):
    stream = writers.openephys_stream(["CH1", "CH2", "A_AUX1", "ADC1"], "Rhythm Data", source="Acquisition Board")
    counts = random_counts(50, 4)
    writers.openephys_data(cli.folder / "r", stream, counts)
    (cli.folder / "r/structure.oebin").write_text(json.dumps({"continuous": [stream]}))
    assert cli.info("r")[0]["roles"] == ["signal", "signal", "aux", "aux"]
    assert np.allclose(cli.microvolts("r"), GAIN_UV * counts[:, :2])


def test_nwb_scales_and_timestamps(cli):
    counts, times = random_counts(5000, 3), 100 + np.arange(5000) / 30000.39
    times[3000:] += 0.5
    path = writers.nwb(cli.folder / "a.nwb", counts, timestamps=times, offset=1e-3, channel_conversion=[1.0, 2.0, 4.0])
    assert np.allclose(cli.microvolts(path), counts * GAIN_UV * [1, 2, 4] + 1000, atol=1e-3)
    (info,) = cli.info(path, stream="raw")
    assert info["sample_rate_hz"] == pytest.approx(30000.39, rel=1e-9)
    assert info["timestamp_jumps"] == [{"sample": 3000, "missing": 15000}]
    assert info["positions_um"] == writers.np1_positions(3)


def test_the_config_wins_over_metadata(cli):
    counts = random_counts(128, 4)
    path = writers.intan_single(cli.folder / "a.rhd", counts)
    assert np.array_equal(cli.microvolts(path, gain_uv=2), 2.0 * counts)
    path = writers.spikeglx(cli.folder, counts)
    assert cli.info(path, sample_rate_hz=29999.5, channels=5)[0]["sample_rate_hz"] == 29999.5
    assert "input.format=raw" in cli.refusal("info", path, "--set", "input.channels=4", code=1)
    assert cli.info(path, format="raw", dtype="int16", channels=4, sample_rate_hz=1)[0]["samples"] == 160


@pytest.mark.parametrize(
    "write", [writers.spikeglx, writers.openephys, FORMATS["spikeglx cbin"][0], writers.intan_folder]
)
def test_metadata_as_people_save_it(cli, write):
    counts = random_counts(600, 32)
    for folder in ("clean", "Données de l'été"):
        write(cli.folder / folder, counts)
    for path in list((cli.folder / "Données de l'été").rglob("*.*")):
        if path.suffix in (".meta", ".oebin", ".xml", ".ch"):
            path.write_bytes(("\ufeff" + path.read_text()).replace("\n", " \t\r\n\r\n").encode())
        if path.is_file():
            path.rename(path.with_suffix(path.suffix.upper()))
    assert np.array_equal(cli.microvolts("clean"), cli.microvolts("Données de l'été"))
    for clean, saved in zip(cli.info("clean"), cli.info("Données de l'été"), strict=True):
        assert clean | {"path": ""} == saved | {"path": ""}


def test_compressed_chunks_are_read_the_same_at_any_chunk_size_and_thread_count(simulated):
    counts = np.fromfile(simulated.folder / "rec.bin", "int16").reshape(-1, 32)
    path = writers.compress(writers.spikeglx(simulated.folder, counts), 33, chunk_duration=0.013)
    simulated("run", "neuropixels", path, "-o", "a", "--threads", 1, "--chunk-s", 0.003)
    simulated("run", "neuropixels", path, "-o", "b", "--threads", 7, "--chunk-s", 0.4)
    assert arrays(simulated.folder / "a") == arrays(simulated.folder / "b")


def test_nwb_in_other_hands(cli):
    counts = random_counts(60000, 4)
    times = (600 + np.arange(60000) / RATE).astype("float32").astype(float)
    path = writers.nwb(cli.folder / "a.nwb", counts, {"chunks": (7001, 3)}, timestamps=times)
    with h5py.File(path, "r+") as file:
        table = file["general/extracellular_ephys/electrodes"]
        table["rel_z"], table["rel_y"][:] = table["rel_y"][:], 0
        del table["group_name"]
        table["group"][5] = file["general"].ref
    (info,) = cli.info(path, stream="raw")
    assert info["sample_rate_hz"] == pytest.approx(RATE, rel=1e-4)
    assert "timestamp_jumps" not in info
    assert (info["positions_um"], info["groups"]) == (writers.np1_positions(4), [0, 0, 0, 1])
    assert np.allclose(cli.microvolts(path), GAIN_UV * counts)

    with h5py.File(path, "r+") as file:
        file["acquisition/Raw/timestamps"][:] = np.round(times, 3)
    assert "too uneven" in cli.refusal("info", path, "--set", "input.stream=raw", code=1)
    assert cli.info(path, stream="raw", sample_rate_hz=RATE)[0]["samples"] == 60000
