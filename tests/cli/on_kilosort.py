"""Only scripts/test-kilosort runs this file."""

import numpy as np
from conftest import examples


def test_kilosort_sorts_the_presets_files_as_the_docs_say(cli, monkeypatch):
    cli("simulate", ".", "--channels", 32, "--seconds", 40)
    cli("run", "kilosort-input", "rec.bin", "-o", "clean")
    monkeypatch.chdir(cli.folder)
    [script] = examples("switching.md", "python")
    exec(script, {})
    found, true = np.load("clean/kilosort4/spike_times.npy"), np.load("true_times.npy")
    distances = np.abs(true[:, None] - found).min(1)
    print(f"{len(found)} spikes found; {np.mean(distances <= 3):.1%} of the {len(true)} true ones")
    assert np.mean(distances <= 3) > 0.9
