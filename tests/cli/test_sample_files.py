"""Real files, against independent readers. Those that come without samples are given some, in a scratch folder."""

import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import mtscomp
import neo.rawio
import numpy as np
import probeinterface
import pynwb
import pytest
import writers
from conftest import random_counts
from scipy.io import loadmat

MICROVOLTS = {"uV": 1, "mV": 1e3, "V": 1e6}


def columns_with(info, *roles):
    return [column for column, role in enumerate(info["roles"]) if role in roles]


def check_against_neo(cli, info, reader, stream, microvolts=None):
    """Rate, length, gains and samples of the columns that neo has in `stream`, which are the file's first."""
    reader.parse_header()
    index = next(i for i, name in enumerate(reader.header["signal_streams"]["name"]) if name.endswith(stream))
    channels = reader.header["signal_channels"]
    channels = channels[channels["stream_id"] == reader.header["signal_streams"]["id"][index]]
    scales = np.array([microvolts or MICROVOLTS.get(unit, 1) for unit in channels["units"]])
    assert info["sample_rate_hz"] == channels["sampling_rate"][0]
    assert info["samples"] == reader.get_signal_size(0, 0, index)
    analog = columns_with(info, "signal", "unused", "aux")
    assert np.allclose(np.array(info["gain_uv"])[analog], (channels["gain"] * scales)[analog], rtol=1e-6)
    if signals := columns_with(info, "signal"):
        stored = reader.get_analogsignal_chunk(0, 0, stream_index=index)
        expected = (stored[:, : len(channels)] * channels["gain"] + channels["offset"]) * scales
        assert np.allclose(cli.microvolts(info["path"]), expected[:, signals], rtol=1e-6, atol=1e-3)


def check_against_probe(info, probe, is_lf=False):
    """The two put the origin in different places, so only distances are compared."""
    columns = columns_with(info, "signal", "unused")
    wired = np.argsort(probe.device_channel_indices) if probe.device_channel_indices is not None else slice(None)
    ours = np.array([info["positions_um"][c] for c in columns])
    assert np.ptp(ours - probe.contact_positions[wired], axis=0).max() < 1e-6
    if probe.shank_ids is not None and probe.shank_ids[0] != "":
        assert [info["groups"][c] for c in columns] == probe.shank_ids[wired].astype(int).tolist()
    slots = probe.annotations["num_channels_per_adc"] + (probe.annotations["lf_sample_frequency_hz"] > 0 and not is_lf)
    assert np.allclose(
        np.array(info["sample_shifts"])[columns], probe.contact_annotations["adc_sample_order"][wired] / slots
    )


def test_spikeglx(cli, shared):
    samples = sorted((shared / "formats/spikeglx").glob("*.meta"))
    assert len(samples) >= 21
    for sample in samples:
        (alone,) = cli.info(sample)
        assert alone["samples"] is None
        # neo goes by the names of files, and by fileSizeBytes.
        stream = "nidq" if "nidq" in sample.name else "imec0.lf" if ".lf." in sample.name else "imec0.ap"
        meta = cli.folder / sample.name / f"run_g0_t0.{stream}.meta"
        meta.parent.mkdir()
        random_counts(50, alone["channels"]).tofile(meta.with_suffix(".bin"))
        ours = {"fileSizeBytes": 100 * alone["channels"], "firstSample": 0, "fileName": meta.with_suffix(".bin")}
        lines = [line for line in sample.read_text().splitlines() if line.split("=")[0] not in ours]
        # A tool that rewrote one of these dropped the "~" before its tables, which neo needs.
        lines = [re.sub(r"^(?=imroTbl|sns\w+Map)", "~", line) for line in lines]
        meta.write_text("\n".join(lines + [f"{key}={value}" for key, value in ours.items()]))
        (info,) = cli.info(meta)
        print(sample.name)
        assert all(info[key] == alone[key] for key in ("gain_uv", "positions_um", "sample_shifts", "roles"))
        if "NP1110" in sample.name:  # neo looks for the gain by channel, but the maker's table has it in the header.
            assert info["gain_uv"][:384] == [0.6e6 / 512 / 500] * 384
        else:
            check_against_neo(cli, info, neo.rawio.SpikeGLXRawIO(meta.parent), stream)
        if stream == "nidq":
            assert info["roles"] == ["aux", "sync"]
            continue
        assert len(columns_with(info, "sync")) == (4 if "NP2020" in sample.name else 1)
        # probeinterface cannot read an LF file, whose sites are those of its AP file.
        probe = probeinterface.read_spikeglx(str(sample).replace(".lf.", ".ap.") if stream == "imec0.lf" else meta)
        if sample.name == "catgt.meta":  # CatGT has undone the delays; probeinterface describes the hardware.
            probe.contact_annotations["adc_sample_order"] *= 0
        check_against_probe(info, probe, stream.endswith("lf"))


def test_spikeglx_reference_sites(cli, shared):
    expected = {
        "phase3a.imec.ap": [36, 75, 112, 151, 188, 227, 264, 303, 340, 379],
        "sample3B_g0_t0.imec1.ap": [191],
        "sample3B_g0_t0.imec1.lf": [191],
        "p2_g0_t0.imec0.ap": [127],
        "NP-Ultra": [],
    }
    for name, columns in expected.items():
        assert columns_with(cli.info(shared / f"formats/spikeglx/{name}.meta")[0], "unused") == columns


def test_openephys(cli, shared):
    samples = sorted(shared.rglob("structure.oebin"))
    assert len(samples) >= 6
    for number, sample in enumerate(samples):
        print(sample)
        streams = json.loads(sample.read_text())["continuous"]
        assert len(cli.info(sample)) == len(streams)
        node = cli.folder / str(number) / "Record Node 101"
        recording = node / "experiment1/recording1"
        shutil.copytree(sample.parent, recording, copy_function=shutil.copyfile)
        for folder in (recording, *recording.rglob("*/")):
            folder.chmod(0o755)
        if (settings := sample.parents[2] / "settings.xml").exists():
            shutil.copyfile(settings, node / "settings.xml")
        for stream in streams:
            if not (recording / "continuous" / stream["folder_name"]).exists():
                writers.openephys_data(recording, stream, random_counts(50, stream["num_channels"]))
        (recording / "structure.oebin").write_text(
            json.dumps(json.loads(sample.read_text()) | {"events": [], "spikes": []})
        )

        for info, original in zip(cli.info(node), cli.info(sample), strict=True):
            assert info["positions_um"] == original["positions_um"]
            # The GUI's documents say that ADC and NI inputs count volts, also where `units` is empty.
            volts = 1e6 if columns_with(info, "aux") else None
            check_against_neo(cli, info, neo.rawio.OpenEphysBinaryRawIO(node.parent), info["stream"], volts)
            if "Probe" in info["stream"]:
                probe = probeinterface.read_openephys_neuropixels(node / "settings.xml", stream_name=info["stream"])
                if "channelmap" in str(sample):
                    # probeinterface moves positions with the Channel Map, but not delays. By the maker's table those
                    # follow the hardware channel, which these columns still have as their names.
                    names = [channel["channel_name"] for channel in streams[0]["channels"][:384]]
                    probe.contact_annotations["adc_sample_order"] = np.array(
                        [int(name[2:]) % 32 // 2 for name in names]
                    )
                check_against_probe(info, probe, info["sample_rate_hz"] < 10000)


def test_openephys_settings(cli, shared):
    samples = sorted((shared / "formats/openephys/settings_only").glob("*.xml"))
    assert len(samples) >= 6
    for sample in samples:
        settings = ElementTree.parse(sample)
        source = next(p for p in settings.iter("PROCESSOR") if "Neuropix-PXI" in p.get("name"))
        node = int(source.get("nodeId") or source.get("NodeId"))
        names = [stream.get("name") for stream in source.findall("STREAM")]
        for index, name in enumerate(names or ["0", "1"]):
            print(sample.name, name)
            masks = [stream.get("recording_state") for stream in settings.iter("STREAM") if stream.get("name") == name]
            mask = next((mask for mask in masks if mask and mask.isdigit()), "1" * 384)
            recorded = [c for c, state in enumerate(mask) if state == "1"]
            stream = writers.openephys_stream(
                [f"CH{c + 1}" for c in recorded], name, 2500 if "LFP" in name else 30000, node=node
            )
            if not names:
                stream |= {"stream_name": None, "source_processor_sub_idx": index}
            structure = cli.folder / "experiment1/recording1/structure.oebin"
            structure.parent.mkdir(parents=True, exist_ok=True)
            structure.write_text(json.dumps({"continuous": [stream]}))
            shutil.copyfile(sample, cli.folder / "settings.xml")
            (info,) = cli.info(structure)
            probe = probeinterface.read_openephys_neuropixels(sample, stream_name=stream["folder_name"][:-1])
            if probe.get_contact_count() == 383:
                # This GUI leaves the reference site out. probeinterface then takes each later contact for the channel
                # before its own; the maker's table goes by channel.
                assert columns_with(info, "unused") == [191]
                info["roles"][191] = "absent"
                probe.contact_annotations["adc_sample_order"] = np.delete(np.arange(384) % 24 // 2, 191)
            if len(recorded) < 384:  # Here too, probeinterface numbers the contacts that are left afresh.
                probe.contact_annotations["adc_sample_order"] = np.array(recorded) % 24 // 2
            check_against_probe(info, probe, "LFP" in name)


def test_intan(cli, shared):
    for sample in [*sorted((shared / "formats/intan").glob("*.rhd")), shared / "recordings/intan_128ch/info.rhd"]:
        (info,) = cli.info(sample)
        check_against_neo(cli, info, neo.rawio.IntanRawIO(sample), "amplifier channel")


def test_mtscomp(cli, shared):
    sample = next((shared / "formats/mtscomp").glob("*.ch"))
    (info,) = cli.info(sample)
    header = json.loads(sample.read_text())
    assert (info["channels"], info["sample_rate_hz"], info["samples"]) == (
        header["n_channels"],
        header["sample_rate"],
        None,
    )
    shutil.copyfile(next((shared / "recordings/cortex_16ch").glob("*.dat")), cli.folder / "rec.bin")
    path = writers.compress(cli.folder / "rec.bin", 16)
    assert np.array_equal(cli.microvolts(path), mtscomp.decompress(path, path.with_suffix(".ch"))[:])


def test_nwb(cli, shared):
    for sample in sorted((shared / "formats/nwb").glob("*.nwb")):
        with pynwb.NWBHDF5IO(sample) as io:
            every = [item for item in io.read().objects.values() if isinstance(item, pynwb.ecephys.ElectricalSeries)]
            infos = {Path(info["stream"]).name: info for info in cli.info(sample)}
            assert sorted(infos) == sorted(series.name for series in every)
            for series in every:
                info = infos[series.name]
                rate = series.rate or 1 / np.median(np.diff(series.timestamps))
                assert info["sample_rate_hz"] == pytest.approx(rate)
                assert np.allclose(
                    cli.microvolts(sample, stream=info["stream"]), 1e6 * series.get_data_in_units(), rtol=1e-6
                )


def test_probe_files(cli, shared):
    def sites(path, channels, **keys):
        (cli.folder / "rec.json").write_text(json.dumps({"dtype": "int16", "channels": channels, "sample_rate_hz": 1}))
        return cli.info("rec.json", probe=path, **keys)[0]

    for sample in (shared / "formats/probes").glob("*.json"):
        (probe,) = probeinterface.read_probeinterface(sample).probes
        count = probe.get_contact_count()
        info = sites(sample, count, channel_map=list(range(count))[::-1])
        assert np.array_equal(info["positions_um"][::-1], probe.contact_positions)
        assert len(set(info["groups"])) == probe.get_shank_count()
    for sample in (shared / "formats/probes").glob("*.mat"):
        lists, info = loadmat(sample, squeeze_me=True), sites(sample, 385)
        connected = lists["connected"].astype(bool)
        columns = lists["chanMap"][connected].astype(int) - 1
        assert columns_with(info, "signal") == sorted(columns)
        assert np.array_equal(
            [info["positions_um"][c] for c in columns], np.c_[lists["xcoords"], lists["ycoords"]][connected]
        )
    for sample in (shared / "formats/probes").glob("*.prb"):
        assert "Python code" in cli.refusal("info", "rec.json", f"--set=input.probe={sample}", code=1)
