"""Measures cudoctor on a real GPU, beside a bare C program, cudaMemcpy and cuBLAS.

It needs the CUDA toolkit, and PyTorch in the Python that runs it.
Usage: python3 tests/measure/gpu.py PATH-TO-CUDOCTOR [deep] [probe] [suite] [tensor] [small] [sanitize]
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parent
PACKAGES = 400
TENSOR = ["fp16-tensor", "bf16-tensor", "tf32-tensor", "fp8-tensor"]
Figures = dict[str, dict[str, Any]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    output(*command)
    return time.perf_counter() - start


def figures(report: str) -> Figures:
    return {figure["name"]: figure for figure in json.loads(report)["benchmarks"] if figure["device"] == 0}


def build(name: str, folder: Path) -> Path:
    program = folder / Path(name).stem
    compiler = ["nvcc", "-arch=native"] if name.endswith(".cu") else ["cc", "-std=c17", "-O2"]
    output(*compiler, SOURCES / name, "-o", program, "-ldl")
    return program


def make_large_python(root: Path) -> Path:
    """An environment with this Python's packages, and copies of their records under other names."""
    venv.create(root, symlinks=True)
    own, packages = Path(sysconfig.get_path("purelib")), next(root.glob("lib/*/site-packages"))
    for entry in own.iterdir():
        (packages / entry.name).symlink_to(entry)
    records = sorted(own.glob("*.dist-info"))
    for number in range(PACKAGES - len(records)):
        copy = shutil.copytree(records[number % len(records)], packages / f"copy{number}-1.0.dist-info")
        metadata = copy / "METADATA"
        metadata.write_text(metadata.read_text().replace("\nName: ", f"\nName: copy{number}-", 1))
    return root


def time_deep_probe(cudoctor: str, _: Path) -> None:
    for attempt in ["first", "second", "third"]:
        wall = seconds(cudoctor, "probe", "--deep")
        steps = json.loads(output(cudoctor, "show", "--json"))["steps"]
        slow = [step for step in steps if step.get("elapsed_ms", 0) > 500 or step["status"] == "failed"]
        times = ", ".join(f"{step['id']} {step['status']} {step['elapsed_ms'] / 1000:.1f}" for step in slow)
        print(f"deep probe, {attempt} run: {wall:.1f} s ({times})")


def time_probe(cudoctor: str, folder: Path) -> None:
    floor, python = build("floor.c", folder), make_large_python(folder / "large")
    # Both start through env, so that neither pays for it alone.
    active = ["env", f"VIRTUAL_ENV={python}", f"PATH={python}/bin:{os.environ['PATH']}"]

    def after_a_rest(*command: str | Path) -> float:
        # The driver may still be taking the last context down.
        time.sleep(0.3)
        return seconds(*active, *command)

    pairs = [(after_a_rest(floor), after_a_rest(cudoctor, "probe")) for _ in range(15)]
    bare, probe = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"probe {probe:.3f} s, bare C program {bare:.3f} s: {probe / bare:.2f} times")


def repeat(cudoctor: str, *measures: str) -> list[Figures]:
    runs: list[Figures] = []
    times: list[float] = []
    for _ in range(5):
        time.sleep(1)
        times.append(seconds(cudoctor, "bench", *measures, "--device", "0"))
        runs.append(figures(output(cudoctor, "show", "--json")))
    print(f"{' '.join(measures)}: {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")
    for name, first in runs[0].items():
        values = [run[name]["value"] for run in runs]
        median = statistics.median(values)
        share = f"{median / first['peak']:.3f} of the peak" if first["peak"] else ""
        print(f"{name:14}{median:9.2f} {first['unit']:8} range {(max(values) - min(values)) / median:6.2%}  {share}")
    return runs


def repeat_suite(cudoctor: str, folder: Path) -> None:
    copied = repeat(cudoctor, "default")[0]["copy"]["bytes"]
    with subprocess.Popen([cudoctor, "bench"], stdout=subprocess.DEVNULL) as suite:
        print(f"no process of the suite took over {os.wait4(suite.pid, 0)[2].ru_maxrss // 1024} MiB")
    print(f"cudaMemcpy: {output(build('memcpy.cu', folder), str(copied)).strip()} GB/s")


def compare_with_cublas(cudoctor: str, _: Path) -> None:
    for name, peer in json.loads(output(sys.executable, SOURCES / "cublas.py")).items():
        ours = statistics.median(run[name]["value"] for run in repeat(cudoctor, name))
        print(f"{'':14}{peer:9.2f} by cuBLAS: {ours / peer:.2f} times")


def run_in_one_gibibyte(cudoctor: str, folder: Path) -> None:
    suite = figures(output(build("hold.cu", folder), shlex.join([cudoctor, "bench", "--force", "--json"])))
    passed = [name for name, figure in suite.items() if figure["status"] == "passed"]
    print(f"with 1 GiB free: {len(passed)} of {len(suite)} measures passed; copy {suite['copy']['value']} GB/s")


def sanitize(cudoctor: str, folder: Path) -> None:
    # The race checker takes minutes over large buffers. The first two use the same shared-memory code on small ones.
    small = ["managed", "h2d-pageable", *TENSOR]
    for tool, measures in [("memcheck", ["default", *TENSOR]), ("synccheck", small), ("racecheck", small)]:
        log = folder / tool
        checker = ["compute-sanitizer", "--tool", tool, "--target-processes", "all", "--log-file", str(log)]
        bench = [cudoctor, "bench", *measures, "--json", "--force", "--driver-timeout", "60"]
        suite = figures(subprocess.run([*checker, *bench], check=False, stdout=subprocess.PIPE, text=True).stdout)
        # The slowdown shows that the tool really was inside the worker.
        speeds = ", ".join(f"{name} {suite[name]['status']} at {suite[name]['value'] or 0:.1f}" for name in small)
        print(f"{tool}: {log.read_text().splitlines()[-1].strip('= ')}; {speeds}")


PARTS = {
    "deep": time_deep_probe,
    "probe": time_probe,
    "suite": repeat_suite,
    "tensor": compare_with_cublas,
    "small": run_in_one_gibibyte,
    "sanitize": sanitize,
}


def main() -> None:
    cudoctor = str(Path(sys.argv[1]).resolve())
    print(output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").strip())
    for part in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CUDOCTOR_DATA_DIR"] = str(Path(folder) / "data")
            PARTS[part](cudoctor, Path(folder))


if __name__ == "__main__":
    main()
