"""Times programs with and without `cudoctor run`, in turns, and takes its memory under a flood of children.

Usage: python3 tests/measure/watching.py PATH-TO-CUDOCTOR
"""

import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRAINING = """import sys, time, torch
model = torch.nn.Sequential(torch.nn.Conv2d(3, 64, 3), torch.nn.ReLU(), torch.nn.Conv2d(64, 64, 3)).cuda()
batch, ends = torch.randn(64, 3, 128, 128, device="cuda"), []
while len(ends) < 2 or ends[-1] < ends[0] + int(sys.argv[1]):
    loss = model(batch).square().mean()
    loss.backward()
    loss.item()
    ends.append(time.perf_counter())
print((ends[-1] - ends[50]) / (len(ends) - 51))
"""


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    ended = subprocess.run(command, capture_output=True, check=True)
    elapsed = time.perf_counter() - start
    if b"cudoctor:" in ended.stderr:
        sys.exit(ended.stderr.decode())
    return elapsed


def compare(name: str, command: list[str], pairs: int) -> None:
    watched = [sys.argv[1], "run", "--", *command]
    seconds(watched)
    turns = [words for pair in range(pairs) for words in ([command, watched] if pair % 2 else [watched, command])]
    taken = list(map(seconds, turns))
    without = [elapsed for words, elapsed in zip(turns, taken, strict=True) if words is command]
    with_it = [elapsed for words, elapsed in zip(turns, taken, strict=True) if words is watched]
    bare = statistics.mean(without)
    added = statistics.mean(with_it) - bare
    error = statistics.stdev(b - a for a, b in zip(without, with_it, strict=True)) / pairs**0.5
    cost = f"{added * 1000:.1f} ± {error * 1000:.1f} ms, {added / bare:.1%}"
    print(f"{name}: {bare:.3f} s, watching adds {cost}", flush=True)


def training() -> None:
    """The program times its own steps, since its start varies by more than watching costs."""
    command = [sys.executable, "-c", TRAINING]
    bare = float(subprocess.check_output([*command, "20"]))
    watched = float(subprocess.check_output([sys.argv[1], "run", *command, "60"]))
    print(f"A minute of training: {bare * 1000:.3f} ms a step, watching adds {watched / bare - 1:.2%}", flush=True)


def flood(children: int) -> None:
    """Each child starts CUDA in the fake driver."""
    fake = Path(__file__).parent.parent / "fake"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["bash", fake / "build.sh", folder], check=True)
        subprocess.run(["cc", fake / "steps.c", "-ldl", "-o", f"{folder}/program"], check=True)
        Path(folder, "driver").touch()
        variables = {**os.environ, "LD_LIBRARY_PATH": f"{folder}/with-log", "FAKE_DRIVER": f"{folder}/driver"}
        job = f"{folder}/program import children:{children} look && grep VmHWM /proc/$PPID/status"
        ended = subprocess.run([sys.argv[1], "run", "sh", "-c", job], env=variables, capture_output=True, check=True)
    print(f"{children} children that start CUDA: at most {int(ended.stdout.split()[1]) / 1024:.0f} MB", flush=True)


def main() -> None:
    compare("echo", ["/bin/echo", "hello"], 50)
    compare("Python", [sys.executable, "-c", "print('hello')"], 50)
    compare("1,000 children", ["sh", "-c", "seq 1000 | xargs -n1 true"], 10)
    flood(100_000)
    if importlib.util.find_spec("torch"):
        training()


if __name__ == "__main__":
    main()
