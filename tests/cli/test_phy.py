"""phy/, as Phy's own library and SpikeInterface load it."""

import json

import numpy as np
import pytest
from conftest import results
from phylib.io.model import load_model
from spikeinterface.extractors import read_phy

PHY = ["--set", "output.phy=true"]


def loaded(out):
    model, sorting = load_model(out / "phy/params.py"), read_phy(out / "phy")
    times = np.load(out / "spike_times.npy")
    assert np.array_equal(model.spike_samples, times)
    for unit in sorting.unit_ids:
        assert np.array_equal(sorting.get_unit_spike_train(unit), times[model.spike_clusters == unit])
    assert sum(sorting.count_num_spikes_per_unit().values()) == len(times)
    return model


@pytest.mark.parametrize("method", ["learned", "matched"])
def test_clusters_are_templates_or_else_channels(eventful, method):
    out = eventful.folder / "out"
    eventful("run", "config.json", *PHY, "--set", f"detect.method={method}")
    assert all(np.load(path).size for path in out.rglob("*.npy") if method == "learned")
    model = loaded(out)
    channels = np.load(out / "spike_channels.npy")
    units = np.load(out / "spike_templates.npy") if method == "learned" else np.full(len(channels), -1)
    assert np.array_equal(model.spike_clusters[units >= 0], units[units >= 0])
    pairs = {*zip(model.spike_clusters[units < 0], channels[units < 0], strict=True)}
    assert len(pairs) == len({*channels[units < 0]}) == len({*model.spike_clusters[units < 0]})
    assert 5 not in model.channel_mapping

    busiest = np.bincount(model.spike_clusters).argmax()
    spikes = np.flatnonzero(model.spike_clusters == busiest)
    template = model.get_template(busiest)
    assert model.channel_mapping[template.best_channel] == np.bincount(channels[spikes]).argmax()
    from_file = model.get_waveforms(spikes, template.channel_ids[:1]).mean(0)[:, 0]
    assert from_file.argmin() == template.template[:, 0].argmin() == len(from_file) // 2
    assert model.similar_templates[busiest, busiest] == pytest.approx(1)


@pytest.mark.parametrize(("channels", "layout"), [(1, "time_major"), (4, "channel_major")])
def test_one_cluster_without_geometry_loads_and_a_path_stays_text(cli, channels, layout):
    x = np.random.default_rng(1).normal(0, 10, (30000, channels)).astype("int16")
    x.ravel()[1000:20000:1000] = -500
    cli.prepare(x, [{"op": "detect", "method": "threshold", "threshold": 20}], layout=layout)
    name = "a\"; raise SystemExit('é') #\\.bin"
    (cli.folder / "rec.bin").rename(cli.folder / name)
    cli("run", "config.json", name, *PHY)
    assert loaded(cli.folder / "out").dat_path == ([cli.folder / name] if layout == "time_major" else [])


def test_phy_can_be_added_and_work_done_in_it_is_never_undone(simulated):
    cli, out = simulated, simulated.folder / "rec.dspk"
    cli("run", "config.json")
    assert cli.status("config.json", *PHY) == "complete"
    before = results(out)
    model = loaded(out)
    assert results(out) == before
    cli("run", "config.json", *PHY, "--force")
    model.save_spike_clusters(model.spike_clusters // 2)
    assert cli.status("config.json", *PHY) == cli.status("config.json") == "skipped"
    assert "work done in Phy" in cli.refusal("run", "config.json", "--force", code=1)


def test_phy_needs_spikes(simulated):
    assert "needs a detect step" in simulated.refusal("run", "lfp", "rec.bin", *PHY, code=2)
    simulated("run", "config.json", *PHY, "--set", "detect.threshold=1000")
    assert "there is no phy/" in str(json.loads((simulated.folder / "rec.dspk/run.json").read_text())["warnings"])
