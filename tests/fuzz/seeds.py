"""Writes into the working directory a small recording for each file to fuzz, targets.json, and corpus/."""

import json
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
import writers

COUNTS = np.arange(512, dtype="int16").reshape(128, 4)
RAW = {"dtype": "int16", "channels": 4, "sample_rate_hz": 30000}
TARGETS = []


def add(file, **keys):
    Path(f"corpus/{len(TARGETS)}").write_bytes(bytes([len(TARGETS)]) + file.read_bytes())
    TARGETS.append({"file": str(file), "input": {"path": file.parts[0]} | keys})


def add_json(folder, name, content, **keys):
    Path(folder).mkdir()
    COUNTS.tofile(f"{folder}/rec.bin")
    Path(folder, name).write_text(json.dumps(content))
    add(Path(folder, name), **keys)


Path("corpus").mkdir()
IMRO = {"~imroTbl": "(0,384)" + "".join(f"({c} 0 0 500 250 1)" for c in range(4))}
VARIANTS = {
    "shank-map": {},
    "no-map": {"~snsShankMap": None, "catGTCmdline0": "<-no_tshift>"},
    "new": {"imDatPrb_type": 1110, "~muxTbl": "(2,2)(0 1)(2 3)", "~imroTbl": "(1110,2,0,500,250,1)(0 0 0)"}
    | {"~snsGeomMap": "(NP1110,1,0,73)(0:1:0:1)(0:2:0:1)(0:3.5:0:1)(0:4:0:0)"},
    "ni": {
        "typeThis": "nidq",
        "niSampRate": 1,
        "niAiRangeMax": 5,
        "niMNGain": 2,
        "niMAGain": 1,
        "snsMnMaXaDw": "2,1,1,1",
    },
}
for name, keys in VARIANTS.items():
    add(writers.spikeglx(Path(name), COUNTS, **(IMRO | keys)).with_suffix(".meta"))
writers.spikeglx(Path("gate"), COUNTS, **IMRO)
add(writers.spikeglx(Path("gate"), COUNTS, "run_g0_t1.imec0.ap", firstSample=1200, **IMRO).with_suffix(".meta"))
for suffix in ("ch", "cbin"):
    add(writers.compress(writers.spikeglx(Path(suffix), COUNTS), 5, chunk_duration=0.002).with_suffix(f".{suffix}"))

add(writers.openephys(Path("oebin"), COUNTS).parents[2] / "structure.oebin")
add(writers.openephys(Path("numbers"), COUNTS).with_name("sample_numbers.npy"))
structure = writers.openephys(Path("xml"), COUNTS).parents[2] / "structure.oebin"
content = json.loads(structure.read_text())
for electrode, channel in enumerate(content["continuous"][0]["channels"]):
    channel["channel_metadata"] = [{"name": "electrode_index", "value": [electrode]}]
structure.write_text(json.dumps(content))
add(Path("xml/settings.xml"))
writers.openephys(Path("numbered"), COUNTS).parents[2].joinpath("structure.oebin").write_text(json.dumps(content))
add(Path("numbered/experiment1/recording1/structure.oebin"))

add(writers.intan_single(Path("rhd/a.rhd"), COUNTS))
add(writers.intan_folder(Path("by-type"), COUNTS, "aux in rows") / "info.rhd")
add(writers.intan_folder(Path("by-channel"), COUNTS, "channel") / "info.rhd")
Path("npy").mkdir()
np.save("npy/a.npy", COUNTS[:20].astype(">f8"))
add(Path("npy/a.npy"), sample_rate_hz=30000)

POSITIONS = writers.np1_positions(4)
add_json(
    "sidecar", "rec.json", RAW | {"gain_uv": [1, 2, 3, 4], "positions_um": POSITIONS, "channel_map": [1, 0, -1, 2]}
)
PROBE = {
    "si_units": "um",
    "contact_positions": POSITIONS,
    "shank_ids": list("aabb"),
    "device_channel_indices": [1, 0, 3, 2],
}
add_json("probe", "p.json", {"probes": [PROBE]}, probe="probe/p.json", **RAW)
add_json("kilosort", "p.json", {"chanMap": [1, 0], "xc": [0, 1], "yc": [2, 3]}, probe="kilosort/p.json", **RAW)
Path("targets.json").write_text(json.dumps(TARGETS))
