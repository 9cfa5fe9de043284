"""Multiplies two matrices on the GPU in the framework that the argument names, and checks the product."""

import sys
from importlib import import_module

SIDE = 64
# Small integers stay exact even in TF32.
ROWS = [[float((row + 2 * column) % 5) for column in range(SIDE)] for row in range(SIDE)]


def torch() -> "tuple[str, list[list[float]]]":
    framework = import_module("torch")
    matrix = framework.tensor(ROWS, device="cuda")
    # A convolution of size 1 is a matrix product too, and goes through cuDNN.
    convolved = framework.nn.functional.conv1d(matrix[None], matrix[:, :, None])[0]
    return framework.__version__, ((matrix @ matrix + convolved) / 2).tolist()


def jax() -> "tuple[str, list[list[float]]]":
    framework = import_module("jax")
    matrix = framework.device_put(framework.numpy.array(ROWS), framework.devices("gpu")[0])
    return framework.__version__, framework.jit(lambda it: it @ it)(matrix).tolist()


def tensorflow() -> "tuple[str, list[list[float]]]":
    framework = import_module("tensorflow")
    if not framework.config.list_physical_devices("GPU"):
        sys.exit("error: TensorFlow lists no GPU. Num GPUs Available: 0")
    framework.config.set_soft_device_placement(False)
    with framework.device("/GPU:0"):
        square = framework.function(lambda it: framework.exp(it - it) * (it @ it), jit_compile=True)
        return framework.__version__, square(framework.constant(ROWS)).numpy().tolist()


def cupy() -> "tuple[str, list[list[float]]]":
    framework = import_module("cupy")
    matrix = framework.array(ROWS, dtype="float32")
    # The addition is compiled at run time, with NVRTC.
    return framework.__version__, (matrix @ matrix + 0).tolist()


def numba() -> "tuple[str, list[list[float]]]":
    cuda, numpy = import_module("numba.cuda"), import_module("numpy")

    def square(matrix: "dict[tuple[int, int], float]", product: "dict[tuple[int, int], float]") -> None:
        row, column = cuda.blockIdx.x, cuda.threadIdx.x
        for index in range(SIDE):
            product[row, column] += matrix[row, index] * matrix[index, column]

    product = cuda.to_device(numpy.zeros((SIDE, SIDE)))
    cuda.jit(square)[SIDE, SIDE](cuda.to_device(numpy.array(ROWS)), product)
    return import_module("numba").__version__, product.copy_to_host().tolist()


def onnxruntime() -> "tuple[str, list[list[float]]]":
    framework, numpy = import_module("onnxruntime"), import_module("numpy")
    getattr(framework, "preload_dlls", lambda: None)()
    session = framework.InferenceSession(onnx_square(), providers=["CUDAExecutionProvider"])
    if "CUDAExecutionProvider" not in session.get_providers():
        sys.exit("error: ONNX Runtime fell back to the processor")
    return framework.__version__, session.run(None, {"x": numpy.array(ROWS, dtype="float32")})[0].tolist()


def onnx_square() -> bytes:
    """The model y = MatMul(x, x), spelt out because the onnx package is seldom installed."""

    def field(number: int, content: bytes) -> bytes:
        return bytes([number << 3 | 2, len(content)]) + content

    floats = field(2, field(1, b"\x08\x01"))
    node = field(1, b"x") * 2 + field(2, b"y") + field(4, b"MatMul")
    graph = field(1, node) + field(2, b"g") + field(11, field(1, b"x") + floats) + field(12, field(1, b"y") + floats)
    return b"\x08\x07" + field(7, graph) + field(8, b"\x10\x0d")


def main() -> None:
    checks = {check.__name__: check for check in [torch, jax, tensorflow, cupy, numba, onnxruntime]}
    version, product = checks[sys.argv[1]]()
    span = range(SIDE)
    if product != [[sum(ROWS[row][k] * ROWS[k][column] for k in span) for column in span] for row in span]:
        sys.exit("error: the GPU's result is wrong")
    print(f"verified: version {version} multiplied two matrices on the GPU")


if __name__ == "__main__":
    main()
