"""Many short recordings in one run."""

import json
import shutil
import subprocess
from collections.abc import Iterator

from timing import Bench, measure, print_table


def batches(bench: Bench) -> None:
    """The preset probe on folders of 50 and 500 recordings of 0.1 s."""

    def rows() -> Iterator[list[object]]:
        for channels in (4, 32, 384):
            one, many = bench.data / f"short-{channels}", bench.data / "variant"
            if not one.exists():
                subprocess.run(
                    [bench.program, "simulate", one, "-q", f"--channels={channels}", "--seconds=0.1"], check=True
                )
            bench.once("probe", one)
            for count in (50, 500):
                for folder in (many, bench.result):
                    shutil.rmtree(folder, ignore_errors=True)
                many.mkdir()
                for i in range(count):
                    for suffix in ("bin", "json"):
                        (many / f"{i}.{suffix}").hardlink_to(one / f"rec.{suffix}")
                command = [str(bench.program), "run", "probe", str(many), "-o", f"{bench.result}/{{name}}", "-q"]
                seconds, peak_mb = measure(command + (["--device", bench.device] if bench.device else []), {})
                times = [json.loads(path.read_text())["seconds"] for path in bench.result.glob("*/run.json")]
                computing = sum(own["fit"] + own["stream"] for own in times)
                yield [channels, count, 1000 * seconds / count, 1000 * (seconds - computing) / count, peak_mb]

    print_table(["Channels", "Recordings", "ms each", "Outside the fit and the stream", "Peak MB"], rows())
