"""--part, --fit-only, --fit and merge."""

import json
import os
import shutil

import numpy as np
import pytest
from conftest import ROOT, arrays, results

RAMP = np.arange(40_000, dtype="int16").reshape(-1, 4)


def run_parts(cli, count, *options, out="parts"):
    for i in range(count):
        cli("run", "config.json", "--part", f"{i}/{count}", "-o", out, *options)
    return [f"{out}/part-{i}" for i in range(count)]


@pytest.mark.parametrize("count", [2, 7])
def test_merged_parts_are_the_bytes_of_one_run(eventful, count):
    cli = eventful
    cli("run", "config.json")
    cli("run", "config.json", "--fit-only", "-o", "parts")
    assert sorted(path.name for path in (cli.folder / "parts").rglob("*")) == ["fit", "fit.cbor", "fit.json"]
    parts = run_parts(cli, count, "--fit", "parts")
    assert cli.status("config.json", "--part", f"1/{count}", "-o", "parts", "--fit", "parts") == "skipped"
    (cli.folder / "rec.bin").rename(cli.folder / "away")
    assert json.loads(cli("merge", *reversed(parts), "-o", "parts").stdout)["status"] == "complete"
    assert json.loads(cli("merge", "parts", "-o", "parts").stdout)["status"] == "skipped"
    (cli.folder / "away").rename(cli.folder / "rec.bin")
    for part in parts:
        shutil.rmtree(cli.folder / part)
    assert results(cli.folder / "parts") == results(cli.folder / "out")
    assert cli.status("config.json", "-o", "parts") == "skipped"


def test_parts_learn_the_same_fit_by_themselves_also_in_a_stretch(eventful):
    stretch = ["--set", "input.start_s=0.31", "--set", "input.end_s=2.9"]
    eventful("run", "config.json", *stretch)
    eventful("merge", *run_parts(eventful, 2, *stretch), "-o", "merged")
    assert results(eventful.folder / "merged") == results(eventful.folder / "out")


def test_there_may_be_more_parts_than_samples(cli):
    cli.prepare(RAMP[:3], [{"op": "downsample", "step": 2, "phase": 1}, {"op": "save"}])
    cli("merge", *run_parts(cli, 5), "-o", "merged")
    assert np.array_equal(np.fromfile(cli.folder / "merged/traces.bin", "float32"), RAMP[1])


def test_merge_refuses_parts_that_do_not_make_one_whole(cli):
    cli.prepare(RAMP, [{"op": "whiten"}, {"op": "save"}])
    a, b, c = run_parts(cli, 3)

    def refusal(*parts):
        return cli.refusal("merge", *parts, "-o", "merged", code=1)

    def other(*options):
        cli("run", "config.json", "-o", "other", "--force", *options)
        return "other/part-1"

    assert "these are missing: 1" in refusal(a, c)
    assert "part 1 is given twice" in refusal(a, b, c, b)
    assert "is one of 2 parts" in refusal(a, other("--part", "1/2"), c)
    assert "/chain/0/centred differs" in refusal(a, other("--part", "1/3", "--set", "whiten.centred=false"), c)
    cli("run", "config.json", "--fit-only", "-o", "early", "--set", "input.end_s=0.1")
    assert "another fit" in refusal(a, other("--part", "1/3", "--fit", "early"), c)
    assert "no finished part" in refusal(a, "early", c)
    assert "this run reads the file" in cli.refusal("merge", a, b, c, "-o", b, "--force", code=1)
    os.truncate(cli.folder / b / "traces.bin", 8)
    assert "cut short" in refusal(a, b, c)


def test_a_given_fit_is_used_and_is_part_of_what_a_result_is(simulated):
    cli = simulated
    cli("run", "probe", "rec.bin", "-o", "first")
    cli("simulate", "second", "--channels", 32, "--seconds", 1, "--seed", 5)
    command = ["run", "probe", "second/rec.bin", "-o", "borrowed"]
    cli(*command, "--fit", "first")
    first, borrowed = (json.loads((cli.folder / name / "run.json").read_text()) for name in ("first", "borrowed"))
    assert borrowed["noise_uv"] == first["noise_uv"]
    assert borrowed["fit"] == first["fit"] | {"borrowed_from": str(cli.folder / "first")}
    assert cli.status(*command[1:], "--fit", "first") == "skipped"
    assert "/fit differs" in cli.refusal(*command, code=1)
    assert "/threshold differs" in cli.refusal(*command, "--fit", "first", "--set", "detect.threshold=5", code=1)
    assert "/input/gain_uv" in cli.refusal(*command, "--fit", "first", "--set", "input.gain_uv=3", code=1)
    assert "holds no finished fit" in cli.refusal(*command, "--fit", "second", code=1)
    os.truncate(cli.folder / "first/fit/fit.cbor", 1000)
    assert "is damaged" in cli.refusal(*command, "--fit", "first", code=1)


def test_a_pipe_with_its_files_fit_finds_the_files_spikes(eventful):
    eventful("run", "config.json", "--set", "chain.2.chain.1.layout=time_major")
    with open(eventful.folder / "rec.bin") as frames:
        options = ["--set", "chain.2.chain.1.layout=time_major", "--fit", "out", "-o", "piped"]
        eventful("run", "config.json", "-", *options, stdin=frames)
    from_file, piped = (arrays(eventful.folder / name) for name in ("out", "piped"))
    # Which spikes go into a template's mean depends on the recording's length, which a pipe does not tell.
    assert {name.name for name in from_file if from_file[name] != piped[name]} <= {"templates.npy"}


@pytest.mark.parametrize("text", ["3/3", "1", "-1/2", "0/0", "1/2/3", "a/b", "1/99999999999"])
def test_a_wrong_slice_is_refused(cli, text):
    for option in ("--part", "--shard"):
        assert "I from 0 to N - 1" in cli.refusal("run", "probe", "rec.bin", f"{option}={text}", code=2)


def test_times_are_exact_beyond_two_to_the_32_samples(cli):
    """In the last part. DSPK_WHOLE_SPARSE=1 also streams all of the file."""
    samples, tail = 2**32 + 100_000, 200_000
    end = np.random.default_rng(1).normal(0, 10, (tail, 1)).astype("int16")
    troughs = np.array([90_000, 100_000, 100_100, 199_000])
    end[troughs, 0] = -1000
    chain = [{"op": "detect", "method": "threshold", "threshold": 20}, {"op": "waveforms"}]
    cli.prepare(end, chain)
    cli("run", "config.json", "--fit-only", "-o", "learned")
    with open(cli.folder / "rec.bin", "wb") as file:
        file.seek(2 * (samples - tail))
        end.tofile(file)
    ways = {"out/part-9999": ["--part", "9999/10000"]} | ({"out": []} if "DSPK_WHOLE_SPARSE" in os.environ else {})
    for folder, options in ways.items():
        cli("run", "config.json", "--fit", "learned", *options)
        assert np.array_equal(np.load(cli.folder / folder / "spike_times.npy"), samples - tail + troughs)
        assert np.array_equal(np.load(cli.folder / folder / "waveforms.npy")[-1], end[199_000 - 15 : 199_000 + 45])


def test_a_fit_of_format_version_1_still_opens(cli):
    """It was learned from this simulation. Never make the file anew."""
    cli("simulate", ".", "--channels", 8, "--seconds", 4)
    stored = ROOT / "tests/data/format-1"
    cli("run", "config.json", "--fit", stored)
    out = cli.folder / "rec.dspk"
    assert (out / "fit/fit.cbor").read_bytes() == (stored / "fit/fit.cbor").read_bytes()
    units = np.load(out / "spike_templates.npy")
    assert np.sum(units >= 0) == pytest.approx(len(np.load(cli.folder / "true_times.npy")), rel=0.03)
