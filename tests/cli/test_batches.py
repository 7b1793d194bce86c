"""Many recordings in one run, and manners on a shared machine."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import arrays

RAMP = np.arange(4000, dtype="int16").reshape(-1, 4)
NAMES = ["a.bin", "b c.bin", "d/é.bin", "#e.bin", "f.bin"]


@pytest.fixture
def many(cli):
    cli.prepare(RAMP, [{"op": "save"}])
    (cli.folder / "rec.bin").unlink()
    (cli.folder / "d").mkdir()
    for name in NAMES:
        RAMP.tofile(cli.folder / name)
    return cli


def done(cli, *arguments, **options):
    lines = cli("run", "config.json", "-o", "out/{name}", *arguments, **options).stdout.splitlines()
    return [str(Path(json.loads(line)["recording"]).relative_to(cli.folder)) for line in lines]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "\ufeff" + "\r\n".join(NAMES) + "\r\n\r\n",
        "# Monday\n\n" + "".join(f"  {name}\t\n" for name in NAMES),
        "".join(f'"{name}"\r' for name in NAMES),
        "".join(f"{name}\0" for name in NAMES),
    ],
)
def test_a_list_is_read_as_it_was_saved_or_piped(many, text):
    (many.folder / "list.txt").write_text(text, newline="")
    assert done(many, "--from-list", "list.txt") == NAMES
    assert done(many, "--from-list", "-", input=text) == NAMES


def test_a_list_with_nuls_keeps_line_breaks_and_spaces_in_names(many):
    RAMP.tofile(many.folder / " x\ny.bin")
    assert done(many, "a.bin", "--from-list", "-", input=" x\ny.bin\0") == ["a.bin", " x\ny.bin"]


def test_a_list_that_names_nothing_is_refused(many):
    (many.folder / "wide.txt").write_text("a.bin\n", encoding="utf-16")
    assert "UTF-16" in many.refusal("run", "config.json", "--from-list", "wide.txt", code=2)
    assert "lists no recording" in many.refusal("run", "config.json", "--from-list", "-", input="\n", code=2)
    assert "only recording" in many.refusal("run", "config.json", "-", "--from-list", "-", input="a.bin", code=2)


def test_shards_share_out_a_folder_and_pass_over_each_others_results(many):
    shards = [done(many, ".", "--shard", f"{i}/3") for i in range(3)]
    assert shards == [sorted(NAMES)[i::3] for i in range(3)]
    assert done(many, ".", "--shard", "5/6") == []
    many("run", "config.json", "a.bin", "--part", "0/2", "-o", "parts")
    assert done(many, ".") == sorted(NAMES)


def test_one_recording_by_two_names_is_refused_before_any_work(many):
    (many.folder / "link.bin").symlink_to("f.bin")
    for names in (["a.bin", "f.bin", "link.bin"], ["a.bin", "d", "d/é.bin"]):
        assert "would share" in many.refusal("run", "config.json", *names, "-o", "out/{name}", code=2)


def test_memory_is_level_over_many_recordings(simulated):
    cli = simulated
    cli("simulate", "short", "--channels", 8, "--seconds", 0.1)

    def peak_kb(count):
        for i in range(count):
            os.makedirs(cli.folder / f"{count}/{i}")
            for name in ("rec.bin", "rec.json"):
                os.link(cli.folder / "short" / name, cli.folder / f"{count}/{i}" / name)
        command = ["time", "-f", "%M", *cli.command("run", "probe", count, "-o", "out/{name}", "-q")]
        # The sanitizer holds on to freed memory.
        env = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=1"}
        measured = subprocess.run(command, cwd=cli.folder, env=env, capture_output=True, text=True, check=True)
        assert measured.stdout.count('"complete"') == count
        return int(measured.stderr.split()[-1])

    peak_kb(1)  # Compiles.
    assert peak_kb(60) < peak_kb(10) + 15_000


def cpu_units(cli, **options):
    rows = [line.split("  ") for line in cli("devices", **options).stdout.splitlines()]
    return next(int([cell for cell in row if cell][3]) for row in rows if "cpu" in map(str.strip, row))


def test_threads_follow_the_affinity_mask_and_slurms_allotment(cli):
    assert cpu_units(cli, env=os.environ | {"SLURM_CPUS_ON_NODE": "1"}) == 1
    one = {min(os.sched_getaffinity(0))}
    assert cpu_units(cli, preexec_fn=lambda: os.sched_setaffinity(0, one)) == 1


def test_a_missing_gpu_is_no_reason_to_take_the_cpu(many):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    assert "no OpenCL gpu" in many.refusal("run", "config.json", "a.bin", "--device", "gpu", code=3, env=env)


def test_many_jobs_compile_at_once_without_a_home_to_write_in(many):
    (many.folder / "tmp").mkdir()
    # Under a file, nothing can be made even by root.
    env = os.environ | {"HOME": str(many.folder / "a.bin"), "TMPDIR": str(many.folder / "tmp")}
    env.pop("XDG_CACHE_HOME", None)
    commands = [many.command("run", "config.json", "a.bin", "-o", f"out{i}") for i in range(6)]
    jobs = [subprocess.Popen(command, cwd=many.folder, env=env) for command in commands]
    assert [job.wait() for job in jobs] == [0] * 6
    for i in range(6):
        assert arrays(many.folder / f"out{i}") == {Path("traces.bin"): RAMP.astype("float32").tobytes()}
    assert "compiling" not in many("run", "config.json", "a.bin", env=env).stderr
