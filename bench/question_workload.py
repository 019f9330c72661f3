"""Writes the inputs of `replay` and `access`, on the project of `cedar_workload`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from ipaddress import IPv4Address
from itertools import islice
from pathlib import Path
from random import Random

import cedar_workload

SAMPLED_RECORDS = 50_000
EDIT = ("principal.level >= resource.level", "principal.level > resource.level")
NETWORKS = (IPv4Address("10.0.0.0"), IPv4Address("10.0.0.0"), IPv4Address("100.0.0.0"))


def write_project(folder: Path, policies: int, entities: int) -> None:
    """Two versions, `old` and `new`, which differ in one policy if there are enough."""
    cedar_workload.write(folder, policies, 0, entities)
    text = (folder / "policies.cedar").read_text()
    for name, version in (("old", text), ("new", text.replace(*EDIT, 1))):
        (folder / f"{name}.cedar").write_text(version)
        (folder / f"{name}.yaml").write_text(
            f"schemaVersion: 1\npolicies: {name}.cedar\n"
            "schema: schema.cedarschema\nentities: entities.json\n"
        )


def write_log(folder: Path, records: int) -> None:
    write_project(folder, 100, 1_000)
    for name, count in (("log.jsonl", records), ("sample.jsonl", min(records, SAMPLED_RECORDS))):
        with (folder / name).open("w") as log:
            log.writelines(islice(lines(folder), count))


def lines(folder: Path) -> Iterator[str]:
    """Each record has an address of its own, so no request and no context occurs twice."""
    ids: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entity in json.loads((folder / "entities.json").read_bytes()):
        kind, name = entity["uid"]["type"], entity["uid"]["id"]
        ids[kind, name.split("/")[0]].append(json.dumps(f'{kind}::"{name}"'))
    tenants = [tenant for kind, tenant in ids if kind == "Tenant"]
    actions = [json.dumps(f'Action::"{action}"') for action in cedar_workload.ACTIONS]
    rng = Random(0)
    for number in range(1 << 24):
        tenant = rng.choice(tenants)
        home = tenant if rng.random() < 0.95 else rng.choice(tenants)
        user, document = rng.choice(ids["User", home]), rng.choice(ids["Document", tenant])
        mfa = "true" if rng.random() < 0.8 else "false"
        ip = f'{{"__extn": {{"fn": "ip", "arg": "{rng.choice(NETWORKS) + number}"}}}}'
        yield (
            f'{{"principal": {user}, "action": {rng.choice(actions)}, "resource": {document}, '
            f'"context": {{"mfa": {mfa}, "ip": {ip}}}}}\n'
        )
