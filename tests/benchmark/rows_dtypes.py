"""4096 x 4096 values in float8, and quantised weights."""

from arrays import bfloat16, float8_e4m3fn, normal
from bench import row
from writer import write_safetensors

SIDE = 4096
TORCH = ["torch", "safetensors"], "import torch; from safetensors.torch import load_file"
NUMPY = ["ml_dtypes"], "import ml_dtypes, numpy as np"
NUMPY_LOAD = f"np.fromfile(paths[{{}}], ml_dtypes.float8_e4m3fn)[-{SIDE * SIDE}:].astype('f4')"


def small_floats(bench, folder):
    values = normal(SIDE * SIDE)
    eight = float8_e4m3fn(values)
    other = eight.translate(bytes(byte ^ (byte % 8 == 5) for byte in range(256)))  # one step away, or the same
    for name, dtype, data in [
        ("bf16", "BF16", bfloat16(values)),
        ("fp8", "F8_E4M3", eight),
        ("near", "F8_E4M3", other),
    ]:
        write_safetensors(folder / f"{name}.safetensors", {"w": (dtype, [SIDE, SIDE], data)})


@row
def statistics(bench):
    folder = bench.data(small_floats)
    ours, wider = (
        bench.command(folder / f"{name}.safetensors", "pt -s w", label="bfloat16") for name in ("fp8", "bf16")
    )
    bench.ratio("`pt -s`, float8", ours, wider, at_most=1.2)


@row
def histogram(bench):
    file = bench.data(small_floats) / "fp8.safetensors"
    ours = bench.command(file, "histogram w")
    numpy = bench.peer("NumPy", *NUMPY, f"np.histogram({NUMPY_LOAD.format(0)}, 20)", file)
    bench.ratio("`histogram`, float8", ours, numpy, faster=1)
    torch = bench.peer("PyTorch", *TORCH, "torch.histc(load_file(paths[0])['w'].float(), 20)", file)
    bench.ratio("`histogram`, float8", ours, torch, faster=1)


@row
def diff(bench):
    files = [bench.data(small_floats) / f"{name}.safetensors" for name in ("fp8", "near")]
    ours = bench.command(files[0], f"diff {files[1]}", status=1)
    numpy = bench.peer("NumPy", *NUMPY, f"abs({NUMPY_LOAD.format(0)} - {NUMPY_LOAD.format(1)}).max()", *files)
    bench.ratio("`diff`, float8", ours, numpy, faster=1)
    code = "a, b = (load_file(path)['w'].float() for path in paths); (a - b).abs().max()"
    bench.ratio("`diff`, float8", ours, bench.peer("PyTorch", *TORCH, code, *files), faster=1)
