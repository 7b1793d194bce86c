"""Frames on standard input."""

import json
import os
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import arrays, random_counts, snapshot

HEAD = 65536  # Samples that are read before the run begins.
BAND_PASS = {"op": "filter", "highpass_hz": 300, "lowpass_hz": 6000}
PIPED = ["run", "config.json", "-", "-o", "piped"]
MANY_READERS = ["--threads", 6, "--chunk-s", 100]  # Several threads then share one chunk.


def piped(cli, *options, code=0):
    with subprocess.Popen(["cat", cli.folder / "rec.bin"], stdout=subprocess.PIPE) as cat:
        return cli(*PIPED, *options, code=code, stdin=cat.stdout)


def save(name):
    return {"op": "save", "name": name}


@pytest.mark.parametrize("samples", [1, 300, HEAD, HEAD + 1, 20 * 4096, 20 * 4096 + 1, 20 * 4096 + 801, 100_003])
@pytest.mark.parametrize("chunk", [1000, 4096, 300_000])
def test_a_pipe_gives_the_same_bytes_as_its_file(cli, samples, chunk):
    branches = [
        [BAND_PASS, {"op": "phase_shift"}, {"op": "reference", "method": "mean"}],
        [BAND_PASS | {"zero_phase": False}],
        [{"op": "fir", "taps": [1, -2], "edge": "odd"}],
        [{"op": "resample", "up": 3, "down": 2, "edge": "reflect"}],
        [{"op": "resample", "down": 7, "edge": "odd"}, {"op": "downsample", "step": 3}],
    ]
    chain = [{"op": "branch", "chain": [*steps, save(f"s{i}")]} for i, steps in enumerate(branches)]
    counts = random_counts(samples, 5)
    counts[:, 4] = np.arange(samples) // 1111 % 4
    cli.prepare(counts, [*chain, {"op": "edges"}], sync_channels=[4], sample_shifts=[0, 0.2, -0.4, 0.9, 0])
    cli("run", "config.json")
    piped(cli, "--chunk-s", chunk / 30000)
    assert len(arrays(cli.folder / "out")) == 6
    assert arrays(cli.folder / "piped") == arrays(cli.folder / "out")
    assert json.loads((cli.folder / "piped/run.json").read_text())["input"]["samples"] == samples


@pytest.mark.parametrize("keys", [{"start_s": 2.5}, {"start_s": 0.1, "end_s": 3.5}, {"end_s": 9}, {"header_bytes": 18}])
def test_a_pipe_can_be_read_in_part(cli, keys):
    cli.prepare(random_counts(170_000, 3), [{"op": "downsample", "step": 9, "phase": 8}, save("traces")], **keys)
    expected = cli("run", "config.json").stderr
    assert ("end_s is 9" in piped(cli, "--chunk-s", 0.1).stderr) == ("end_s is 9" in expected)
    assert arrays(cli.folder / "piped") == arrays(cli.folder / "out")


@pytest.fixture
def described(cli):
    """A simulated rec.bin, and a config.json that describes it and runs the preset probe."""
    cli("simulate", ".", "--channels", 32, "--seconds", 8)
    lines = cli("presets", "probe").stdout.splitlines()
    config = json.loads("".join(line.split("//")[0] for line in lines))
    config["input"] = json.loads((cli.folder / "rec.json").read_text())
    (cli.folder / "config.json").write_text(json.dumps(config))
    return cli


def test_a_short_pipe_learns_as_its_file_does(described):
    described("run", "config.json", "rec.bin", "-o", "out")
    piped(described)
    assert arrays(described.folder / "piped") == arrays(described.folder / "out")


def test_a_long_pipe_learns_from_its_start_and_finds_spikes_to_its_end(described):
    cli, options = described, ["--set", "fit.seconds=0.8"]
    cli("run", "config.json", "rec.bin", "-o", "out", *options)
    piped(cli, *options)
    times, expected = (np.load(cli.folder / f"{name}/spike_times.npy") for name in ("piped", "out"))
    late = expected[expected > 7 * 30000]
    assert len(late) > 50
    assert np.mean(np.abs(late[:, None] - times).min(axis=1) <= 2) > 0.95
    assert len(times) == pytest.approx(len(expected), rel=0.05)
    first = arrays(cli.folder / "piped")
    piped(cli, *options, "--force", "--chunk-s", 0.05)
    assert arrays(cli.folder / "piped") == first


@pytest.mark.parametrize(
    ("size", "options", "code", "words"),
    [
        (0, [], 1, "ended before its first sample"),
        (601, [], 1, "not a whole number of 6-byte frames"),
        (600_001, [], 1, "not a whole number of 6-byte frames"),
        (600_001, MANY_READERS, 1, "not a whole number of 6-byte frames"),
        (600, ["--set", "input.start_s=1"], 1, "is not before the recording's end"),
        (600, ["--set", "input.layout=channel_major"], 2, "must be time_major"),
        (600, ["--set", "save.layout=channel_major"], 1, "needs the recording's length"),
    ],
)
def test_a_bad_pipe_is_refused_and_leaves_nothing(cli, size, options, code, words):
    cli.prepare(random_counts(1, 3), [save("traces")])
    assert words in cli.refusal(*PIPED, *options, code=code, input="x" * size, timeout=120)


def test_a_pipe_needs_a_folder_and_is_never_skipped(cli):
    cli.prepare(random_counts(100, 3), [save("traces")])
    assert "give a folder with -o" in cli.refusal("run", "config.json", "-", "-o", "{name}", code=2, input="")
    piped(cli)
    assert "holds a result already" in piped(cli, code=1).stderr


def test_a_stalled_pipe_can_be_stopped(cli):
    cli.prepare(random_counts(1, 3), [save("traces")])
    with subprocess.Popen(cli.command(*PIPED, *MANY_READERS), cwd=cli.folder, stdin=subprocess.PIPE) as process:
        process.stdin.write(bytes(6 * 2 * HEAD))
        process.stdin.flush()
        while process.poll() is None and not (cli.folder / "piped/traces.bin.partial").exists():
            time.sleep(0.01)
        process.terminate()
        try:
            assert process.wait(timeout=60) == 128 + signal.SIGTERM
        finally:
            process.kill()
    assert not (cli.folder / "piped").exists()


def test_traces_flow_from_standard_input_to_standard_output_and_leave_nothing_behind(cli):
    x = random_counts(100_000, 5)
    step = {"op": "filter", "highpass_hz": 300}
    expected = cli.through(x, step)
    config = json.loads((cli.folder / "config.json").read_text())
    config = {"input": config["input"], "chain": [step, {"op": "save", "name": "-"}]}
    (cli.folder / "config.json").write_text(json.dumps(config))
    before = snapshot(cli.folder)
    for recording in ("-", "rec.bin"):
        command = cli.command("run", "config.json", recording, "--chunk-s", 0.01)
        env = os.environ | {"TMPDIR": str(cli.folder)}
        done = subprocess.run(command, cwd=cli.folder, input=x.tobytes(), env=env, capture_output=True, check=True)
        assert done.stdout == expected.tobytes()
    assert snapshot(cli.folder) == before


def test_piped_traces_are_never_skipped_split_or_shared(cli):
    x = random_counts(1000, 5)
    cli.prepare(x, [{"op": "save", "name": "-", "dtype": "int16"}])
    for _ in range(2):
        assert subprocess.check_output(cli.command("run", "config.json"), cwd=cli.folder) == x.tobytes()
    assert json.loads((cli.folder / "out/run.json").read_text())["standard_output"]["channels"] == 5
    assert "cannot split" in cli.refusal("run", "config.json", "--part", "0/2", code=2)
    assert "share standard output" in cli.refusal("run", "config.json", "rec.bin", "b.bin", "-o", "{name}", code=2)
    assert "time_major" in cli.refusal("run", "config.json", "--set", "save.layout=channel_major", code=2)


@pytest.mark.parametrize("handling", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_the_run_quietly(cli, handling):
    cli.prepare(random_counts(1_000_000, 4) // 4, [{"op": "save", "name": "-"}])
    with subprocess.Popen(
        cli.command("run", "config.json", "-q", "--chunk-s", 0.5),
        cwd=cli.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handling),
    ) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141
    assert not (cli.folder / "out").exists()
