#!/usr/bin/env python3
"""Regenerates the PTX beside each kernel source; with --check, fails if any is stale.

Needs the compiler that .ci/requirements.txt pins, and no GPU.
"""

import argparse
import ctypes
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

KERNELS = Path(__file__).parent
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"

# Each PTX file's source, and the oldest GPU and PTX version that it can do with.
TARGETS = {
    "probe": ("probe", 50, "6.0"),
    "memory": ("memory", 50, "6.0"),
    "arithmetic": ("arithmetic", 50, "6.0"),
    "tensor_sm75": ("tensor", 75, "6.5"),
    "tensor_sm80": ("tensor", 80, "7.0"),
}


def compile_to_ptx(source: Path, architecture: int) -> str:
    folder = NVIDIA / "cuda_nvrtc" / "lib"
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.11.8"))
    nvrtc = ctypes.CDLL(str(folder / "libnvrtc.so.11.2"))
    program = ctypes.c_void_p()

    def read(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    options = (ctypes.c_char_p * 1)(f"--gpu-architecture=compute_{architecture}".encode())
    if nvrtc.nvrtcCompileProgram(program, 1, options) != 0 or read("ProgramLog"):
        sys.exit(read("ProgramLog"))
    return read("PTX")


def build(source: str, architecture: int, version: str) -> str:
    ptx = compile_to_ptx(KERNELS / f"{source}.cu", architecture)
    # NVRTC always writes its own version, which older drivers refuse. ptxas confirms the lower one.
    ptx = re.sub(r"^\.version .*$", f".version {version}", ptx, count=1, flags=re.MULTILINE)
    ptxas = NVIDIA / "cuda_nvcc" / "bin" / "ptxas"
    subprocess.run([ptxas, f"-arch=sm_{architecture}", "-o", os.devnull, "-"], input=ptx, text=True, check=True)
    return ptx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for name, target in TARGETS.items():
        ptx, file = build(*target), KERNELS / f"{name}.ptx"
        if not check:
            file.write_text(ptx)
        elif file.read_text() != ptx:
            sys.exit(f"{file} is stale: run {__file__}")


if __name__ == "__main__":
    main()
