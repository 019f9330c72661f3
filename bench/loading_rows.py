"""Rows for the cost of loading: many entities, a project that is all start-up, and inference."""

from collections.abc import Callable
from dataclasses import replace

import workloads
from measure import Command
from rows import LARGE, Baseline, Row, Setup, Target, sample

ENTITY_BYTES = 3_000


def crowd(setup: Setup) -> Row:
    entities = setup.sized(1_000_000, 100)
    folder = workloads.shape(setup.binary, "crowd", entities)
    files = [folder / "entities.json", folder / "schema.cedarschema"]
    # The schema's four actions count too.
    official = Command([setup.baseline, "entities", *files], r"^(\d+)$", entities + 4)
    baseline = Baseline("`Entities::from_json_file`", official)
    command = setup.test(1, folder / "authorization.tests.yaml")
    target = Target(slower=1, peak_bytes=entities * ENTITY_BYTES)
    return Row(f"`test`, `crowd {entities}`", command, baseline, target)


def start_up(setup: Setup) -> Row:
    version = Baseline("`--version`", Command([setup.binary, "--version"], r"^precedent \d"))
    return replace(sample(setup), baseline=version, target=Target(slower=2.2))


def inference(setup: Setup) -> Row:
    folder, _, label = setup.cedar_workload(LARGE)
    policies = ["-p", str(folder / "policies.cedar")]
    schema = ["-s", str(folder / "schema.cedarschema")]
    validate = Command([setup.binary, "validate", *policies, *schema], r"^Policies: (\d+)")
    command = Command([setup.binary, "schema", *policies], r"^action .* appliesTo")
    baseline = Baseline("`validate` with their schema", validate)
    return Row(f"`schema`, {label.split()[0]} policies", command, baseline, Target(slower=2))


LOADING_ROWS: dict[str, Callable[[Setup], Row]] = {
    "crowd": crowd,
    "start-up": start_up,
    "inference": inference,
}
