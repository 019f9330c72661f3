"""Rows for each analysis on each shape of `real_workload.py`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import Command
from rows import MB, SOLVER, Baseline, Row, Setup, Target, need_program
from shape_rows import EQUIVALENT, FIXTURE, lint, project

USUAL_SIZES = {
    "saas": 30,
    "kubernetes": 60,
    "hierarchy": 30,
    "patterns": 200,
    "extensions": 40,
    "sets": 200,
}
TARGET = Target(seconds=2, peak_bytes=300 * MB, growth=15, grown_seconds=5)


def diff(setup: Setup, folder: Path, old: str, summary: str, status: int) -> Command:
    arguments: list[str | Path] = [setup.binary, "diff", folder / FIXTURE, "--old", folder / old]
    return Command([*arguments, "--quiet"], summary, status=status)


def claims(setup: Setup, folder: Path) -> Command:
    return Command([setup.binary, "claims", folder / FIXTURE], r"^[1-9]\d* claims? proved")


ANALYSES: dict[str, tuple[str, Callable[[Setup, Path], Command]]] = {
    "test": ("`test`", lambda setup, folder: setup.test(None, folder / FIXTURE)),
    "claim": ("A `forAll`", lambda setup, folder: setup.test(1, folder / "proofs.yaml")),
    "lint": ("`lint`", lint),
    "claims": ("`claims`", claims),
    "mutate": ("`mutate`", lambda setup, folder: setup.mutate(folder / FIXTURE)),
    "same": ("`diff` with no change", partial(diff, old="same.yaml", summary=EQUIVALENT, status=0)),
    "gain": (
        "`diff` with a gain",
        partial(diff, old="narrow.yaml", summary=r"^Verdict: widened", status=1),
    ),
}


def analysis(shape: str, name: str, setup: Setup) -> Row:
    need_program(SOLVER)
    folder, label = project(setup, shape, USUAL_SIZES[shape])
    work, command = ANALYSES[name]
    return Row(f"{work}, {label}", command(setup, folder), None, TARGET)


def against_loop(shape: str, envs_each: int, setup: Setup) -> Row:
    """`envs_each` is the number of request environments for each resource type."""
    row = analysis(shape, "same", setup)
    folder, _ = project(setup, shape, USUAL_SIZES[shape])
    files = [folder / name for name in ("same.cedar", "policies.cedar", "schema.cedarschema")]
    envs = envs_each * setup.sized(USUAL_SIZES[shape], 3)
    loop = Command([setup.baseline, "equivalent", *files], r"^(\d+)$", envs)
    baseline = Baseline("A loop over `cedar-policy-symcc`", loop)
    return Row(row.work, row.command, baseline, Target(faster=5))


REAL_ROWS: dict[str, Callable[[Setup], Row]] = {
    f"{shape}-{name}": partial(analysis, shape, name) for shape in USUAL_SIZES for name in ANALYSES
}
LOOP_ROWS: dict[str, Callable[[Setup], Row]] = {
    "saas-loop": partial(against_loop, "saas", 12),
    "kubernetes-loop": partial(against_loop, "kubernetes", 24),
}
