#!/usr/bin/env python3
"""Regenerates the kernels' PTX; with --check, fails if any is stale.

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
from typing import NamedTuple

KERNELS = Path(__file__).parent
NVIDIA = Path(sysconfig.get_path("purelib")) / "nvidia"


class Target(NamedTuple):
    source: str
    # The oldest GPU and PTX version that it can do with.
    architecture: str
    version: str
    macros: tuple[str, ...] = ()


def mma(name: str, architecture: str, version: str, shape: str, operands: str) -> Target:
    instruction = f"{shape}.row.col.f32.{operands}.{operands}.f32"
    return Target("mma", architecture, version, (f"NAME=mma_{name}", f'INSTRUCTION="{instruction}"'))


def wgmma(name: str, shape: str, operands: str) -> Target:
    # Neither matrix is negated. The 16-bit formats must also say that B is not transposed.
    modifiers = "1, 1, 0" if operands.endswith("16") else "1, 1"
    macros = (f"NAME=wgmma_{name}", f'INSTRUCTION="{shape}.f32.{operands}.{operands}"', f'MODIFIERS="{modifiers}"')
    return Target("wgmma", "90a", "8.0", macros)


# A tensor kernel has a file to itself, since the driver compiles all that is in one.
TARGETS = {
    "probe": Target("probe", "50", "6.0"),
    "memory": Target("memory", "50", "6.0"),
    "arithmetic": Target("arithmetic", "50", "6.0"),
    "mma_fp16_turing": mma("fp16", "75", "6.5", "m16n8k8", "f16"),
    "mma_fp16": mma("fp16", "80", "7.0", "m16n8k16", "f16"),
    "mma_bf16": mma("bf16", "80", "7.0", "m16n8k16", "bf16"),
    "mma_tf32": mma("tf32", "80", "7.0", "m16n8k8", "tf32"),
    "mma_fp8": mma("fp8", "89", "8.4", "m16n8k32", "e4m3"),
    "wgmma_fp16": wgmma("fp16", "m64n128k16", "f16"),
    "wgmma_bf16": wgmma("bf16", "m64n128k16", "bf16"),
    "wgmma_tf32": wgmma("tf32", "m64n128k8", "tf32"),
    "wgmma_fp8": wgmma("fp8", "m64n128k32", "e4m3"),
}


def compile_to_ptx(source: Path, flags: list[str]) -> str:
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
    options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    if nvrtc.nvrtcCompileProgram(program, len(flags), options) != 0 or read("ProgramLog"):
        sys.exit(read("ProgramLog"))
    return read("PTX")


def build(target: Target) -> str:
    flags = [f"--gpu-architecture=compute_{target.architecture.removesuffix('a')}", f"--include-path={KERNELS}"]
    ptx = compile_to_ptx(KERNELS / f"{target.source}.cu", flags + [f"-D{macro}" for macro in target.macros])
    # NVRTC writes its own version, which older drivers refuse, and knows no sm_90a. A newer ptxas confirms ours.
    header = f".version {target.version}\n.target sm_{target.architecture}"
    ptx = re.sub(r"^\.version .*\n\.target .*$", header, ptx, count=1, flags=re.MULTILINE)
    ptxas = NVIDIA / "cuda_nvcc" / "bin" / "ptxas"
    strictly = [f"-arch=sm_{target.architecture}", "--warn-on-spills", "-Werror"]
    subprocess.run([ptxas, *strictly, "-o", os.devnull, "-"], input=ptx, text=True, check=True)
    return ptx


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for name, target in TARGETS.items():
        ptx, file = build(target), KERNELS / "ptx" / f"{name}.ptx"
        if not check:
            file.write_text(ptx)
        elif file.read_text() != ptx:
            sys.exit(f"{file} is stale: run {__file__}")


if __name__ == "__main__":
    main()
