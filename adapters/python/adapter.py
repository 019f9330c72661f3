"""Answers both of precedent's engine protocols with cedarpy.

precedent test PATH --engine 'python3 adapters/python/adapter.py' --engine-protocol 2
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cedarpy

Json = dict[str, Any]

# cedarpy names a policy that fails only in the text of the error.
FAILING_POLICY = re.compile(r"error while evaluating policy `(.*?)`: ", re.DOTALL)
# And only the text tells a request that breaks the schema from one that cannot be read.
BREAKS_SCHEMA = re.compile(r"is not (valid for|declared)")
NO_POLICIES: Json = {"staticPolicies": {}, "templates": {}, "templateLinks": []}


class RefusedError(Exception):
    """The binding does not accept a file. The arguments are the part and the message."""


def main() -> None:
    # Bytes, because the protocol is UTF-8 whatever the locale.
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
            reply = {1: answer_prepared, 2: answer_written}[message["protocol"]](message)
        except RefusedError as refusal:
            reply = {"refused": refusal.args[0], "message": refusal.args[1]}
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # noqa: BLE001 - the binding's panics are not Exceptions
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)


def answer_prepared(message: Json) -> Json:
    """Protocol 1. cedarpy names text policies by position, so `ids` leads back to ours."""
    texts = {name: it for name, it in message["policies"].items() if isinstance(it, str)}
    trees = {name: it for name, it in message["policies"].items() if not isinstance(it, str)}
    ids = {f"policy{n}": name for n, name in enumerate(texts)}
    ids |= {f"json{n}": name for n, name in enumerate(trees)}
    static = {f"json{n}": tree for n, tree in enumerate(trees.values())}
    as_json = json.dumps(NO_POLICIES | {"staticPolicies": static})
    text = "\n".join(texts.values())
    policies = cedarpy.PolicySet.from_json_str(as_json).with_added_str(text)

    schema = None
    if isinstance(message["schema"], str):
        schema = cedarpy.Schema.from_str(message["schema"])
    elif message["schema"] is not None:
        schema = cedarpy.Schema.from_json_str(json.dumps(message["schema"]))
    entities = cedarpy.Entities.from_json_str(json.dumps(message["entities"]), schema)

    reply: Json = {"responses": []}
    for request in message["requests"]:
        # Given a schema, cedarpy always validates the request. Nothing else needs it here:
        # the store already has its actions, and the context's values carry their escapes.
        checked_by = schema if request["validateRequest"] else None
        response = decide(request, policies, entities, checked_by, ids)
        if "refused" in response:
            response = {"error": response["message"]}
        reply["responses"].append(response)
    if schema is not None:
        # The validator takes only text.
        text += f"\n{cedarpy.policies_from_json_str(as_json)}"
        reply["valid"] = cedarpy.validate_policies(text, schema).validation_passed
    return reply


def answer_written(message: Json) -> Json:
    """Protocol 2."""
    with reading("policies"):
        policies = parse_policies(message["policies"], message["links"])
    with reading("schema"):
        schema = parse_schema(message["schema"])
    with reading("entities"):
        entities = cedarpy.Entities.from_json_str(message["entities"], schema)

    reply: Json = {"responses": []}
    for request in message["requests"]:
        response = decide(request, policies, entities, schema, {})
        # The schema says how to read the context even if the request is not held to it.
        if not request["validateRequest"] and BREAKS_SCHEMA.search(response.get("message", "")):
            response = decide(request, policies, entities, None, {})
        reply["responses"].append(response)
    # The validator takes only text, which cannot hold a link.
    if schema is not None and not any(template["links"] for template in policies.templates()):
        reply["invalidPolicies"] = invalid_policies(message["policies"], schema)
    return reply


@contextmanager
def reading(part: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise RefusedError(part, str(error)) from error


def parse_policies(file: Json, links: list[Json]) -> cedarpy.PolicySet:
    if file["format"] == "json":
        policies = cedarpy.PolicySet.from_json_str(file["text"])
    else:
        policies = cedarpy.PolicySet.from_str(file["text"])
    for link in links:
        policies = policies.with_linked(link["templateId"], link["newId"], link["values"])
    return policies


def parse_schema(file: Json | None) -> cedarpy.Schema | None:
    if file is None:
        return None
    if file["format"] == "json":
        return cedarpy.Schema.from_json_str(file["text"])
    return cedarpy.Schema.from_str(file["text"])


def invalid_policies(file: Json, schema: cedarpy.Schema) -> dict[str, str]:
    if file["format"] == "cedar":
        errors = cedarpy.validate_policies(file["text"], schema).errors
        return {error.policy_id: error.error for error in errors}
    # Text has no ids, so each policy is validated by itself.
    invalid = {}
    trees = json.loads(file["text"])
    for key in ("staticPolicies", "templates"):
        for name, tree in trees[key].items():
            text = cedarpy.policies_from_json_str(json.dumps(NO_POLICIES | {key: {name: tree}}))
            for error in cedarpy.validate_policies(text, schema).errors:
                invalid[name] = error.error
    return invalid


def decide(
    request: Json,
    policies: cedarpy.PolicySet,
    entities: cedarpy.Entities,
    schema: cedarpy.Schema | None,
    ids: dict[str, str],
) -> Json:
    query = {key: request[key] for key in ("principal", "action", "resource", "context")}
    result = cedarpy.is_authorized(query, policies, entities, schema)
    errors = result.diagnostics.errors
    if result.decision is cedarpy.Decision.NoDecision:
        return {"refused": "request", "message": "; ".join(errors)}
    failing = [found[1] for it in errors if (found := FAILING_POLICY.match(it))]
    return {
        "decision": "allow" if result.allowed else "deny",
        "reason": [ids.get(it, it) for it in result.diagnostics.reasons],
        "errors": [ids.get(it, it) for it in failing]
        if len(failing) == len(errors)
        else len(errors),
    }


if __name__ == "__main__":
    main()
