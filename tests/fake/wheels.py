"""Writes tiny wheels that collide as ONNX Runtime's two do. Usage: python3 wheels.py FOLDER"""

import sys
import zipfile
from pathlib import Path

# The probe's program imports the package first, and takes these lines for its own.
WORKS = "import os, sys\nif 'FAIL' in os.environ: sys.exit('error: no cuDNN')\nprint('verified: it ran')\nsys.exit()\n"


def write(name: str, files: dict[str, str], requires: str = "", version: str = "1.0") -> None:
    stem = f"{name.replace('-', '_')}-{version}"
    files[f"{stem}.dist-info/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}"
    files[f"{stem}.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    rows = "".join(f"{path},,{len(text)}\n" for path, text in files.items())
    files[f"{stem}.dist-info/RECORD"] = f"{rows}{stem}.dist-info/RECORD,,\n"
    with zipfile.ZipFile(Path(sys.argv[1]) / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


MODULE = "onnxruntime/onnxruntime_pybind11_state.so"
write("onnxruntime", {"onnxruntime/__init__.py": "", MODULE: "cpu"})
write("onnxruntime-gpu", {"onnxruntime/__init__.py": WORKS, MODULE: "with cuda"})
write("transcriber", {"transcriber.py": ""}, "Requires-Dist: onnxruntime\n")
write("bystander", {"bystander.py": ""})
BUILT_HERE = "2.9.0a0+git1234abc"
write(
    "torch",
    {"torch/__init__.py": "", "torch/version.py": f"__version__ = '{BUILT_HERE}'\ncuda = None\n"},
    "",
    BUILT_HERE,
)
