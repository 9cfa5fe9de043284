"""Measures the service's memory under 24 logs of 63 MB at once, and what a new connection costs.

Usage: python3 tests/measure/posts.py PATH-TO-CUDOCTOR
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

CLIENTS = 24
SIZE = 63_000_000
POSTS = {
    "/api/explain?platform=linux": b"step 7 loss=0.4312 \n" * (SIZE // 20),
    "/explain": b"platform=linux&log=" + b"step+7+loss+0.431%0A" * (SIZE // 20),
}


def ask(port: int, path: str, body: bytes | None = None) -> tuple[str, float]:
    start = time.perf_counter()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        try:
            connection.request("POST" if body else "GET", path, body)
            answer = connection.getresponse()
            answer.read()
        except ConnectionError as error:
            return type(error).__name__, time.perf_counter() - start
        return str(answer.status), time.perf_counter() - start


def measure(path: str, body: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.argv[1], "serve", "--listen", "0", "--data-dir", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
            try:
                url = (service.stdout.readline() if service.stdout else "").split()[4]
                port = int(url.rsplit(":", 1)[1])
                median = statistics.median(ask(port, "/healthz")[1] for _ in range(2000))
                print(f"a request on a new connection: {median * 1e6:.0f} µs at the median")
                with ThreadPoolExecutor(CLIENTS) as clients:
                    answers = list(clients.map(lambda _: ask(port, path, body), range(CLIENTS)))
                status = Path(f"/proc/{service.pid}/status").read_text()
                megabytes = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
                refusal = max((seconds for code, seconds in answers if code == "429"), default=0.0)
                counts = dict(Counter(code for code, _ in answers))
                print(f"{path}: {megabytes:.0f} MB at most, answers {counts}, the slowest refusal {refusal:.2f} s")
            finally:
                service.terminate()


def main() -> None:
    for path, body in POSTS.items():
        measure(path, body)


if __name__ == "__main__":
    main()
