"""The scripts in scripts/slurm/, on a real Slurm. Only scripts/slurm/test runs this file."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time

import pytest
from conftest import PROGRAM, ROOT, examples, results

SCRIPTS = ROOT / "scripts/slurm"
# Tiny chunks make a short recording last long enough to be interrupted.
SLOWLY = ["--chunk-s", "0.001", "--checkpoint-s", "0.1"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def slurm(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, **options).split()


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    home, node = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    (home / "key").write_bytes(os.urandom(128))
    (home / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={node}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        AuthInfo=socket={home}/munge,cred_expire=5
        StateSaveLocation={home}/state
        SlurmdSpoolDir={home}/spool
        SlurmctldPidFile={home}/slurmctld.pid
        SlurmdPidFile={home}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        SlurmdParameters=config_overrides
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        NodeName={node} NodeAddr=127.0.0.1 CPUs=2
        PartitionName=usual Nodes={node} Default=YES PriorityTier=1
        PartitionName=urgent Nodes={node} PriorityTier=2 PreemptMode=OFF
    """)
    files = {"key-file": "key", "socket": "munge", "pid-file": "munged.pid", "seed-file": "seed"}
    munged = ["munged", "--foreground", "--force", *(f"--{option}={home / name}" for option, name in files.items())]
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as daemons:
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        patch.setenv("DSPK_CLI", PROGRAM)
        for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemons.callback(daemons.enter_context(subprocess.Popen(command)).terminate)
            until((home / "munge").exists)
        until(lambda: "idle" in slurm("sinfo", "-h", "-o", "%T"))
        yield
        slurm("scancel", "--user", "root")
        until(is_idle)


def is_idle():
    return not slurm("squeue", "-h")


def has_checkpoint(folder):
    with contextlib.suppress(FileNotFoundError):
        return json.loads((folder / "run.json.partial").read_text())["state"] is not None
    return False


def was_resumed(record):
    return "resumed" in json.loads(record.read_text())


def test_an_array_with_a_killed_task_gives_the_results_of_a_plain_run(cli):
    data = "it's $(data) *"
    for seed in range(5):
        cli("simulate", f"{data}/{seed}", "--channels", 16, "--seconds", 10, "--seed", seed)
    lines = [json.loads(line) for line in cli("run", "probe", data, "-o", "plain/{name}").stdout.splitlines()]
    names = [os.path.basename(line["output"]) for line in lines]
    [job] = slurm(SCRIPTS / "submit-folder", 3, "--", "probe", data, "-o", "out/{name}", *SLOWLY, cwd=cli.folder)

    until(lambda: has_checkpoint(cli.folder / "out" / names[1]))
    [number] = slurm("squeue", "-h", "-j", f"{job}_1", "-o", "%A")
    for pid in slurm("scontrol", "listpids", number)[5::5]:
        with open(f"/proc/{pid}/comm") as name:
            if name.read() == "dspk-cli\n":
                os.kill(int(pid), signal.SIGKILL)
    slurm("scontrol", "requeue", f"{job}_1")
    until(is_idle)

    assert was_resumed(cli.folder / "out" / names[1] / "run.json")
    for name in names:
        assert results(cli.folder / "out" / name) == results(cli.folder / "plain" / name)


@pytest.mark.parametrize("cause", ["pre-emption", "time limit"])
def test_parts_that_are_interrupted_merge_into_the_result_of_a_plain_run(cli, cause):
    cli("simulate", ".", "--channels", 16, "--seconds", 40)
    cli("run", "probe", "rec.bin", "-o", "plain")
    command = [SCRIPTS / "submit-parts", "out", 3, "--time", 30, "--", "probe", "rec.bin", *SLOWLY]
    _, array, _ = slurm(*command, cwd=cli.folder)

    until(lambda: has_checkpoint(cli.folder / "out/part-0"))
    if cause == "pre-emption":
        slurm("sbatch", "--partition", "urgent", "--cpus-per-task", 2, "--wrap", "true", cwd=cli.folder)
    else:
        slurm("scancel", "--batch", "--signal", "USR1", f"{array}_0")
    until(is_idle)

    assert was_resumed(cli.folder / "out/part-0/part.json")
    merged = {name: value for name, value in results(cli.folder / "out").items() if not str(name).startswith("part-")}
    assert merged == results(cli.folder / "plain")


def test_a_failed_fit_cancels_the_jobs_that_wait_for_it(cli):
    slurm(SCRIPTS / "submit-parts", "out", 2, "--", "probe", "missing.bin", cwd=cli.folder)
    until(is_idle)
    [log] = cli.folder.iterdir()
    assert "missing.bin: cannot open" in log.read_text()


def test_the_commands_in_the_docs(cli):
    for folder in (".", "data/a", "data/b"):
        cli("simulate", folder, "--channels", 8, "--seconds", 1)
    [script] = [text for text in examples("clusters.md", "sh") if text.startswith("submit-")]
    slurm("bash", "-euc", script, cwd=cli.folder, env=os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"})
    until(is_idle)
    assert len([*cli.folder.rglob("run.json")]) == 3
