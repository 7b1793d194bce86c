"""A damaged or foreign file gets a message that names it and the cause."""

import os

import h5py
import numpy as np
import pytest
import writers
from conftest import random_counts

COUNTS = random_counts(7680, 4)


def patch(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def check_refused(cli, path, words):
    (cli.folder / "save.json").write_text('{"chain": [{"op": "save"}]}')
    message = cli.refusal("run", "save.json", path, "-o", "out", code=1)
    assert words in message
    assert str(cli.folder) in message


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"imAiRangeMax": None}, "the key imAiRangeMax is missing"),
        ({"imSampRate": "30000,5"}, "imSampRate: '30000,5' is not a number"),
        ({"nSavedChans": 6}, "nSavedChans: is 6, but snsSaveChanSubset lists 5"),
        ({"nSavedChans": 10**9}, "from 0 to 4096"),
        ({"imDatPrb_type": 9999}, "unknown probe type"),
        ({"imDatPrb_pn": "NP9999"}, "'NP9999' is an unknown probe"),
        ({"imMaxInt": 0}, "a gain of inf"),
        ({"~imroTbl": "(0,384)(0 0 0 500 250 1)"}, "no whole entry for channel 1"),
        ({"~snsShankMap": "(1,2,480)(0:0:0:1)(0:1"}, "not a whole table"),
        ({"~snsShankMap": "(1,2,480)(0:0:0:1)"}, "lists 1 sites, but 4 are saved"),
        ({"typeThis": None}, "not SpikeGLX metadata"),
    ],
)
def test_spikeglx(cli, keys, words):
    check_refused(cli, writers.spikeglx(cli.folder, COUNTS, **keys), words)


@pytest.mark.parametrize(
    ("write", "samples"),
    [
        (writers.spikeglx, 7679),
        (writers.openephys, 7679),
        (lambda f, x: writers.intan_single(f / "a.rhd", x), 7552),
        (lambda f, x: writers.intan_folder(f, x) / "amplifier.dat", 7679),
        (lambda f, x: writers.intan_folder(f, x, "channel") / "amp-A-002.dat", 7678),
    ],
)
def test_a_crashed_recordings_whole_frames_are_used(cli, write, samples):
    path = write(cli.folder / "data", COUNTS)
    os.truncate(path, path.stat().st_size - 3)
    assert np.allclose(cli.microvolts("data"), writers.GAIN_UV * COUNTS[:samples])
    assert f"{path.name} was cut off" in cli("info", "data").stderr


def test_a_size_that_disagrees_with_the_meta_is_reported(cli):
    assert "its .meta says 99" in cli("info", writers.spikeglx(cli.folder, COUNTS, fileSizeBytes=99)).stderr


def test_jumps_in_timestamps_are_reported(cli):
    times = np.arange(7680)
    times[1000:] += 241
    times[5001:] -= 41
    for path in (
        writers.openephys(cli.folder, COUNTS, numbers=times),
        writers.intan_single(cli.folder / "a.rhd", COUNTS, times),
    ):
        assert cli.info(path)[0]["timestamp_jumps"] == [
            {"sample": 1000, "missing": 241},
            {"sample": 5001, "missing": -41},
        ]
        assert "jump by 241 samples at sample 1000" in cli("info", path).stderr


def test_mtscomp(cli):
    path = writers.compress(writers.spikeglx(cli.folder, COUNTS), 5)
    patch(path, path.stat().st_size - 100, b"broken")
    check_refused(cli, path, "chunk 2 (samples 6600 to 7679) is corrupt")
    os.truncate(path, 1000)
    check_refused(cli, path, "has 1000 bytes, but its .ch says")
    path.with_suffix(".ch").unlink()
    check_refused(cli, path, "needs the .ch")


def test_openephys(cli):
    path = writers.openephys(cli.folder, COUNTS)
    settings, structure = cli.folder / "settings.xml", path.parents[2] / "structure.oebin"
    settings.write_text(settings.read_text().replace("NP1000", "NP9999"))
    check_refused(cli, path, "'NP9999' is an unknown probe")
    os.truncate(settings, 500)
    check_refused(cli, path, "not valid XML")
    assert cli.info(path, positions_um=[[0, 1], [0, 2], [0, 3], [0, 4], None])[0]["positions_um"][3] == [0, 4]
    structure.write_text(structure.read_text().replace("bit_volts", "scale"))
    check_refused(cli, path, "/continuous/0/channels/0: 'bit_volts' is missing")


def test_intan(cli):
    folder = writers.intan_folder(cli.folder, COUNTS, "channel")
    (folder / "amp-A-001.dat").unlink()
    check_refused(cli, folder, "amp-A-001.dat is not beside it")
    os.truncate(folder / "info.rhd", 200)
    check_refused(cli, folder, "ends within its header")
    patch(folder / "info.rhd", 0, b"RIFF")
    check_refused(cli, folder, "its magic number is 0x46464952")


def test_nwb(cli):
    path = writers.nwb(cli.folder / "a.nwb", COUNTS // 256, {"chunks": (1000, 4), "compression": "gzip"})
    with h5py.File(path) as file:
        offset = file["acquisition/Raw/data"].id.get_chunk_info(3).byte_offset
    patch(path, offset + 50, b"broken")
    check_refused(cli, path, "a chunk is corrupt")
    os.truncate(path, 5000)
    check_refused(cli, path, "not an HDF5 file, or is cut off")
    check_refused(
        cli, writers.nwb(path, COUNTS // 256, {"compression": "lzf", "allow_plugin_filters": True}), "HDF5 filter 32000"
    )


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((20, 30)), "cannot tell which axis"),
        (np.zeros((2, 3, 4)), "has 3 axes"),
        (np.zeros((0, 4)), "holds no samples"),
        (np.zeros(9, "complex64"), "plain numbers"),
    ],
)
def test_npy(cli, array, words):
    np.save(cli.folder / "a.npy", array)
    (cli.folder / "a.json").write_text('{"sample_rate_hz": 30000}')
    check_refused(cli, cli.folder / "a.npy", words)
