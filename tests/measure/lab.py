"""Loads a viewer with 10,000 hosts, and times its pages.

Usage: python3 tests/measure/lab.py PATH-TO-CUDOCTOR RUN.json [CONNECTED]
RUN.json is the output of `cudoctor bench --json`, from which the uploads are made. The hosts are scripted. CONNECTED
of them, all by default, keep a check-in waiting as an agent does, and the rest only report.
One real agent shows how soon a request starts.
"""

import asyncio
import json
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HOSTS = 10_000
CONNECTED = int(sys.argv[3]) if len(sys.argv) > 3 else HOSTS
# A little more than hourly.
UPLOADS_A_SECOND = 3
PAGES = ["/hosts", "/hosts?q=model+3&skip=100", "/hosts/host10", "/runs?host=host10", "/benchmarks?host=host10"]
SECONDS = 120


class Lab:
    def __init__(self, folder: str) -> None:
        self.cudoctor = [sys.argv[1], "--data-dir", folder]
        self.admin, self.enrol = (self.token(role) for role in ["admin", "enrol"])
        command = [*self.cudoctor, "serve", "--listen", "0", "--require-auth"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = (self.process.stdout.readline() if self.process.stdout else "").split()[4]
        self.model: dict[str, Any] = json.loads(Path(sys.argv[2]).read_text())
        self.waiting = 0

    def token(self, role: str) -> str:
        return subprocess.check_output([*self.cudoctor, "token", "create", "--role", role], text=True).strip()

    async def call(self, path: str, token: str, message: object = None) -> bytes:
        body = b"" if message is None else json.dumps(message).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", int(self.url.rsplit(":", 1)[1]))
        head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: lab\r\nAuthorization: Bearer {token}\r\n"
        writer.write(f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        status, _, answer = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        if not status.startswith(b"HTTP/1.1 2"):
            sys.exit(f"{path}: {answer!r}")
        return answer

    async def timed(self, path: str, token: str, message: object = None) -> float:
        start = time.perf_counter()
        await self.call(path, token, message)
        return (time.perf_counter() - start) * 1000

    async def time_page(self, path: str) -> float:
        """By curl's clock, since this process is busy being the hosts."""
        curl = [
            "curl",
            "-sf",
            "--noproxy",
            "*",
            "-o",
            "/dev/null",
            "-w",
            "%{time_total}",
            "--oauth2-bearer",
            self.admin,
        ]
        return float(await asyncio.to_thread(subprocess.check_output, [*curl, self.url + path], text=True)) * 1000

    async def stay_connected(self, host: int, token: str) -> None:
        said = {"protocol": 2, "name": f"host{host}", "agent_version": "1", "silent_after_seconds": 150}
        for turn in range(1, 1000):
            self.waiting += 1
            check_in = said | {"turn": turn, "nonce": secrets.token_hex(), "wait_seconds": 25}
            await self.call("/api/agent/check-in", token, check_in)
            self.waiting -= 1

    def run(self, host: int, turn: int) -> dict[str, Any]:
        """A tenth of the hosts are broken, and a third of the uploads change their host's facts."""
        facts = json.loads(json.dumps(self.model["facts"]))
        facts["driver"]["version"] = {"state": "present", "value": f"{570 + host % 7}.{(turn + host) // 3 % 50}"}
        facts["gpus"][0]["name"] = {"state": "present", "value": f"Model {host % 5}"}
        facts["gpus"][0]["uuid"] = {"state": "present", "value": f"GPU-{host}"}
        changes = {"id": secrets.token_hex(), "host": {"id": "any", "name": f"host{host}"}, "facts": facts}
        broken = {"verdict": "broken", "findings": [{"cause": "driver-crashes", "severity": "error"}]}
        return self.model | changes | (broken if host % 10 == 0 else {})

    async def time_request(self) -> float:
        """From asking until the real agent's run has begun."""
        start = time.perf_counter()
        asked = json.loads(await self.call("/api/hosts/real/probe", self.admin, {}))["requests"][0]
        while json.loads(await self.call(f"/api/requests/{asked['id']}", self.admin))["state"] == "waiting":
            await asyncio.sleep(0.005)
        return (time.perf_counter() - start) * 1000


def percentile_95(times: list[float]) -> str:
    return f"{sorted(times)[len(times) * 95 // 100]:.0f} ms at the 95th percentile of {len(times)}"


async def measure(lab: Lab, agent_folder: str) -> None:
    tokens = [secrets.token_hex() for _ in range(HOSTS)]
    connections = []
    for host, token in enumerate(tokens):
        joining = {"protocol": 2, "host": {"id": f"host{host}", "name": f"host{host}"}, "token": token}
        await lab.call("/api/agent/join", lab.enrol, joining)
        await lab.call("/api/agent/runs", token, lab.run(host, 0))
        if host < CONNECTED:
            connections.append(asyncio.create_task(lab.stay_connected(host, token)))

    (Path(agent_folder) / "host-id").write_text("real")
    options = ["--viewer", lab.url, "--token", lab.enrol, "--own-environment", "--data-dir", agent_folder]
    agent = await asyncio.create_subprocess_exec(sys.argv[1], "agent", *options, stderr=subprocess.DEVNULL)
    await asyncio.sleep(2)

    await lab.call("/hosts", lab.admin)
    uploads = []
    pages: dict[str, list[asyncio.Task[float]]] = {path: [] for path in PAGES}
    start = time.perf_counter()
    for number in range(UPLOADS_A_SECOND * SECONDS):
        await asyncio.sleep(start + number / UPLOADS_A_SECOND - time.perf_counter())
        turn, host = divmod(number, HOSTS)
        uploads.append(asyncio.create_task(lab.timed("/api/agent/runs", tokens[host], lab.run(host, turn + 1))))
        path = PAGES[number % len(PAGES)]
        pages[path].append(asyncio.create_task(lab.time_page(path)))
    times = await asyncio.gather(*uploads)
    print(f"{lab.waiting} hosts connected; {len(times) / (time.perf_counter() - start):.0f} uploads a second")
    print("an upload:", percentile_95(times))
    for path, timings in pages.items():
        print(f"{path}:", percentile_95(await asyncio.gather(*timings)))
    # Afterwards, since the real agent's probe takes the viewer's cores, which no host of a real lab does.
    requests = []
    for _ in range(12):
        requests.append(await lab.time_request())
        await asyncio.sleep(1)
    print(f"a request starts within {max(requests):.0f} ms")
    peak = Path(f"/proc/{lab.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"the viewer held {int(peak) * 1024 / 1e6:.0f} MB at most")
    agent.terminate()
    await agent.wait()


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (HOSTS + 1000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as agent_folder:
        lab = Lab(folder)
        try:
            asyncio.run(measure(lab, agent_folder))
        finally:
            lab.process.terminate()
            lab.process.wait()


if __name__ == "__main__":
    main()
