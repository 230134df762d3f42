"""4096 x 4096 float32 values in other layouts, each against its row-major twin."""

import math

from arrays import normal, npy, nudged, transposed, write_deflated, write_torch
from bench import row

SIDE = 4096
IMAGES = (16, 64, 128, 128)


def layouts(bench, folder):
    """Each tensor is named w. In `copy` it is the same as in `base`, and in `near` it differs by rounding."""
    values = normal(SIDE * SIDE)
    for side, each in {"base": values, "copy": values, "near": nudged(values)}.items():
        for layout, data in {"plain": each, "transposed": transposed(each, SIDE)}.items():
            (folder / side / layout).mkdir(parents=True)
            (folder / side / layout / "w.npy").write_bytes(npy(data, (SIDE, SIDE), layout == "transposed"))
        _, channels, height, width = IMAGES
        strides = (channels * height * width, 1, width * channels, channels)
        write_torch(folder / side / "channels_last", each, IMAGES, strides)
        write_torch(folder / side / "contiguous", each, IMAGES, (strides[0], height * width, width, 1))


def narrow(bench, folder, columns):
    (folder / "w.npy").write_bytes(npy(normal(SIDE * SIDE), (SIDE * SIDE // columns, columns)))


def deflated(bench, folder):
    values = normal(2048 * 2048)
    values[-1] = math.nan
    write_deflated(folder / "plain.npz", w=npy(values, (2048, 2048)))
    write_deflated(folder / "fortran.npz", w=npy(transposed(values, 2048), (2048, 2048), fortran=True))


@row
def diff(bench):
    folder = bench.data(layouts)

    def compare(own, other, side):
        return bench.command(folder / "base" / own, f"diff {folder / side / other}", label="row-major")

    for side, values in {"copy": "equal", "near": "close"}.items():
        plain = compare("plain", "plain", side)
        for layout, twin in {"transposed": plain, "channels_last": compare("contiguous", "contiguous", side)}.items():
            bench.ratio(f"`diff`, {values} values, both {layout}", compare(layout, layout, side), twin, at_most=1.5)
        bench.ratio(f"`diff`, {values} values, one transposed", compare("plain", "transposed", side), plain, at_most=4)


def against_plain(bench, work, *commands, at_most, status=0):
    folder = bench.data(layouts) / "base"
    plain = bench.command(folder / "plain", *commands, status=status, label="row-major")
    ours = bench.command(folder / "transposed", *commands, status=status)
    bench.ratio(f"{work}, transposed", ours, plain, at_most=at_most)


@row
def write(bench):
    against_plain(bench, "`pt -w`", f"pt -w {bench.scratch / 'out.npy'} w", at_most=3)


@row
def search(bench):
    against_plain(bench, "`@max`", "pt w", "@max", at_most=2)
    against_plain(bench, "`@nan`", "pt w", "@nan", at_most=2, status=1)
    against_plain(bench, "a search", "pt w", "/7{12}", at_most=2, status=1)


@row
def mixed(bench):
    plain = bench.data(layouts) / "base/plain"
    ours, alike = (bench.command(plain, f'eval "np.max(`w` - `w`{view})"', label="`x - x`") for view in (".T", ""))
    bench.ratio("`eval`, `max(x - x.T)`", ours, alike, at_most=4)


@row
def heatmap(bench):
    square = bench.command(bench.data(layouts) / "base/plain", "heatmap w", label="square")
    for columns in (128, 4):
        ours = bench.command(bench.data(narrow, columns), "heatmap w")
        bench.ratio(f"`heatmap`, last axis of {columns}", ours, square, at_most=2)
    against_plain(bench, "`heatmap`", "heatmap w", at_most=2)


@row
def check(bench):
    folder = bench.data(deflated)
    ours, plain = (
        bench.command(folder / f"{name}.npz", "check", status=1, label="C order") for name in ("fortran", "plain")
    )
    bench.ratio("`check`, 2048 x 2048 deflated in Fortran order, NaN last", ours, plain, at_most=2)
