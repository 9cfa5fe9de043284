"""Prints cuBLAS's TFLOP/s in each tensor format as JSON: 8192² products of random matrices, through PyTorch."""

import json
import statistics
import time
from collections.abc import Callable
from importlib import import_module

torch = import_module("torch")
SIDE = 8192


def teraflops(multiply: Callable[[], object]) -> float:
    """The median of 11 products in one burst on a rested card, as cudoctor takes its own."""
    multiply()
    torch.cuda.synchronize()
    time.sleep(1)
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(12)]
    multiply()
    for mark in marks:
        multiply()
        mark.record()
    torch.cuda.synchronize()
    milliseconds: float = statistics.median(marks[i].elapsed_time(marks[i + 1]) for i in range(11))
    return 2 * SIDE**3 / milliseconds * 1e-9


def rate(kind: str) -> float:
    a, b = (torch.randn(SIDE, SIDE, device="cuda").to(getattr(torch, kind)) for _ in range(2))
    if kind.startswith("float8"):
        one = torch.ones((), device="cuda")
        return teraflops(lambda: torch._scaled_mm(a, b.t(), one, one, out_dtype=torch.bfloat16, use_fast_accum=True))
    return max(teraflops(lambda: a @ b), teraflops(lambda: a @ b.t()))


torch.backends.cuda.matmul.allow_tf32 = True
KINDS = {"fp16-tensor": "float16", "bf16-tensor": "bfloat16", "tf32-tensor": "float32", "fp8-tensor": "float8_e4m3fn"}
print(json.dumps({name: rate(kind) for name, kind in KINDS.items()}))
