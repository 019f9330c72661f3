"""An AgentCore gateway with many tools, and as many policies."""

import json
from pathlib import Path
from typing import Any

TOOLS_IN_A_TARGET = 10
ARN = "arn:aws:bedrock-agentcore:eu-west-1:111122223333:gateway/ops"
GATEWAY = f'resource == AgentCore::Gateway::"{ARN}"'
FIXTURE = "schemaVersion: 1\nhost: agentcore\npolicies: policies.cedar\ntools: tools.json\n"


def write(folder: Path, size: int) -> None:
    """`old` and `new`, where the second raises one limit and has one more tool."""
    for version, tools, first_limit in (("old", size, 100), ("new", size + 1, 150)):
        project = folder / version
        project.mkdir()
        policies = (policy(n, first_limit if n == 0 else 100 + n) for n in range(size))
        (project / "policies.cedar").write_text("\n".join(policies))
        listed = {"tools": [tool(n) for n in range(tools)]}
        (project / "tools.json").write_text(json.dumps(listed, indent=2))
        (project / "authorization.tests.yaml").write_text(FIXTURE)


def name(n: int) -> str:
    return f"service{n // TOOLS_IN_A_TARGET}___tool{n}"


def tool(n: int) -> dict[str, Any]:
    properties = {
        "account": {"type": "string"},
        "count": {"type": "integer"},
        "price": {"type": "number"},
        "labels": {"type": "array", "items": {"type": "string"}},
        f"option{n % 7}": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    }
    schema = {"type": "object", "properties": properties, "required": ["account", "count"]}
    return {"name": name(n), "description": f"Tool {n}", "inputSchema": schema}


def policy(n: int, limit: int) -> str:
    """Of every ten, eight permit one tool, one permits the whole target, and one forbids."""
    effect, action = "permit", f'action == AgentCore::Action::"{name(n)}"'
    condition = f"{claim('team', f'team{n % 12}')} && context.input.count >= 0"
    condition += f" && context.input.count <= {limit}"
    if n % TOOLS_IN_A_TARGET == TOOLS_IN_A_TARGET - 2:
        action = f'action in AgentCore::Action::"service{n // TOOLS_IN_A_TARGET}"'
        condition = claim("role", "admin")
    elif n % TOOLS_IN_A_TARGET == TOOLS_IN_A_TARGET - 1:
        effect, condition = "forbid", 'context.input.account like "root-*"'
    scope = f"principal is AgentCore::OAuthUser, {action}, {GATEWAY}"
    return f'@id("policy-{n}")\n{effect} ({scope})\nwhen {{ {condition} }};\n'


def claim(key: str, value: str) -> str:
    return f'principal.hasTag("{key}") && principal.getTag("{key}") == "{value}"'
