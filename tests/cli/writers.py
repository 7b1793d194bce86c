"""Writes int16 counts [samples, channels] in each format. Where its makers have a Python writer, that is used."""

import datetime
import json
import struct

import mtscomp
import numpy as np
import pynwb

RATE = 30000
GAIN_UV = 0.195


def np1_positions(channels):
    return [[[27, 59, 11, 43][c % 4], 20 * (c // 2)] for c in range(channels)]


def np1_shifts(channels):
    return [c // 2 % 12 / 13 for c in range(channels)]


def with_sync(counts):
    return np.c_[counts, np.full(len(counts), 64)].astype("int16")


def spikeglx(folder, counts, name="run_g0_t0.imec0.ap", **keys):
    """The first channels of a Neuropixels 1.0, and its sync word. A key set to None is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    channels, is_lf = counts.shape[1], name.endswith(".lf")
    path = folder / f"{name}.bin"
    with_sync(counts).tofile(path)
    meta = {
        "acqApLfSy": "384,384,1",
        "fileSizeBytes": path.stat().st_size,
        "firstSample": 1000,
        "imAiRangeMax": GAIN_UV * 512 * 500 / 1e6,
        "imDatPrb_pn": "NP1000",
        "imDatPrb_type": 0,
        "imSampRate": 2500 if is_lf else RATE,
        "nSavedChans": channels + 1,
        "snsApLfSy": f"0,{channels},1" if is_lf else f"{channels},0,1",
        "snsSaveChanSubset": f"{384 * is_lf}:{384 * is_lf + channels - 1},768",
        "typeThis": "imec",
        "~imroTbl": "(0,384)" + "".join(f"({c} 0 0 500 250 1)" for c in range(384)),
        "~snsShankMap": "(1,2,480)" + "".join(f"(0:{c % 2}:{c // 2}:1)" for c in range(channels)),
    } | keys
    path.with_suffix(".meta").write_text("".join(f"{k}={v}\n" for k, v in meta.items() if v is not None))
    return path


def compress(path, channels, dtype="int16", **options):
    """Replaces a .bin with its .cbin and .ch."""
    options = {"chunk_duration": 0.11, "n_threads": 1, "check_after_compress": False, "quiet": True} | options
    packed = path.with_suffix(".cbin")
    mtscomp.compress(
        path, packed, path.with_suffix(".ch"), sample_rate=RATE, n_channels=channels, dtype=dtype, **options
    )
    path.unlink()
    return packed


def openephys_stream(names, stream="ProbeA-AP", rate=RATE, source="Neuropix-PXI", node=100):
    channels = [{"channel_name": name, "bit_volts": GAIN_UV, "units": "", "history": source} for name in names]
    return {
        "folder_name": f"{source}-{node}.{stream}/",
        "sample_rate": rate,
        "source_processor_name": source,
        "source_processor_id": node,
        "stream_name": stream,
        "recorded_processor_id": 101,
        "num_channels": len(names),
        "channels": channels,
    }


def openephys_data(recording, stream, counts, numbers=None):
    folder = recording / "continuous" / stream["folder_name"]
    folder.mkdir(parents=True, exist_ok=True)
    counts.tofile(folder / "continuous.dat")
    numbers = 777 + np.arange(len(counts)) if numbers is None else numbers
    np.save(folder / "sample_numbers.npy", numbers)
    np.save(folder / "timestamps.npy", numbers / stream["sample_rate"])
    return folder / "continuous.dat"


def openephys(node, counts, recording="experiment1/recording1", numbers=None, names=None, mask="ALL"):
    """A Record Node with the first channels of a Neuropixels 1.0, its LF band and their sync words."""
    names = names or [f"AP{c + 1}" for c in range(counts.shape[1])]
    streams = [openephys_stream([*names, "AP_SYNC"]), openephys_stream(["LFP1", "LFP_SYNC"], "ProbeA-LFP", 2500)]
    openephys_data(node / recording, streams[1], with_sync(counts[::12, :1]))
    path = openephys_data(node / recording, streams[0], with_sync(counts), numbers)
    (node / recording / "structure.oebin").write_text(json.dumps({"continuous": streams}, indent=1))
    x, y = (" ".join(f'CH{c}="{xy[axis]}"' for c, xy in enumerate(np1_positions(384))) for axis in (0, 1))
    (node / "settings.xml").write_text(f"""<SETTINGS><INFO><VERSION>0.6.7</VERSION></INFO><SIGNALCHAIN>
<PROCESSOR name="Neuropix-PXI" nodeId="100"><STREAM name="ProbeA-AP"/><STREAM name="ProbeA-LFP"/>
<EDITOR><NP_PROBE probe_part_number="NP1000">
<ELECTRODE_XPOS {x}/>
<ELECTRODE_YPOS {y}/>
</NP_PROBE></EDITOR></PROCESSOR>
<PROCESSOR name="Record Node" nodeId="101"><STREAM name="ProbeA-AP" recording_state="{mask}"/></PROCESSOR>
</SIGNALCHAIN></SETTINGS>
""")
    return path


def intan_header(channels, version=(3, 0)):
    """With a disabled amplifier, three aux inputs, a supply, an ADC and two digital inputs."""

    def text(words):
        return struct.pack("<I", 2 * len(words)) + words.encode("utf-16le") if words else b"\xff" * 4

    def group(prefix, members):
        entries = b"".join(
            text(name) * 2 + struct.pack("<10h2f", i, i, kind, enabled, i, 0, 0, 0, 0, 0, 0, 0)
            for i, (name, kind, enabled) in enumerate(members)
        )
        return text("Port") + text(prefix) + struct.pack("<3h", 1, len(members), 0) + entries

    header = struct.pack("<I2hfh6fh2f", 0xC6912702, *version, RATE, *[0] * 10) + text("") * 3
    header += struct.pack("<h", 0) * (version >= (1, 1)) + struct.pack("<h", 0) * (version >= (1, 3))
    header += text("n/a") * (version >= (2, 0)) + struct.pack("<h", 2)
    port = [(f"A-{c:03}", 0, 1) for c in range(channels)] + [("A-OFF", 0, 0)]
    port += [(f"A-AUX{i}", 1, 1) for i in (1, 2, 3)] + [("A-VDD1", 2, 1)]
    return (
        header
        + group("A", port)
        + group("D", [("ANALOG-IN-1", 3, 1), ("DIGITAL-IN-01", 4, 1), ("DIGITAL-IN-02", 4, 1)])
    )


def intan_single(path, counts, times=None, version=(3, 0), digital=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    size = 128 if version >= (2, 0) else 60
    times = (np.arange(len(counts)) if times is None else times).astype("int32")
    rest = b"\x11" * 2 * (3 * size // 4 + 1 + size)
    digital = np.zeros(len(counts), "uint16") if digital is None else digital
    with path.open("wb") as file:
        file.write(intan_header(counts.shape[1], version))
        for t in range(0, len(counts), size):
            file.write(
                times[t : t + size].tobytes() + (counts[t : t + size].view("uint16") ^ 0x8000).T.tobytes() + rest
            )
            file.write(digital[t : t + size].tobytes())
    return path


def intan_folder(folder, counts, layout="type"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "info.rhd").write_bytes(intan_header(counts.shape[1]))
    np.arange(len(counts), dtype="int32").tofile(folder / "time.dat")
    aux = np.full((len(counts), 3), 9, "int16")
    if layout == "channel":
        for c, column in enumerate(counts.T):
            np.ascontiguousarray(column).tofile(folder / f"amp-A-{c:03}.dat")
    elif layout == "aux in rows":
        np.c_[counts, aux].tofile(folder / "amplifier.dat")
    else:
        counts.tofile(folder / "amplifier.dat")
        aux.tofile(folder / "auxiliary.dat")
    return folder


def nwb(path, data, storage=None, **keys):
    """The series uses the electrodes table's rows from 2 on. A processed copy and an LFP lie beside it."""
    channels = data.shape[1]
    file = pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    group = file.create_electrode_group("shank", "test", "brain", file.create_device("probe"))
    for row, (x, y) in enumerate([[0, 0], [0, 0], *np1_positions(channels)]):
        file.add_electrode(id=100 + row, group=group, location="brain", rel_x=float(x), rel_y=float(y))

    def series(name, values, **more):
        rows = file.create_electrode_table_region(list(range(2, channels + 2)), "test")
        return pynwb.ecephys.ElectricalSeries(name=name, data=values, electrodes=rows, **more)

    keys = {"conversion": GAIN_UV / 1e6} | ({} if "timestamps" in keys else {"rate": float(RATE)}) | keys
    file.add_acquisition(series("Raw", pynwb.H5DataIO(data, **storage) if storage else data, **keys))
    file.add_acquisition(series("LFP", data[:100], rate=2500.0))
    file.create_processing_module("ecephys", "test").add(series("Filtered", data[:100], rate=float(RATE)))
    with pynwb.NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path
