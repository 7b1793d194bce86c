"""Runs that are killed, stopped or starved, and then given the same command again."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import faulty, results

RUN = ["run", "config.json", "--checkpoint-s", 0, "--chunk-s", 0.1]
SAVE = {"op": "save"}
RAMP = np.arange(800_000, dtype="int32").reshape(-1, 4)


def test_random_kills_end_in_the_same_bytes(eventful):
    """DSPK_KILLS=100 is the full test."""
    cli, out = eventful, eventful.folder / "out"
    cli(*RUN)
    slowly = [*RUN[:-1], 0.005, "-q"]
    start = time.monotonic()
    cli(*slowly, "--force")
    duration = time.monotonic() - start
    expected = results(out)
    chance = random.Random(1)
    resumed = kills = 0
    for _ in range(int(os.environ.get("DSPK_KILLS", 4))):
        shutil.rmtree(out)
        wanted = kills + chance.randint(1, 3)
        while kills < wanted:
            if (out / "run.json").exists():
                shutil.rmtree(out)
            with subprocess.Popen(cli.command(*slowly), cwd=cli.folder, stdout=subprocess.DEVNULL) as process:
                time.sleep(chance.uniform(0, duration))
                process.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
            kills += process.returncode != 0
            assert not (out / "run.json").exists() or results(out, finished_only=True) == expected
        line = json.loads(cli("run", "config.json", "--chunk-s", chance.uniform(0.02, 0.5)).stdout)
        resumed += "resumed_from_s" in line
        assert results(out) == expected
    print(f"{kills} kills; {resumed} of the last runs resumed")


def test_a_kill_between_any_two_steps_leaves_the_old_result_or_the_new_or_none(cli):
    out = cli.folder / "out"
    cli.prepare(RAMP[:9000], [SAVE | {"name": "old"}, SAVE])
    cli("run", "config.json")
    old = results(out)
    shutil.copytree(out, cli.folder / "old")
    shutil.copy(cli.folder / "config.json", cli.folder / "old.json")
    config = json.loads((cli.folder / "config.json").read_text())
    (cli.folder / "config.json").write_text(json.dumps(config | {"chain": [SAVE | {"dtype": "int16"}]}))
    cli(*RUN, "--force")
    new = results(out)
    for step in range(1, 200):
        shutil.rmtree(out)
        shutil.copytree(cli.folder / "old", out)
        command = cli.command("run", "config.json", "--force")
        if subprocess.run(command, cwd=cli.folder, env=faulty(out, kill=step), check=False).returncode == 0:
            break
        found = results(out, finished_only=True) if (out / "run.json").exists() else None
        assert found in (old, new, None)
        # The other job must not take for its own a result that is being replaced.
        if found == old and "skipped" in cli("run", "old.json", code=None).stdout:
            assert results(out, finished_only=True) == old
        cli("run", "config.json", *(["--force"] if found == old else []))
        assert results(out) == new
    assert 10 < step < 199


def test_data_is_on_the_disk_before_a_record_says_so(eventful):
    out, log = eventful.folder / "out", eventful.folder / "log"
    eventful(*RUN, env=faulty(out, log=log))
    synced, checkpoints = {}, 0
    for event in map(json.loads, log.read_text().splitlines()):
        if "synced" in event:
            synced[event["synced"]] = event["bytes"]
            continue
        assert synced.pop(event["renamed"]) > 0
        record = event["content"]
        checkpoints += record.get("state") is not None
        for file in record["files"] + record.get("unfinished", []):
            assert synced.get(f"{out / file['name']}.partial", 0) >= file.get("bytes", 0)
    assert checkpoints > 1
    assert record == json.loads((out / "run.json").read_text())
    assert event.get("synced") == str(out)


def test_sigterm_keeps_all_that_was_done(cli):
    cli.prepare(RAMP, [SAVE])
    stopping = faulty(cli.folder / "rec.bin", signal=RAMP.nbytes // 2)
    done = cli("run", "config.json", "--chunk-s", 0.1, "--checkpoint-s", 1000, env=stopping, code=143)
    assert "the same command goes on" in done.stderr
    line = json.loads(cli("run", "config.json").stdout)
    assert line["resumed_from_s"] == pytest.approx(len(RAMP) / 2 / 30000, abs=0.5)
    assert np.array_equal(np.fromfile(cli.folder / "out/traces.bin", "float32"), RAMP.ravel())


def test_a_full_disk_loses_nothing(eventful):
    cli, out = eventful, eventful.folder / "out"
    cli(*RUN)
    expected = results(out)
    size = sum(path.stat().st_size for path in out.rglob("*"))
    done = cli(*RUN, "--force", env=faulty(out, full=size * 3 // 4), code=1)
    assert "No space left on device" in json.loads(done.stdout)["error"]
    assert results(out, finished_only=True) == expected
    cli(*RUN, "--force", env=faulty(out, full=0), code=1)
    assert json.loads(cli(*RUN, "--force").stdout)["resumed_from_s"] > 0
    assert results(out) == expected


def test_a_result_that_cannot_fit_is_refused_before_the_work(cli):
    cli.prepare(RAMP.astype("int8"), [{"op": "resample", "up": 100, "down": 1}, SAVE])
    os.truncate(cli.folder / "rec.bin", shutil.disk_usage(cli.folder).free // 400 * 4 * 2)
    assert "but the disk has" in cli("run", "config.json", code=1).stderr
    assert not (cli.folder / "out").exists()


def stopped_halfway(cli):
    cli.prepare(RAMP, [SAVE])
    done = cli(*RUN, env=faulty(cli.folder / "rec.bin", read=RAMP.nbytes * 3 // 4), code=1)
    assert "rec.bin: cannot read: Input/output error" in done.stderr
    assert not (cli.folder / "out/run.json").exists()


def test_a_run_goes_on_once_its_file_can_be_read_again(cli):
    stopped_halfway(cli)
    assert json.loads(cli(*RUN).stdout)["resumed_from_s"] > 0
    assert np.array_equal(np.fromfile(cli.folder / "out/traces.bin", "float32"), RAMP.ravel())


@pytest.mark.parametrize("change", ["input", "setting", "cut", "removed"])
def test_unfinished_work_is_not_built_on_after_a_change(cli, change):
    stopped_halfway(cli)
    partial = cli.folder / "out/traces.bin.partial"
    if change == "input":
        (2 * RAMP).tofile(cli.folder / "rec.bin")
    if change == "cut":
        os.truncate(partial, 100)
    if change == "removed":
        partial.unlink()
    done = cli(*RUN, *(["--set", "input.gain_uv=2"] if change == "setting" else []))
    assert "resumed_from_s" not in done.stdout
    factor = 2 if change in ("input", "setting") else 1
    assert ("is given up" in done.stderr) == (factor == 2)
    assert np.array_equal(np.fromfile(cli.folder / "out/traces.bin", "float32"), factor * RAMP.ravel())


@pytest.mark.parametrize(("fault", "message"), [("shrink", "the file shrank"), ("touch", "changed while it was read")])
def test_a_file_that_changes_in_mid_run_fails_it_and_the_earlier_result_stays(cli, fault, message):
    cli.prepare(RAMP, [SAVE])
    cli(*RUN)
    expected = results(cli.folder / "out")
    assert message in cli(*RUN, "--force", env=faulty(cli.folder / "rec.bin", **{fault: 2_000_000}), code=1).stderr
    assert results(cli.folder / "out", finished_only=True) == expected


@pytest.mark.parametrize("buffer", [1, 9, 30, 70])
def test_a_failed_device_allocation_fails_only_its_recording(simulated, buffer):
    cli = simulated
    for suffix in ("bin", "json"):
        shutil.copy(cli.folder / f"rec.{suffix}", cli.folder / f"twin.{suffix}")
    command = ["run", "probe", "rec.bin", "twin.bin", "-o", "out/{name}"]
    first, second = map(json.loads, cli(*command, env=faulty("", buffer=buffer), code=1).stdout.splitlines())
    assert "the device is out of memory" in first["error"]
    assert second["status"] == "complete"
    again = [json.loads(line) for line in cli(*command).stdout.splitlines()]
    assert [(line["status"], line["spikes"]) for line in again] == [
        (s, second["spikes"]) for s in ("complete", "skipped")
    ]


def test_runs_that_race_for_one_folder_leave_it_right(eventful):
    cli, out = eventful, eventful.folder / "out"
    cli(*RUN)
    expected = results(out)
    shutil.rmtree(out)
    rivals = [subprocess.Popen(cli.command(*RUN), cwd=cli.folder, stdout=subprocess.PIPE) for _ in range(4)]
    lines = [json.loads(rival.communicate()[0]) for rival in rivals]
    assert all(line["status"] != "failed" or "another dspk-cli is writing" in line["error"] for line in lines)
    assert results(out) == expected
