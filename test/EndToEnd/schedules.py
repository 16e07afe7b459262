"""Hand-written schedules with small capacities, so that small matrices reach the
clusters, the partial blocks and the host branches that large ones do.
"""

TAIL = "tail = #kx.resident<lanes = 4 x 8, warps = 1 x 2, registers = 12 x 3>"
WIDE = TAIL.replace("12 x 3", "12 x 4"), "wide = true"
FAR = "far_columns = 65"
HALVES = FAR, "halves = #kx.halves<blocks = 3>"
STREAMED = "panel = #kx.streamed<columns = 8, warps = 2, blocks = 8>, outer = 16"


def panel(warps, blocks=1):
    tile = f"lanes = 4 x 8, warps = {warps} x 1, registers = 8 x 4, blocks = {blocks}"
    return f"panel = #kx.resident<{tile}>, outer = 64"


def gram(registers, blocks, outer=128):
    tile = f"lanes = 4 x 8, warps = 8 x 1, registers = {registers} x 4"
    return (
        f"panel = #kx.resident<{tile}, blocks = {blocks}, gram = true>, outer = {outer}"
    )


def update(warps, blocks=1):
    return f"update = #kx.fused_update<rows = 64, warps = {warps}, blocks = {blocks}>"


def groups(rows, warps, blocks, strips=1):
    shape = f"rows = {rows}, warps = {warps}, blocks = {blocks}, strips = {strips}"
    return f"update = #kx.fused_update<columns = 64, {shape}>"


def dmma(rows, warps, blocks=1):
    shape = f"rows = {rows}, warps = {warps}, blocks = {blocks}"
    return f"update = #kx.fused_update<instruction = dmma, {shape}>"


def schedule(*parts):
    return f"#kx.qr_schedule<{', '.join(parts)}>"


def rest(*parts):
    return f"rest = {schedule(*parts)}"


STREAMED_GRAM = (
    "panel = #kx.streamed<columns = 32, warps = 8, blocks = 8, gram = true>, outer = 32"
)
LOOK_AHEAD = schedule(
    gram(8, 2, 64), groups(128, 8, 2), f"narrow_{update(5)}", "look_ahead = true", TAIL
)

# The schedule, then m and n, and the element type.
SCHEDULES = {
    "fused": (schedule(panel(6), update(3), TAIL), 171, 150, "f32"),
    "fused-wide": (schedule(panel(4), update(2)), 101, 190, "f32"),
    "fused-cluster": (schedule(gram(8, 3), update(4, 3)), 531, 101, "f32"),
    "groups": (schedule(panel(8), groups(128, 8, 1), TAIL), 225, 200, "f32"),
    "two-streams": (
        schedule(panel(6), update(3), TAIL, "two_streams = true"),
        131,
        120,
        "f32",
    ),
    "groups-cluster": (schedule(panel(2, 4), groups(64, 4, 4), TAIL), 201, 135, "f32"),
    # The 128 rows are one cluster of two, and there are more strips than clusters.
    "groups-strips": (schedule(panel(4), groups(64, 4, 2, 9)), 97, 2200, "f32"),
    "stacked": (schedule(panel(6), dmma(32, 8), TAIL), 171, 150, "f64"),
    "stacked-cluster": (schedule(panel(2, 4), dmma(16, 4, 4)), 201, 135, "f64"),
    "far": (schedule(gram(16, 1, 32), dmma(32, 8), FAR, TAIL), 171, 190, "f64"),
    "far-ahead": (
        schedule(panel(6, 2), dmma(32, 4, 3), FAR, "look_ahead = true"),
        331,
        325,
        "f64",
    ),
    "halves": (schedule(gram(16, 1, 32), update(5), *HALVES, TAIL), 301, 190, "f32"),
    "gram": (schedule(gram(16, 1), update(5), TAIL), 300, 140, "f32"),
    "gram-cluster": (schedule(gram(8, 3), groups(192, 8, 2)), 531, 101, "f32"),
    "gram-stacked": (schedule(gram(8, 2), dmma(32, 4, 4)), 401, 101, "f64"),
    "gram-matmuls": (schedule(gram(8, 2, 64)), 300, 75, "f32"),
    "gram-streamed": (schedule(STREAMED_GRAM), 1100, 43, "f32"),
    "gram-streamed-f64": (schedule(STREAMED_GRAM), 2100, 43, "f64"),
    "look-ahead": (LOOK_AHEAD, 271, 250, "f32"),
    "look-ahead-gram": (
        schedule(
            panel(6, 2),
            "look_ahead = true",
            "gram = #kx.wide_gram<columns = 32, blocks = 4>",
            TAIL,
        ),
        301,
        290,
        "f32",
    ),
    "rest": (
        schedule(
            panel(8), update(4), "look_ahead = true", rest(panel(4), update(2), *WIDE)
        ),
        203,
        230,
        "f32",
    ),
    "rest-twice": (
        schedule(
            panel(8), rest(panel(6), dmma(32, 8), rest(panel(2), dmma(16, 4), TAIL))
        ),
        230,
        221,
        "f64",
    ),
    "wide": (schedule(*WIDE), 47, 301, "f32"),
    "wide-tail": (schedule(panel(4), update(2), *WIDE), 101, 190, "f32"),
    "matmuls-deep": (schedule(panel(6, 2).replace("= 64", "= 288")), 310, 330, "f32"),
    "matmuls": (schedule(panel(6), TAIL), 171, 150, "f32"),
    "matmuls-cluster": (schedule(panel(2, 4)), 201, 135, "f64"),
    "streamed": (schedule(STREAMED), 301, 43, "f32"),
    "streamed-wide": (schedule(STREAMED), 43, 70, "f64"),
}

# Schedules that hold a whole matrix: in part of a warp, a warp, a block by columns
# and by rows, and a cluster.
TILES = {
    name: (schedule(f"tail = #kx.resident<{tile}>"), m, n, element)
    for name, (tile, m, n, element) in {
        "lanes": ("lanes = 1 x 8, warps = 1 x 1, registers = 8 x 1", 7, 5, "f32"),
        "warp": ("lanes = 4 x 8, warps = 1 x 1, registers = 6 x 3", 19, 23, "f64"),
        "columns": ("lanes = 4 x 8, warps = 1 x 2, registers = 12 x 3", 47, 41, "f32"),
        "rows": ("lanes = 8 x 4, warps = 4 x 1, registers = 4 x 4", 90, 13, "f32"),
        "cluster": (
            "lanes = 4 x 8, warps = 2 x 1, registers = 8 x 4, blocks = 4",
            201,
            30,
            "f64",
        ),
    }.items()
}


def for_small_matrices():
    """Each kind of schedule, with rows and columns that it holds.

    None has a tail that would take a small matrix from its panels.
    """
    return {
        name: (text.replace(f", {TAIL}", ""), m, n)
        for name, (text, m, n, _) in (SCHEDULES | TILES).items()
        if m >= n and "dmma" not in text
    }
