"""Answers precedent's engine protocol with cedarpy.

precedent test PATH --engine 'python3 adapters/python/adapter.py'
"""

import json
import re
import sys
from typing import Any

import cedarpy

Json = dict[str, Any]

# cedarpy names a policy that fails only in the text of the error.
FAILING_POLICY = re.compile(r"error while evaluating policy `(\w+)`")


class Policies:
    """A policy set. cedarpy names text policies by position, so `ids` leads back to ours."""

    def __init__(self, policies: dict[str, str | Json]) -> None:
        texts = {name: it for name, it in policies.items() if isinstance(it, str)}
        trees = {name: it for name, it in policies.items() if not isinstance(it, str)}
        self.ids = {f"policy{n}": name for n, name in enumerate(texts)}
        self.ids |= {f"json{n}": name for n, name in enumerate(trees)}
        static = {f"json{n}": tree for n, tree in enumerate(trees.values())}
        self.json = json.dumps({"staticPolicies": static, "templates": {}, "templateLinks": []})
        self.text = "\n".join(texts.values())
        self.parsed = cedarpy.PolicySet.from_json_str(self.json).with_added_str(self.text)

    def are_valid(self, schema: cedarpy.Schema) -> bool:
        # The validator takes only text.
        text = f"{self.text}\n{cedarpy.policies_from_json_str(self.json)}"
        return cedarpy.validate_policies(text, schema).validation_passed


def main() -> None:
    # Bytes, because the protocol is UTF-8 whatever the locale.
    for line in sys.stdin.buffer:
        try:
            reply = answer(json.loads(line))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # noqa: BLE001 - the binding's panics are not Exceptions
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)


def answer(message: Json) -> Json:
    if message["protocol"] != 1:
        return {"error": f"unknown protocol {message['protocol']}"}
    policies = Policies(message["policies"])
    schema = parse_schema(message["schema"])
    entities = cedarpy.Entities.from_json_str(json.dumps(message["entities"]), schema)
    reply: Json = {
        "responses": [decide(it, policies, entities, schema) for it in message["requests"]]
    }
    if schema is not None:
        reply["valid"] = policies.are_valid(schema)
    return reply


def parse_schema(schema: str | Json | None) -> cedarpy.Schema | None:
    if schema is None:
        return None
    if isinstance(schema, str):
        return cedarpy.Schema.from_str(schema)
    return cedarpy.Schema.from_json_str(json.dumps(schema))


def decide(
    request: Json, policies: Policies, entities: cedarpy.Entities, schema: cedarpy.Schema | None
) -> Json:
    # Given a schema, cedarpy always validates the request. Nothing else needs it here:
    # the store already has its actions, and the context's values carry their escapes.
    checked_by = schema if request["validateRequest"] else None
    query = {key: request[key] for key in ("principal", "action", "resource", "context")}
    result = cedarpy.is_authorized(query, policies.parsed, entities, checked_by)
    errors = result.diagnostics.errors
    if result.decision is cedarpy.Decision.NoDecision:
        return {"error": "; ".join(errors)}
    failing = [policies.ids[found[1]] for it in errors if (found := FAILING_POLICY.match(it))]
    return {
        "decision": "allow" if result.allowed else "deny",
        "reason": [policies.ids[it] for it in result.diagnostics.reasons],
        "errors": failing if len(failing) == len(errors) else len(errors),
    }


if __name__ == "__main__":
    main()
