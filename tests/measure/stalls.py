"""Times the requests that could hold up the service, and what others wait meanwhile.

Usage: python3 tests/measure/stalls.py PATH-TO-CUDOCTOR
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

EXPLAIN = "/api/explain?platform=linux"
LONG_LOG = b"cudaMalloc error 2\n" * 3_000_000


def seconds(port: int, path: str, body: bytes | None = None) -> float:
    start, connection = time.perf_counter(), HTTPConnection("127.0.0.1", port)
    connection.request("POST" if body else "GET", path, body)
    answer = connection.getresponse()
    text = answer.read()
    if answer.status >= 300:
        sys.exit(f"{path}: {text!r}")
    return time.perf_counter() - start


def upload_long_paths(port: int, probe: str) -> float:
    total = 0.0
    for name, verdict in [("before", "ok"), ("after", "broken")]:
        run = json.loads(probe) | {"id": name, "verdict": verdict}
        run["facts"]["environment"]["variables"]["PATH"] = ":".join(f"/{name[0]}{entry}" for entry in range(60_000))
        total += seconds(port, "/api/runs", json.dumps(run).encode())
    return total + seconds(port, "/api/diff?from=before&to=after")


def hang_up_on_explain(port: int) -> None:
    head = f"POST {EXPLAIN} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(LONG_LOG)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(head.encode() + LONG_LOG)
        time.sleep(0.2)


def measure(port: int, probe: str) -> None:
    with ThreadPoolExecutor(8) as clients:
        uploads, waits = clients.submit(upload_long_paths, port, probe), []
        while not uploads.done():
            waits.append(seconds(port, "/api/runs"))
        print(f"two uploads with a long PATH and their diff: {uploads.result():.2f} s")
        print(f"another request took {max(waits):.2f} s at most meanwhile")

        print(f"one long log, waited for: {seconds(port, EXPLAIN, LONG_LOG):.2f} s")
        list(clients.map(hang_up_on_explain, [port] * 8))
        print(f"a short log after eight clients hung up: {seconds(port, EXPLAIN, b'CUDA error 2'):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        cudoctor = [sys.argv[1], "--data-dir", folder]
        probe = subprocess.run([*cudoctor, "probe", "--json"], check=False, stdout=subprocess.PIPE, text=True).stdout
        with subprocess.Popen([*cudoctor, "serve", "--listen", "0"], stdout=subprocess.PIPE, text=True) as service:
            try:
                url = (service.stdout.readline() if service.stdout else "").split()[4]
                measure(int(url.rsplit(":", 1)[1]), probe)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
