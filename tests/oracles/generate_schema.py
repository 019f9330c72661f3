"""Prints the schema that the official generator makes of the tools on stdin, as Cedar's JSON."""

import json
import sys

from cedar_mcp_schema_generator import generate_schema

STUB = """
namespace AgentCore {
  @mcp_principal("User") entity OAuthUser;
  @mcp_resource("Gateway") entity Gateway;
}
"""
# What an AgentCore gateway sets.
OPTIONS = ("includeOutputs", "objectsAsRecords", "flattenNamespaces", "numbersAsDecimal")

result = generate_schema(STUB, json.load(sys.stdin), config=dict.fromkeys(OPTIONS, True))
if not result["isOk"]:
    sys.exit(result["error"])
print(result["schemaJson"])
