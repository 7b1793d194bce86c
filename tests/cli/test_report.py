"""report.html."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest

FILTER = {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}
THRESHOLD = {"op": "detect", "method": "threshold", "threshold": 7}
STATIC = {"html", "meta", "title", "style", "h1", "h2", "p", "div", "ul", "li", "section", "span", "b"}
STATIC |= {"table", "tr", "th", "td", "svg", "rect", "path", "text", "circle"}


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.elements, self.texts = [], []
        self.source = (folder / "report.html").read_text()
        self.feed(self.source)
        assert {tag for tag, _ in self.elements} <= STATIC
        assert not any(name in ("src", "href") or name.startswith("on") for _, keys in self.elements for name in keys)
        assert not any(
            word in value for _, keys in self.elements for value in keys.values() for word in ("nan", "-inf")
        )
        assert len(self.source.encode()) < 3_000_000

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.elements and data.strip():
            self.texts.append((*self.elements[-1], data))

    def said(self, tag, style=None):
        return [text for own, keys, text in self.texts if own == tag and style in (None, keys.get("class"))]

    def styled(self, style):
        return [keys for _, keys in self.elements if style in keys.get("class", "").split()]


def spiking(channels, seconds, firing, every=600):
    x = np.random.default_rng(1).normal(0, 10, (30000 * seconds, channels))
    for i, channel in enumerate(firing):
        x[100 + 7 * i :: every, channel] -= 400
    return x.astype("int16")


def page_of(cli, signal, chain, **keys):
    cli.prepare(signal, chain, **{"gain_uv": 0.5} | keys)
    cli("run", "config.json", "--force")
    return Page(cli.folder / "out")


def test_a_good_run_says_so_and_shows_every_spike(simulated):
    count = json.loads(simulated("run", "config.json").stdout)["spikes"]
    page = Page(simulated.folder / "rec.dspk")
    assert page.said("p", "headline") == [f"{count} spikes in 1 s on 32 channels, recorded at 30000 Hz"]
    sections = ["Channels", "Drift", "Rate", "Signal", "Mean waveforms", "Scores", "Settings and timings"]
    assert page.said("h2") == ["Nothing looks wrong", *sections]
    assert sum(keys["d"].count("M") for keys in page.styled("dots")) == count
    assert page.styled("spike")
    assert all("(" in label or label == "µV" for label in page.said("text", "middle label"))


def test_damage_comes_first(eventful):
    eventful("run", "config.json")
    page = Page(eventful.folder / "out")
    worries = " ".join(page.said("li", "worry"))
    assert "Bad channels, which are dropped: 5 (flat)" in worries
    assert "% of the recording is blanked" in worries
    assert len(page.styled("bad")) == 1
    assert page.styled("blanked")


def test_a_silent_shank_a_silent_stretch_and_a_pause_are_named(cli):
    x = spiking(60, 8, firing=[*range(20), *range(40, 50)])
    x[60_000:150_000] = spiking(60, 3, firing=[])
    positions = [[250 * (c // 20), 50 * (c % 20)] for c in range(60)]
    worries = page_of(cli, x, [FILTER, THRESHOLD], positions_um=positions).said("li", "worry")
    assert len(worries) == 3
    assert "next to no spikes from 500 to 950 µm on shank 2" in worries[0]
    assert worries[1].startswith("Shank 1 is silent")
    times = re.search(r"next to no spikes from (\S+) to (\S+) s", worries[2]).groups()
    assert [*map(float, times)] == pytest.approx([2, 5], abs=0.15)  # Time comes in bins.


def test_the_reason_for_no_spikes_is_given(cli):
    page = page_of(cli, spiking(4, 1, firing=[]), [FILTER, THRESHOLD], group_size=4)
    assert page.said("p", "headline")[0].startswith("No spikes")
    assert "nothing passed the threshold of 7" in page.said("li", "worry")[0]


def test_the_raw_trace_is_the_files_though_later_steps_work_in_place(cli):
    x = np.tile(spiking(1, 1, firing=[0]), (1, 40))
    page = page_of(cli, x, [{"op": "reference", "method": "mean"}, {"op": "save"}])
    heights = [{*keys["d"].split()[1::2]} for keys in page.styled("trace")]
    assert [len(own) > 1 for own in heights] == [True] * 12 + [False] * 12


def test_names_from_files_stay_text(cli):
    name = '<img src=x onerror=alert(1)> & "it\'s" {0}.bin'
    cli.prepare(
        spiking(4, 1, firing=[0]), [THRESHOLD, {"op": "save", "name": "<script>", "dtype": "int16", "gain_uv": 1e-3}]
    )
    (cli.folder / "rec.bin").rename(cli.folder / name)
    cli("run", "config.json", name)
    page = Page(cli.folder / "out")
    assert page.said("h1") == [name]
    assert any(text.startswith("<script>.bin: ") for text in page.said("li", "worry"))


def test_the_most_channels_and_many_spikes_stay_within_the_size(cli):
    x = np.tile(spiking(64, 1, firing=range(64), every=100)[:4000], (1, 64))
    keys = {"positions_um": [[100 * (c % 64), 100 * (c // 64)] for c in range(4096)]}
    page = page_of(cli, x, [THRESHOLD], **keys)
    assert "60,000 of the spikes" in page.source


@pytest.mark.parametrize("samples", [1, 2, 50])
@pytest.mark.parametrize("chain", [[THRESHOLD], [{"op": "downsample", "step": 30}, {"op": "save"}], [{"op": "edges"}]])
def test_next_to_nothing_still_has_a_report(cli, samples, chain):
    assert page_of(cli, spiking(1, 1, firing=[])[:samples], chain).said("h1") == ["rec.bin"]
