"""Measures cudoctor on a real GPU, beside the floor and cudaMemcpy. It needs the CUDA toolkit.

Usage: python3 tests/measure/gpu.py PATH-TO-CUDOCTOR
"""

import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parent
Figures = dict[str, dict[str, Any]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    output(*command)
    return time.perf_counter() - start


def figures(report: str) -> Figures:
    return {figure["name"]: figure for figure in json.loads(report)["benchmarks"] if figure["device"] == 0}


def time_probe(cudoctor: str, floor: Path) -> None:
    pairs = [(seconds(floor), seconds(cudoctor, "probe")) for _ in range(9)]
    bare, probe = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"probe {probe:.2f} s, bare C program {bare:.2f} s: {probe / bare:.2f} times")


def repeat_suite(cudoctor: str, memcpy: Path) -> None:
    runs: list[Figures] = []
    times: list[float] = []
    for _ in range(5):
        times.append(seconds(cudoctor, "bench", "--device", "0"))
        runs.append(figures(output(cudoctor, "show", "--json")))
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"suite: {min(times):.2f} to {max(times):.2f} s; no process took over {memory} MiB")
    for name, first in runs[0].items():
        values = [run[name]["value"] for run in runs]
        median = statistics.median(values)
        share = f"{median / first['peak']:.3f} of the peak" if first["peak"] else ""
        print(f"{name:14}{median:9.2f} {first['unit']:8} range {(max(values) - min(values)) / median:6.2%}  {share}")
    print(f"cudaMemcpy: {output(memcpy, str(runs[0]['copy']['bytes'])).strip()} GB/s")
    print(f"cuBLAS: {figures(output(cudoctor, 'bench', 'cublas', '--json'))['cublas']['value']:.1f} TFLOP/s")


def run_in_one_gibibyte(cudoctor: str, hold: Path) -> None:
    suite = figures(output(hold, shlex.join([cudoctor, "bench", "--force", "--json"])))
    passed = [name for name, figure in suite.items() if figure["status"] == "passed"]
    print(f"with 1 GiB free: {len(passed)} of {len(suite)} measures passed; copy {suite['copy']['value']} GB/s")


def sanitize(cudoctor: str) -> None:
    # The race checker takes minutes over large buffers. These two use the same shared-memory code on small ones.
    small = ["managed", "h2d-pageable"]
    for tool, measures in [("memcheck", ["default"]), ("synccheck", small), ("racecheck", small)]:
        log = Path(os.environ["CUDOCTOR_DATA_DIR"]) / tool
        checker = ["compute-sanitizer", "--tool", tool, "--target-processes", "all", "--log-file", str(log)]
        suite = figures(output(*checker, cudoctor, "bench", *measures, "--json", "--force", "--driver-timeout", "60"))
        # The slowdown shows that the tool really was inside the worker.
        speed = suite.get("read", suite["managed"])
        print(f"{tool}: {log.read_text().splitlines()[-1].strip('= ')}; {speed['name']} {speed['value']:.1f} GB/s")


def main() -> None:
    cudoctor = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CUDOCTOR_DATA_DIR"] = folder
        floor, memcpy, hold = (Path(folder) / name for name in ["floor", "memcpy", "hold"])
        output("cc", "-std=c17", "-O2", SOURCES / "floor.c", "-o", floor, "-ldl")
        for program in [memcpy, hold]:
            output("nvcc", "-arch=native", SOURCES / f"{program.name}.cu", "-o", program)
        time_probe(cudoctor, floor)
        repeat_suite(cudoctor, memcpy)
        run_in_one_gibibyte(cudoctor, hold)
        sanitize(cudoctor)


if __name__ == "__main__":
    main()
