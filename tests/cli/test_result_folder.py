"""What may be written, skipped and replaced."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import arrays, snapshot

SAVE = {"op": "save"}
RAMP = np.arange(40000, dtype="int16").reshape(-1, 4)


def test_same_job_is_skipped_and_another_is_refused(simulated):
    cli, out = simulated, simulated.folder / "rec.dspk"
    assert cli.status("config.json") == "complete"
    first = snapshot(out)
    assert cli.status("config.json", "--chunk-s", 0.1) == "skipped"
    message = cli.refusal("run", "config.json", "--set", "detect.threshold=6", code=1)
    assert "/chain/6/threshold differs" in message
    os.utime(cli.folder / "rec.bin", (0, 0))
    assert "--force" in cli.refusal("run", "config.json", code=1)
    assert snapshot(out) == first


def test_a_result_that_lost_a_file_is_made_again(simulated):
    out = simulated.folder / "rec.dspk"
    simulated("run", "config.json")
    first = arrays(out)
    (out / "waveforms.npy").unlink()
    assert simulated.status("config.json") == "complete"
    assert arrays(out) == first


def test_force_removes_only_our_own_files(cli):
    cli.prepare(RAMP, [{"op": "whiten"}, SAVE])
    cli("run", "config.json")
    (cli.folder / "out/notes.txt").write_text("mine")
    cli.prepare(RAMP, [SAVE | {"name": "other"}])
    cli("run", "config.json", "--force")
    assert sorted(os.listdir(cli.folder / "out")) == ["notes.txt", "other.bin", "other.json", "report.html", "run.json"]


@pytest.mark.parametrize("name", ["traces.bin", "traces.json", "traces.bin.partial", "run.json"])
def test_others_files_are_never_replaced(cli, name):
    cli.prepare(RAMP, [SAVE])
    (cli.folder / "out").mkdir()
    (cli.folder / "out" / name).write_text("{}")
    assert "did not write this file" in cli.refusal("run", "config.json", "--force", code=1)


def test_a_run_json_cannot_send_us_outside_its_folder(cli):
    cli.prepare(RAMP, [SAVE])
    cli("run", "config.json")
    path = cli.folder / "out/run.json"
    path.write_text(path.read_text().replace('"traces.bin"', '"../rec.bin"'))
    assert "did not write this file" in cli.refusal("run", "config.json", "--force", code=1)


def test_inputs_are_never_replaced(cli):
    cli.prepare(RAMP, [SAVE])
    cli("run", "config.json")
    again = ["--set", "input.dtype=float32", "--set", "save.name=second", "--force"]
    assert "this run reads the file" in cli.refusal("run", "config.json", "out/traces.bin", *again, code=1)


def test_a_failed_run_keeps_the_earlier_result(cli):
    x = RAMP.astype("float32")
    cli.prepare(x, [SAVE])
    cli("run", "config.json")
    x[9000, 2] = np.nan
    cli.prepare(x, [SAVE])
    assert "sample 9000 of channel 2" in cli.refusal("run", "config.json", "--force", "--chunk-s", 0.01, code=1)


def test_a_failed_write_is_reported(cli):
    cli.prepare(np.tile(RAMP, (100, 1)), [SAVE])

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20, 8 << 20))

    assert "cannot write: File too large" in cli.refusal("run", "config.json", code=1, preexec_fn=limit_file_size)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_never_looks_complete(cli, stop):
    cli.prepare(RAMP, [{"op": "downsample", "step": 60000}, SAVE])
    os.truncate(cli.folder / "rec.bin", 1 << 38)
    out = cli.folder / "out"
    with subprocess.Popen(
        cli.command("run", "config.json"),
        cwd=cli.folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not (out / "traces.bin.partial").exists() or (out / "traces.bin.partial").stat().st_size == 0:
                assert process.poll() is None
                time.sleep(0.01)
            assert "another dspk-cli is writing" in cli("run", "config.json", code=1).stderr
            process.send_signal(stop)
            assert process.wait(60) == (-stop if stop == signal.SIGKILL else 128 + stop)
        finally:
            process.kill()
    assert all(path.suffix == ".partial" for path in out.rglob("*") if path.is_file())
    os.truncate(cli.folder / "rec.bin", RAMP.nbytes)
    assert cli.status("config.json") == "complete"
    assert sorted(os.listdir(out)) == ["report.html", "run.json", "traces.bin", "traces.json"]


def test_files_of_one_name_get_their_own_folders_and_one_failure_stops_nothing(cli):
    cli.prepare(RAMP, [SAVE])
    for name in ("a", "b"):
        (cli.folder / name).mkdir()
        RAMP.tofile(cli.folder / name / "continuous.dat")
    done = cli("run", "config.json", "a/continuous.dat", "missing.dat", "b/continuous.dat", "-o", "{name}.dspk", code=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["status"] for line in lines] == ["complete", "failed", "complete"]
    assert len(list(cli.folder.glob("*.dspk/run.json"))) == 2


@pytest.mark.parametrize("name", ["fit", "pending"])
def test_a_file_with_the_name_of_one_of_our_folders_stays(cli, name):
    cli.prepare(RAMP, [{"op": "whiten"}, SAVE])
    (cli.folder / "out").mkdir()
    (cli.folder / "out" / name).write_text("mine")
    assert "is in the way" in cli.refusal("run", "config.json", code=1)


def test_a_fit_does_not_replace_what_is_left_of_a_result(cli):
    cli.prepare(RAMP, [{"op": "whiten"}, SAVE])
    cli("run", "config.json")
    assert cli.status("config.json", "--fit-only") == "skipped"
    (cli.folder / "out/traces.json").unlink()
    assert "has lost a file" in cli.refusal("run", "config.json", "--fit-only", code=1)


def test_a_copy_is_the_same_input_and_a_twin_of_equal_size_and_time_is_not(cli):
    cli.prepare(RAMP, [SAVE])
    cli("run", "config.json")
    shutil.copy2(cli.folder / "rec.bin", cli.folder / "copy.bin")
    assert cli.status("config.json", "copy.bin") == "skipped"
    (RAMP + 1).tofile(cli.folder / "copy.bin")
    shutil.copystat(cli.folder / "rec.bin", cli.folder / "copy.bin")
    assert "/input/digest differs" in cli.refusal("run", "config.json", "copy.bin", code=1)
