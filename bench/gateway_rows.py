"""Rows for an AgentCore gateway, whose schema is made from its tools."""

from collections.abc import Callable
from pathlib import Path

import gateway_workload
import workloads
from measure import Command
from rows import SOLVER, Row, Setup, Target, need_program


def gateway(setup: Setup) -> tuple[Path, str]:
    need_program(SOLVER)
    size = setup.sized(200, 10)
    folder = workloads.cached(f"gateway-{size}", gateway_workload.write, size)
    return folder, f"a gateway with {size} tools and {size} policies"


def lint(setup: Setup) -> Row:
    folder, label = gateway(setup)
    command = Command([setup.binary, "lint", folder / "old"], r"no lint findings")
    return Row(f"`lint`, {label}", command, None, Target(seconds=3))


def diff(setup: Setup) -> Row:
    folder, label = gateway(setup)
    new, old = (folder / version / "authorization.tests.yaml" for version in ("new", "old"))
    arguments: list[str | Path] = [setup.binary, "diff", new, "--old", old, "--quiet"]
    command = Command(arguments, r"^Verdict: widened\.", status=1)
    return Row(f"`diff`, {label}", command, None, Target(seconds=3))


GATEWAY_ROWS: dict[str, Callable[[Setup], Row]] = {"gateway-lint": lint, "gateway-diff": diff}
