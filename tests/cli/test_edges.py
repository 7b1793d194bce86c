"""Edges from each kind of line, and one read that gives them beside everything else."""

import json

import numpy as np
import pytest
import writers
from conftest import arrays, random_counts
from neo.rawio import IntanRawIO

SAMPLES = 128 * 100


def words(seed=1, bits=(0, 6, 15)):
    """Lines that change at random, one of them also on each side of every thousandth sample."""
    flips = np.random.default_rng(seed).random((SAMPLES, len(bits))) < 0.003
    flips[999::1000, 0] = flips[1000::1000, 0] = True
    return (np.cumsum(flips, axis=0) % 2 << np.array(bits)).sum(axis=1).astype("uint16")


def changes(columns):
    """The rows of edges.npy for {column: words}."""
    rows = [
        [t + 1, column, bit, int(values[t + 1]) >> bit & 1]
        for column, values in columns.items()
        for bit in range(16)
        for t in np.flatnonzero(np.diff(values.astype(int) >> bit & 1))
    ]
    return sorted(rows, key=lambda row: (row[0], abs(row[1]) + 9999 * (row[1] < 0), row[2]))


def edges(cli, path, *more):
    cli("run", "sync", path, "-o", "out", "--force", "--chunk-s", 1000 / 30000, *more)
    return np.load(cli.folder / "out/edges.npy").tolist()


@pytest.mark.parametrize("layout", ["time_major", "channel_major"])
def test_sync_columns_and_their_text_files(cli, layout):
    counts = np.c_[words(1), random_counts(SAMPLES, 1), words(2)].astype("int16")
    (counts if layout == "time_major" else counts.T).tofile(cli.folder / "rec.bin")
    keys = {"dtype": "int16", "channels": 3, "sample_rate_hz": 30000.39, "sync_channels": [0, 2], "layout": layout}
    (cli.folder / "rec.json").write_text(json.dumps(keys))
    expected = changes({0: words(1), 2: words(2)})
    assert edges(cli, "rec.bin") == expected
    rising = [row[0] for row in expected if row[1:] == [2, 6, 1]]
    assert (cli.folder / "out/edges/column2_bit6_rising.txt").read_text() == "".join(
        f"{t / 30000.39:.6f}\n" for t in rising
    )
    assert edges(cli, "rec.bin", "--set", "input.start_s=0.1") == [row for row in expected if row[0] > 3000]


def test_an_analog_line_with_hysteresis(cli):
    wave = 1000 * np.sin(np.arange(SAMPLES) / 500 + 1) + 20 * (-1) ** np.arange(SAMPLES)
    line = {"channel": 0, "threshold_uv": 100}
    cli.prepare(wave[:, None].astype("int16"), [{"op": "edges", "analog": [line]}], gain_uv=2, offset_uv=100)
    cli("run", "config.json")
    assert np.load(cli.folder / "out/edges.npy").tolist() == changes({0: wave.astype("int16") >= 0})
    cli("run", "config.json", "--force", "--set", "edges.analog.0.hysteresis_uv=100", "--chunk-s", 0.0001)
    found = np.load(cli.folder / "out/edges.npy")
    assert found[:, 3].tolist() == [0, 1] * 4
    assert np.abs(found[:, 0] - 500 * (np.pi * np.arange(1, 9) - 1)).max() < 6


def test_a_value_that_is_not_a_number_is_no_edge(cli):
    values = np.array([np.nan, np.nan, 5, np.nan, 5, 0], "float32")[:, None]
    cli.prepare(values, [{"op": "edges", "analog": [{"channel": 0, "threshold_uv": 1}]}])
    cli("run", "config.json")
    assert np.load(cli.folder / "out/edges.npy").tolist() == [[5, 0, 0, 0]]


def test_the_sync_preset_reads_every_stream_of_a_gate(cli):
    writers.spikeglx(cli.folder / "gate", random_counts(SAMPLES, 2))
    writers.spikeglx(cli.folder / "gate", random_counts(SAMPLES, 2), "run_g0_t0.imec0.lf")
    analog = words(3, [0]) * 20000
    np.c_[random_counts(SAMPLES, 1), analog, words()].astype("int16").tofile(cli.folder / "gate/run_g0_t0.nidq.bin")
    (cli.folder / "gate/run_g0_t0.nidq.meta").write_text(
        "typeThis=nidq\nnSavedChans=3\nniSampRate=25000\nniAiRangeMax=5\nniMNGain=200\nniMAGain=1\n"
        "acqMnMaXaDw=0,0,4,1\nsnsMnMaXaDw=0,0,2,1\nsnsSaveChanSubset=0,3:4\n"
        "syncSourceIdx=3\nsyncNiChanType=1\nsyncNiChan=3\nsyncNiThresh=1.1\n"
    )

    def results(preset):
        lines = map(json.loads, cli("run", preset, "gate", "-o", preset + "/{name}").stdout.splitlines())
        return {line["stream"]: line["output"] for line in lines}

    found = results("sync")
    assert list(found) == ["imec0.ap", "imec0.lf", "nidq"]
    assert np.load(found["nidq"] + "/edges.npy").tolist() == changes({1: analog > 0, 2: words()})
    cli("run", "sync", "gate/run_g0_t0.nidq.bin", "-o", "regained", "--set", "input.gain_uv=1")
    assert np.array_equal(np.load(cli.folder / "regained/edges.npy"), np.load(found["nidq"] + "/edges.npy"))
    assert list(results("lfp")) == ["imec0.lf"]
    assert "AP band" in cli("run", "lfp", "gate/run_g0_t0.imec0.ap.bin", "-o", "ap").stderr


@pytest.mark.parametrize("names", [("states", "sample_numbers"), ("channel_states", "timestamps")])
def test_openephys_events_follow_the_sample_numbers(cli, names):
    numbers = 777 + np.arange(SAMPLES) + 500 * (np.arange(SAMPLES) >= 6000)
    recording = writers.openephys(cli.folder / "node", random_counts(SAMPLES, 2), numbers=numbers).parents[2]
    structure = json.loads((recording / "structure.oebin").read_text())
    listed = {
        "Neuropix-PXI-100.ProbeA-LFP": ("ProbeA-LFP", [1], [900]),
        "Neuropix-PXI-100.ProbeA-AP": ("ProbeA-AP", [1, -1, 3, -3, 1, -1], [5, 1777, 6900, 7377, 7377, 99999]),
        "Network_Events-108.ProbeA-AP": ("ProbeA-AP", [40], [800]),
    }
    for source, (stream, *values) in listed.items():
        structure.setdefault("events", []).append(
            {"folder_name": f"{source}/TTL/", "type": "int16", "stream_name": stream}
        )
        (recording / "events" / source / "TTL").mkdir(parents=True)
        for name, array, dtype in zip(names, values, ("int16", "int64"), strict=True):
            np.save(recording / "events" / source / "TTL" / name, np.array(array, dtype))
    (recording / "structure.oebin").write_text(json.dumps(structure))
    expected = [[23, -2, 39, 1], [1000, -1, 0, 0], [6000, -1, 2, 1], [6100, -1, 2, 0], [6100, -1, 0, 1]]
    assert edges(cli, "node", "--set", "input.stream=AP") == expected
    assert json.loads((cli.folder / "out/run.json").read_text())["edges"][0]["input"].startswith("Network_Events")


def test_intan_digital_inputs_in_each_layout_and_across_files(cli):
    counts, digital = random_counts(SAMPLES, 3), words(bits=(1, 2, 9))
    digital[6400:] ^= 2
    expected = changes({-1: digital & 6})  # Only the first two are enabled.
    for name, part in (("a_240101_120000.rhd", slice(6400)), ("a_240101_120001.rhd", slice(6400, None))):
        writers.intan_single(
            cli.folder / "single" / name, counts[part], np.arange(SAMPLES)[part], digital=digital[part]
        )
    assert edges(cli, "single") == expected
    assert "is missing" in cli("run", "sync", writers.intan_folder(cli.folder / "type", counts)).stderr
    digital.tofile(cli.folder / "type/digitalin.dat")
    assert edges(cli, "type") == expected
    writers.intan_folder(cli.folder / "channel", counts, "channel")
    for bit in (1, 2):
        (digital >> bit & 1).tofile(cli.folder / f"channel/board-DIGITAL-IN-0{bit}.dat")
    assert edges(cli, "channel") == expected

    reader = IntanRawIO(cli.folder / "single/a_240101_120000.rhd")
    reader.parse_header()
    stream = reader.header["signal_streams"]["name"].tolist().index("USB board digital input channel")
    assert (reader.get_analogsignal_chunk(stream_index=stream) @ [2, 4]).tolist() == (digital[:6400] & 6).tolist()


def test_one_pass_gives_what_separate_runs_do(simulated):
    cli = simulated
    counts = np.fromfile(cli.folder / "rec.bin", "int16").reshape(-1, 32)
    counts[:, 7] = counts[9000:9700] = 0
    sync = np.arange(len(counts)) // 5000 % 2 * 64
    keys = json.loads((cli.folder / "rec.json").read_text()) | {"channels": 33, "sync_channels": [32]}
    keys |= {key: [*keys[key], None] for key in ("positions_um", "sample_shifts")}
    names = ("lfp", "kilosort-input", "neuropixels")
    lfp, copy, spikes = (json.loads(without_comments(cli("presets", name).stdout))["chain"] for name in names)
    branches = [{"op": "branch", "chain": chain[1:]} for chain in (lfp, copy)]
    cli.prepare(np.c_[counts, sync].astype("int16"), [spikes[0], *branches, *spikes[1:]], **keys)
    (cli.folder / "rec.json").write_text(json.dumps(keys))
    cli("run", "config.json", "--chunk-s", 0.07)
    together = arrays(cli.folder / "out")
    for name in names:
        cli("run", name, "rec.bin", "-o", name)
        for file, content in arrays(cli.folder / name).items():
            assert file.parts[0] == "fit" or together[file] == content, file
    assert np.load(cli.folder / "out/edges.npy").tolist() == changes({32: sync})
    probe = json.loads((cli.folder / "out/traces.probe.json").read_text())
    assert np.c_[probe["xc"], probe["yc"]].tolist() == keys["positions_um"][:32]
    assert cli.info("out/traces.bin", probe=cli.folder / "out/traces.probe.json")[0]["roles"] == ["signal"] * 32


def without_comments(text):
    return "\n".join(line.split("//")[0] for line in text.splitlines())
