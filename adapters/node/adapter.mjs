// Answers precedent's engine protocol with @cedar-policy/cedar-wasm:
//   precedent test PATH --engine 'node adapters/node/adapter.mjs'

import { createRequire } from "node:module";
import { stdin, stdout } from "node:process";

/**
 * @import * as Cedar from "@cedar-policy/cedar-wasm/nodejs"
 *
 * @typedef {object} Message
 * @property {number} protocol
 * @property {Record<string, Cedar.Policy>} policies
 * @property {Cedar.Schema | null} schema
 * @property {Cedar.Entities} entities
 * @property {Omit<Cedar.AuthorizationCall, "policies" | "schema" | "entities">[]} requests
 *
 * @typedef {{ error: string }} Failure
 * @typedef {{ decision: Cedar.Decision, reason: string[], errors: string[] } | Failure} Response
 * @typedef {{ valid?: boolean, responses: Response[] } | Failure} Reply
 */

/** The binding keeps what it has parsed by name, so each message replaces the last. */
const CURRENT = "current";

// A number holds 53 bits and the binding rejects a BigInt, but it reads its arguments through
// JSON.stringify. So a long integer travels as a string that starts with a lone surrogate, which
// no Cedar string can hold, and loses its quotes there. JSON.rawJSON would do, from Node 21 on.
const STRING_OR_LONG = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d{16,})/g;
const MARKED_LONG = /"\\ud800(-?\d+)"/g;
const { stringify } = JSON;
JSON.stringify = (value) => stringify(value).replace(MARKED_LONG, "$1");

let cedar = loadCedar();

// Not readline, which also ends a line at U+2028 and U+2029 in newer versions of Node.
let pending = "";
for await (const chunk of stdin.setEncoding("utf8")) {
  const lines = chunk.split("\n");
  lines[0] = pending + lines[0];
  pending = lines.pop();
  for (const line of lines) stdout.write(`${stringify(reply(line))}\n`);
}

/**
 * @param {string} line
 * @returns {Reply}
 */
function reply(line) {
  try {
    const marked = line.replace(STRING_OR_LONG, (all, long) => (long ? `"\\ud800${long}"` : all));
    return answer(JSON.parse(marked));
  } catch (error) {
    // An exception skips Rust's clean-up, which can leave the instance unusable.
    cedar = loadCedar();
    return { error: String(error) };
  }
}

/**
 * @param {Message} message
 * @returns {Reply}
 */
function answer({ protocol, policies: staticPolicies, schema, entities, requests }) {
  if (protocol !== 1) return { error: `unknown protocol ${protocol}` };
  const policies = { staticPolicies };
  const parsed = cedar.preparsePolicySet(CURRENT, policies);
  if (parsed.type === "failure") return failure(parsed);
  const shared = { preparsedPolicySetId: CURRENT, entities };
  if (schema === null) return { responses: requests.map((it) => decide({ ...it, ...shared })) };

  const parsedSchema = cedar.preparseSchema(CURRENT, schema);
  if (parsedSchema.type === "failure") return failure(parsedSchema);
  const validation = cedar.validate({ schema, policies, validationSettings: { mode: "strict" } });
  if (validation.type === "failure") return failure(validation);
  return {
    valid: validation.validationErrors.length === 0,
    responses: requests.map((it) => decide({ ...it, ...shared, preparsedSchemaName: CURRENT })),
  };
}

/**
 * @param {Cedar.StatefulAuthorizationCall} call
 * @returns {Response}
 */
function decide(call) {
  const result = cedar.statefulIsAuthorized(call);
  if (result.type === "failure") return failure(result);
  const { decision, diagnostics } = result.response;
  const errors = diagnostics.errors.map((error) => error.policyId);
  return { decision, reason: diagnostics.reason, errors };
}

/**
 * @param {{ errors: Cedar.DetailedError[] }} result
 * @returns {Failure}
 */
function failure({ errors }) {
  return { error: errors.map((error) => error.message).join("; ") };
}

/** @returns {typeof Cedar} a new WebAssembly instance */
function loadCedar() {
  const require = createRequire(import.meta.url);
  const path = require.resolve("@cedar-policy/cedar-wasm/nodejs");
  delete require.cache[path];
  return require(path);
}
