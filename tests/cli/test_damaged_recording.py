"""The preset neuropixels on a simulation with bad channels, clipping and a gap, beside the clean one."""

import json

import numpy as np


def spikes(folder, damage):
    """Those more than 5 ms from the damage."""
    times, channels = np.load(folder / "spike_times.npy"), np.load(folder / "spike_channels.npy")
    return {(t, c) for t, c in zip(times, channels, strict=True) if all(not a - 150 <= t < b + 150 for a, b in damage)}


def test_damage_is_named_and_changes_little_else(cli):
    cli("simulate", ".", "--channels", 192, "--seconds", 4)
    counts = np.fromfile(cli.folder / "rec.bin", "int16").reshape(-1, 192)
    options = ("--set", "detect.threshold=7")
    cli("run", "neuropixels", "rec.bin", "-o", "clean", *options)
    clean = json.loads((cli.folder / "clean/run.json").read_text())
    assert (clean["bad_channels"], clean["blanked"]["samples"], clean["warnings"]) == ([], 0, [])

    # The neurons lie on every third channel, so none of them is lost with these.
    reasons = dict(zip(range(1, 192, 15), ["dead"] * 5 + ["noisy"] * 5 + ["flat"] * 2, strict=False))
    random = np.random.default_rng(1)
    for channel, reason in reasons.items():
        size = {"dead": 15, "noisy": 200, "flat": 0}[reason]
        counts[:, channel] = counts[:, channel] * (reason == "noisy") + random.normal(0, size, len(counts))
    damage = [(start, start + 600) for start in range(0, 100000, 10000)] + [(105000, 115000)]
    for (start, end), level in zip(damage, [32767, -6000] * 5 + [0], strict=True):
        counts[start:end] = level
    counts.tofile(cli.folder / "rec.bin")
    cli("run", "neuropixels", "rec.bin", "-o", "damaged", *options)

    run = json.loads((cli.folder / "damaged/run.json").read_text())
    assert {entry["channel"]: entry["reason"] for entry in run["bad_channels"]} == reasons
    assert np.abs(np.load(cli.folder / "damaged/blanked.npy") - damage).max() <= 36
    times = np.load(cli.folder / "damaged/spike_times.npy")
    assert not any(((start - 90 < times) & (times < end + 90)).any() for start, end in damage)
    before, after = (spikes(cli.folder / name, damage) for name in ("clean", "damaged"))
    moved = {(t + lag, c) for t, c in after for lag in (-1, 0, 1)}
    assert len(before) > 1000
    assert len(before - moved) <= 0.005 * len(before)
    assert abs(len(after) - len(before)) <= 0.005 * len(before)
