"""Rows for proofs and searches, on projects of the shapes that real ones have."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import workloads
from measure import Command, execute
from rows import MB, MUTANTS, PROVED, SOLVER, Baseline, Row, Setup, Target, need_program

FIXTURE = "authorization.tests.yaml"
EQUIVALENT = r"^Verdict: equivalent\. The edits change no decision"


def project(setup: Setup, shape: str, size: int) -> tuple[Path, str]:
    """Its folder, and its shape and size as text."""
    size = setup.sized(size, 3)
    return workloads.shape(setup.binary, shape, size), f"`{shape} {size}`"


def compare(setup: Setup, folder: Path) -> Command:
    need_program(SOLVER)
    old = folder / "old.yaml"
    return Command([setup.binary, "diff", folder / FIXTURE, "--old", old], EQUIVALENT)


def lint(setup: Setup, folder: Path) -> Command:
    """Findings are right for some shapes, so the status is whatever a first run gives."""
    need_program(SOLVER)
    command = Command([setup.binary, "lint", folder / FIXTURE], r"^What is proved assumes")
    return replace(command, status=workloads.status_of(command))


def conditions_diff(setup: Setup) -> Row:
    folder, label = project(setup, "conditions", 300)
    files = [folder / name for name in ("old.cedar", "policies.cedar", "schema.cedarschema")]
    loop = Command([setup.baseline, "equivalent", *files], r"^(\d+)$", 4)
    baseline = Baseline("A loop over `cedar-policy-symcc`", loop)
    return Row(f"`diff`, {label}", compare(setup, folder), baseline, Target(slower=1.4, seconds=2))


def conditions_lint(setup: Setup) -> Row:
    folder, label = project(setup, "conditions", 300)
    return Row(f"`lint`, {label}", lint(setup, folder), None, Target(seconds=10))


def conditions_mutate(setup: Setup) -> Row:
    folder, label = project(setup, "conditions", 300)
    scoped, scoped_label = project(setup, "scoped", 300)
    baseline = Baseline(scoped_label, setup.mutate(scoped / FIXTURE))
    return Row(f"`mutate`, {label}", setup.mutate(folder / FIXTURE), baseline, Target(slower=3))


def links_lint(setup: Setup) -> Row:
    folder, label = project(setup, "links", 20_000)
    return Row(f"`lint`, {label}", lint(setup, folder), None, Target(seconds=5))


def links_diff(setup: Setup) -> Row:
    folder, label = project(setup, "links", 20_000)
    target = Target(seconds=3, peak_bytes=560 * MB)
    return Row(f"`diff`, {label}", compare(setup, folder), None, target)


def links_claim(setup: Setup) -> Row:
    need_program(SOLVER)
    folder, label = project(setup, "links", 20_000)
    target = Target(seconds=3, peak_bytes=400 * MB)
    return Row(f"A `forAll`, {label}", setup.test(1, folder / "proofs.yaml"), None, target)


def prove(size: int, seconds: float) -> Callable[[Setup], Row]:
    def row(setup: Setup) -> Row:
        need_program(SOLVER)
        folder, label = project(setup, "wide", size)
        command = replace(setup.mutate(folder / FIXTURE, "--prove"), summary=PROVED)
        return Row(f"`mutate --prove`, {label}", command, None, Target(seconds=seconds))

    return row


def suggest(setup: Setup) -> tuple[Command, str]:
    folder, label = project(setup, "roles", 6)
    out = folder / "suggested.yaml"
    command = setup.mutate(folder / FIXTURE, "--suggest", out)
    return replace(command, summary=rf"{MUTANTS}\.\nWrote \d+ tests", writes=out), label


def roles_suggest(setup: Setup) -> Row:
    need_program(SOLVER)
    command, label = suggest(setup)
    return Row(f"`mutate --suggest`, {label}", command, None, Target(seconds=2))


def roles_search(setup: Setup) -> Row:
    command, label = suggest(setup)
    command = replace(command, variables={"CVC5": "no-such-solver"})
    work = f"`mutate --suggest` without the solver, {label}"
    return Row(work, command, None, Target(seconds=5))


def fixtures(setup: Setup) -> Row:
    folder, label = project(setup, "fixtures", 50)
    count = len(list((folder / "tests").iterdir()))
    one = Baseline("One of them", setup.test(1, folder / "tests" / "f0.tests.yaml"))
    return Row(f"`test`, {label}", setup.test(count, folder / "tests"), one, Target(slower=2))


def fixtures_mutate(setup: Setup) -> Row:
    folder, label = project(setup, "fixtures", 50)
    one, _ = execute(setup.mutate(folder / "tests" / "f0.tests.yaml"))
    target = Target(peak_bytes=2 * one.peak_bytes)
    work = f"`mutate`, {label}, in twice the memory of one"
    return Row(work, setup.mutate(folder / "tests"), None, target)


SHAPE_ROWS: dict[str, Callable[[Setup], Row]] = {
    "conditions-diff": conditions_diff,
    "conditions-lint": conditions_lint,
    "conditions-mutate": conditions_mutate,
    "links-lint": links_lint,
    "links-diff": links_diff,
    "links-claim": links_claim,
    "wide-10": prove(10, seconds=4),
    "wide-100": prove(100, seconds=60),
    "roles": roles_suggest,
    "roles-search": roles_search,
    "fixtures": fixtures,
    "fixtures-mutate": fixtures_mutate,
}
