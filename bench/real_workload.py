"""Cedar projects of shapes that real ones have, on which an analysis can easily be slow.

Each has `authorization.tests.yaml` with a matrix, and `proofs.yaml` with a claim that holds. The
policies of `same.yaml` are spelt differently in one place, and those of `narrow.yaml` allow less.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Entity = dict[str, Any]
VERBS = ("view", "edit", "delete")
EDITED = "principal.level > 1"


@dataclass(frozen=True)
class Shape:
    schema: list[str]
    policies: list[str]
    entities: list[Entity]
    resources: list[str]
    """The types in the matrix."""
    settings: str = ""
    """More lines of the fixture."""


def entity(kind: str, name: str, parent: str | None = None, /, **attrs: object) -> Entity:
    """`parent` is a type and an id, with a space between."""
    parents = [dict(zip(("type", "id"), parent.split(), strict=True))] if parent else []
    return {"uid": {"type": kind, "id": name}, "attrs": attrs, "parents": parents}


def reference(kind: str, name: str) -> Entity:
    return {"__entity": {"type": kind, "id": name}}


def policy(name: str, effect: str, clause: str, *scope: str) -> str:
    """`scope` has only the parts that are constrained."""
    written = {part.split()[0]: part for part in scope}
    parts = ", ".join(written.get(it, it) for it in ("principal", "action", "resource"))
    return f'@id("{name}") {effect} ({parts}) {clause};'


def permit(name: str, condition: str, *scope: str) -> str:
    return policy(name, "permit", f"when {{ {condition} }}", *scope)


def forbid(name: str, condition: str, *scope: str) -> str:
    return policy(name, "forbid", f"when {{ {condition} }}", *scope)


def in_role(name: str) -> str:
    return f'principal in Role::"{name}"'


def actions(*names: str) -> str:
    uids = [f'Action::"{name}"' for name in names]
    return f"action == {uids[0]}" if len(uids) == 1 else f"action in [{', '.join(uids)}]"


def saas(size: int) -> Shape:
    """SIZE resource types with four actions each, three types of principal, roles and tenants."""
    schema = [
        "entity Tenant, Role; entity Project in [Tenant];",
        "entity User, Bot, Key in [Role] { tenant: Tenant, banned: Bool, level: Long };",
        "action read, write;",
    ]
    reading, writing = 'action in Action::"read"', 'action in Action::"write"'
    policies = [
        policy("tenant", "forbid", "unless { principal.tenant == resource.tenant }"),
        permit("admin", EDITED, in_role("admin")),
        policy("viewer", "permit", "unless { resource.private }", in_role("viewer"), reading),
        policy("mfa", "forbid", "unless { context.mfa }", "principal is User", writing),
    ]
    tenant, owner = reference("Tenant", "t"), reference("User", "u1")
    entities = [entity("Tenant", "t"), entity("Role", "admin"), entity("Role", "viewer")]
    for n, role in enumerate(["admin", "viewer", "ops0"]):
        entities.append(
            entity("User", f"u{n}", f"Role {role}", tenant=tenant, banned=False, level=2)
        )
    for n in range(size):
        attributes = "tenant: Tenant, owner: User, private: Bool, state: String"
        schema.append(f"entity R{n} in [Project] {{ {attributes} }};")
        types = f"principal: [User, Bot, Key], resource: R{n}, context: {{ mfa: Bool }}"
        schema.append(f"action get{n}, list{n} in read appliesTo {{ {types} }};")
        schema.append(f"action update{n}, delete{n} in write appliesTo {{ {types} }};")
        own = ("principal is User", f"resource is R{n}")
        policies.append(permit(f"owner{n}", "resource.owner == principal", *own))
        staff = (in_role(f"ops{n}"), actions(f"get{n}", f"update{n}"))
        policies.append(permit(f"ops{n}", 'resource.state != "locked"', *staff))
        entities.append(entity("Role", f"ops{n}"))
        entities.append(
            entity(f"R{n}", "r", tenant=tenant, owner=owner, private=False, state="open")
        )
    resources = [f"R{n}" for n in range(size)]
    return Shape(schema, policies, entities, resources, "context: { mfa: true }\n")


def kubernetes(size: int) -> Shape:
    """Eight verbs that each apply to all SIZE resource types, which have nested records."""
    labels = "labels: Set<{ key: String, value: String }>"
    schema = [
        f"type Meta = {{ name: String, namespace?: String, {labels} }};",
        "entity Group;",
        "entity User, ServiceAccount, Node in [Group] { name: String, banned: Bool, level: Long };",
    ]
    entities = [entity("Group", f"g{n}") for n in range(20)]
    for n in range(3):
        entities.append(entity("User", f"u{n}", f"Group g{n}", name=f"u{n}", banned=False, level=2))
    nested = "{ a?: String, b?: Long, c?: Set<String>, d?: { x?: Bool, y?: String } }"
    spec = ", ".join(f"f{n}?: {nested}" for n in range(12))
    kinds = [f"K{n}" for n in range(size)]
    for kind in kinds:
        schema.append(f"entity {kind} {{ metadata: Meta, spec?: {{ {spec} }} }};")
        entities.append(entity(kind, "r", metadata={"name": "r", "namespace": "ns0", "labels": []}))
    types = f"principal: [User, ServiceAccount, Node], resource: [{', '.join(kinds)}]"
    verbs = "get, list, watch, create, update, patch, delete, connect"
    schema.append(f"action {verbs} appliesTo {{ {types} }};")
    policies = [permit("admin", EDITED, 'principal in Group::"g0"')]
    for n in range(1, 20):
        inside = f'resource.metadata has namespace && resource.metadata.namespace == "ns{n}"'
        scope = (f'principal in Group::"g{n}"', actions("get", "list", "update"))
        policies.append(permit(f"ns{n}", inside, *scope))
    protected = 'resource.metadata.labels.contains({ key: "protected", value: "true" })'
    policies.append(forbid("system", protected, actions("delete")))
    return Shape(schema, policies, entities, kinds[:5])


def documents(
    policies: list[str],
    entities: list[Entity],
    user: str = "",
    doc: str = "",
    context: str = "",
    settings: str = "",
) -> Shape:
    """A project of users, roles and documents, with more attributes for each."""
    types = f"principal: User, resource: Doc, context: {{ {context} }}"
    schema = [
        "entity Role in [Role];",
        f"entity User in [Role] {{ banned: Bool, level: Long{user} }};",
        f"entity Doc {{ level: Long{doc} }};",
        f"action {', '.join(VERBS)} appliesTo {{ {types} }};",
    ]
    policies = [permit("admin", EDITED, in_role("r0")), *policies]
    return Shape(schema, policies, entities, ["Doc"], settings)


def few_entities(user: dict[str, Any], doc: dict[str, Any]) -> list[Entity]:
    entities = [entity("Role", "r0"), entity("Doc", "d", None, level=1, **doc)]
    for n, role in enumerate(["Role r0", None, None]):
        entities.append(entity("User", f"u{n}", role, banned=False, level=n + 2, **user))
    return entities


def hierarchy(size: int) -> Shape:
    """SIZE fixed roles in chains of ten under one root, each with a policy."""
    entities, policies = [entity("Role", "r0"), entity("Doc", "d", level=1)], []
    for n in range(1, size):
        entities.append(entity("Role", f"r{n}", f"Role r{n - 1 if n % 10 else 0}"))
        scope = (in_role(f"r{n}"), actions(VERBS[n % 3]))
        policies.append(permit(f"p{n}", f"resource.level == {n}", *scope))
    for n in range(3):
        entities.append(entity("User", f"u{n}", f"Role r{n * 7 % size}", banned=False, level=2))
    return documents(policies, entities, settings="assume: { fixed: [Role] }\n")


def patterns(size: int) -> Shape:
    """SIZE `like` patterns on a path, of which one in five is in a forbid."""
    policies = []
    for n in range(size):
        if n % 5 == 4:
            policies.append(forbid(f"p{n}", f'resource.path like "*/secret{n}/*"'))
        else:
            path = f"/api/v1/svc{n}/*" + "/items/*" * (n % 2)
            policies.append(permit(f"p{n}", f'resource.path like "{path}"', actions(VERBS[n % 3])))
    entities = few_entities({}, {"path": "/api/v1/svc0/x"})
    return documents(policies, entities, doc=", path: String")


def extensions(size: int) -> Shape:
    """SIZE policies on office hours, expiry, amounts and networks."""
    policies, time = [], "context.now.toTime()"
    for n in range(1, size):
        conditions = [
            f'{time} >= duration("{n % 9}h") && {time} < duration("{n % 9 + 9}h")',
            f"context.now.durationSince(resource.created).toDays() < {n}",
            f'context.amount.lessThan(decimal("{n}00.0"))',
            f'context.ip.isInRange(ip("10.{n % 256}.0.0/16"))',
            f'context.now.toDate() <= resource.created.offset(duration("{n}d"))',
        ]
        policies.append(permit(f"p{n}", conditions[n % 5], in_role(f"r{n}"), actions(VERBS[n % 3])))
    policies.append(forbid("night", f'{time} >= duration("22h")', actions("delete")))
    return documents(
        policies,
        few_entities({}, {"created": "2026-01-01"}),
        doc=", created: datetime",
        context="now: datetime, amount: decimal, ip: ipaddr",
        settings="context: { now: 2026-07-31T09:00:00Z, amount: 12.50, ip: 10.0.0.7 }\n",
    )


def sets(size: int) -> Shape:
    """Lists of SIZE allowed names, blocked names and scopes, and of a quarter as many groups."""
    users, blocked, scopes = (
        json.dumps([f"{stem}{n}" for n in range(size)]) for stem in ("user", "bad", "s")
    )
    groups = ", ".join(f'Role::"g{n}"' for n in range(max(size // 4, 1)))
    policies = [
        permit("listed", f"{users}.contains(principal.name)", actions("view")),
        forbid("blocked", f"{blocked}.contains(principal.name)"),
        permit("scopes", f"principal.scopes.containsAny({scopes})", actions("edit")),
        permit("groups", f"principal in [{groups}]", actions("delete")),
    ]
    entities = few_entities({"name": "user1", "scopes": ["s1"]}, {})
    return documents(policies, entities, user=", name: String, scopes: Set<String>")


def files(shape: Shape) -> dict[str, str]:
    policies = "\n".join([*shape.policies, forbid("banned", "principal.banned")]) + "\n"

    def fixture(name: str, test: str = "") -> str:
        inputs = f"policies: {name}.cedar\nschema: schema.cedarschema\nentities: entities.json\n"
        tests = f"tests:\n  - {test}\n" if test else ""
        return f"schemaVersion: 1\n{inputs}{shape.settings}{tests}"

    axes = f"principals: [User]\n      resources: [{', '.join(shape.resources)}]"
    claim = "{ id: banned-never, forAll: { when: principal.banned }, expect: { outcome: deny } }"
    return {
        "schema.cedarschema": "\n".join(shape.schema) + "\n",
        "entities.json": json.dumps(shape.entities),
        "policies.cedar": policies,
        "same.cedar": policies.replace(EDITED, "principal.level >= 2"),
        "narrow.cedar": policies.replace(EDITED, "principal.level > 2"),
        "same.yaml": fixture("same"),
        "narrow.yaml": fixture("narrow"),
        "authorization.tests.yaml": fixture("policies", f"id: grid\n    matrix:\n      {axes}"),
        "proofs.yaml": fixture("policies", claim),
    }


SHAPES: dict[str, Callable[[int], Shape]] = {
    shape.__name__: shape for shape in (saas, kubernetes, hierarchy, patterns, extensions, sets)
}
