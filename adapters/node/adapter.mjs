// Answers both of precedent's engine protocols with @cedar-policy/cedar-wasm:
//   precedent test PATH --engine 'node adapters/node/adapter.mjs' --engine-protocol 2

import { createRequire } from "node:module";
import { stdin, stdout } from "node:process";

/**
 * @import * as Cedar from "@cedar-policy/cedar-wasm/nodejs"
 *
 * @typedef {Omit<Cedar.AuthorizationCall, "policies" | "schema" | "entities">} Request
 * @typedef {{ format: "cedar" | "json", text: string }} File
 *
 * @typedef {object} Prepared
 * @property {1} protocol
 * @property {Record<string, Cedar.Policy>} policies
 * @property {Cedar.Schema | null} schema
 * @property {Cedar.Entities} entities
 * @property {Request[]} requests
 *
 * @typedef {object} Written
 * @property {2} protocol
 * @property {File} policies
 * @property {Cedar.TemplateLink[]} links
 * @property {File | null} schema
 * @property {string} entities
 * @property {(Omit<Request, "context"> & { context: string })[]} requests
 */

/** The binding keeps what it has parsed by name, so each message replaces the last. */
const CURRENT = "current";

// A number holds 53 bits, an object cannot repeat a key, and the binding rejects a BigInt. But it
// reads its arguments through JSON.stringify. So JSON text travels as a string that starts with a
// lone surrogate, which no Cedar string can hold, and loses its quotes there. JSON.rawJSON would
// do only for numbers, and only from Node 21 on.
const STRING_OR_LONG = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d{16,})/g;
const MARKED = /"\\ud800([^"\\]*(?:\\.[^"\\]*)*)"/g;
const { stringify } = JSON;
JSON.stringify = (value) => stringify(value).replace(MARKED, (_, text) => JSON.parse(`"${text}"`));

const SPACE_AND_COMMENTS = /^(?:\p{White_Space}|\/\/[^\n\r]*)*/u;

/** The binding does not accept a file or a request. */
class Refusal extends Error {
  /**
   * @param {string} part
   * @param {string} message
   */
  constructor(part, message) {
    super(message);
    this.reply = { refused: part, message };
  }
}

let cedar = loadCedar();
// An exception skips Rust's clean-up, which can leave the instance unusable.
let hasThrown = false;

// Not readline, which also ends a line at U+2028 and U+2029 in newer versions of Node.
let pending = "";
for await (const chunk of stdin.setEncoding("utf8")) {
  const lines = chunk.split("\n");
  lines[0] = pending + lines[0];
  pending = lines.pop();
  for (const line of lines) stdout.write(`${stringify(reply(line))}\n`);
}

/** @param {string} line */
function reply(line) {
  if (hasThrown) [cedar, hasThrown] = [loadCedar(), false];
  try {
    /** @type {Prepared | Written} */
    const message = parseExactly(line);
    if (message.protocol === 1) return answerPrepared(message);
    if (message.protocol === 2) return answerWritten(message);
    return { error: "unknown protocol" };
  } catch (error) {
    if (error instanceof Refusal) return error.reply;
    hasThrown = true;
    return { error: String(error) };
  }
}

/** @param {Prepared} message */
function answerPrepared({ policies: staticPolicies, schema, entities, requests }) {
  const policies = { staticPolicies };
  try {
    const shared = prepare(policies, schema, entities);
    const responses = requests.map((request) => {
      const response = decide(() => ({ ...request, ...shared }));
      return "refused" in response ? { error: response.message } : response;
    });
    if (schema === null) return { responses };
    return { valid: validationErrors(policies, schema).length === 0, responses };
  } catch (error) {
    if (error instanceof Refusal) return { error: error.message };
    throw error;
  }
}

/** @param {Written} message */
function answerWritten(message) {
  const policies = policySet(message.policies, message.links);
  const schemaFile = message.schema;
  const schema =
    schemaFile?.format === "json" ? verbatim("schema", schemaFile.text) : (schemaFile?.text ?? null);
  const entities = verbatim("entities", message.entities);
  const shared = prepare(policies, schema, entities);
  read("entities", () => cedar.checkParseEntities({ entities, schema }));
  const responses = message.requests.map((request) =>
    decide(() => ({ ...request, ...shared, context: verbatim("request", request.context) })),
  );
  if (schema === null) return { responses };
  const invalid = validationErrors(policies, schema).map((it) => [it.policyId, it.error.message]);
  return { invalidPolicies: Object.fromEntries(invalid), responses };
}

/**
 * @param {File} file
 * @param {Cedar.TemplateLink[]} templateLinks
 * @returns {Cedar.PolicySet}
 */
function policySet({ format, text }, templateLinks) {
  if (format === "json") {
    const whole = verbatim("policies", text);
    if (templateLinks.length === 0) return whole;
    const set = parseExactly(text);
    return { ...set, templateLinks: [set?.templateLinks, ...templateLinks].flat() };
  }
  const parts = read("policies", () => cedar.policySetTextToParts(text));
  if (parts.policy_templates.length === 0) return { staticPolicies: text, templateLinks };

  // The binding takes templates apart from policies, and does not say where each one stood.
  /** @type {Record<string, string>[]} */
  const [staticPolicies, templates] = [{}, {}];
  const all = [...parts.policies, ...parts.policy_templates];
  let rest = text;
  for (let position = 0; position < all.length; position++) {
    rest = rest.replace(SPACE_AND_COMMENTS, "");
    const part = all.find((it) => rest.startsWith(it));
    if (part === undefined) throw new Error("the binding has reworded a policy");
    (parts.policies.includes(part) ? staticPolicies : templates)[`policy${position}`] = part;
    rest = rest.slice(part.length);
  }
  return { staticPolicies, templates, templateLinks };
}

/**
 * @param {Cedar.PolicySet} policies
 * @param {Cedar.Schema | null} schema
 * @param {Cedar.Entities} entities
 * @returns what the calls for all requests share
 */
function prepare(policies, schema, entities) {
  read("policies", () => cedar.preparsePolicySet(CURRENT, policies));
  if (schema === null) return { preparsedPolicySetId: CURRENT, entities };
  read("schema", () => cedar.preparseSchema(CURRENT, schema));
  return { preparsedPolicySetId: CURRENT, preparsedSchemaName: CURRENT, entities };
}

/**
 * @param {Cedar.PolicySet} policies
 * @param {Cedar.Schema} schema
 */
function validationErrors(policies, schema) {
  const call = () => cedar.validate({ schema, policies, validationSettings: { mode: "strict" } });
  return read("policies", call).validationErrors;
}

/** @param {() => Cedar.StatefulAuthorizationCall} call */
function decide(call) {
  try {
    const whole = call();
    const { decision, diagnostics } = read("request", () => cedar.statefulIsAuthorized(whole)).response;
    const errors = diagnostics.errors.map((error) => error.policyId);
    return { decision, reason: diagnostics.reason, errors };
  } catch (error) {
    if (error instanceof Refusal) return error.reply;
    throw error;
  }
}

/**
 * Makes a call that may refuse a part. A crash is no refusal.
 *
 * @template {{ type: "success" } | { type: "failure", errors: Cedar.DetailedError[] }} Answer
 * @param {string} part
 * @param {() => Answer} call
 */
function read(part, call) {
  let result;
  try {
    result = call();
  } catch (error) {
    hasThrown = true;
    // JSON of the wrong shape gets a plain Error.
    throw error instanceof Error && error.name === "Error" ? new Refusal(part, error.message) : error;
  }
  if (result.type === "failure") {
    throw new Refusal(part, result.errors.map((error) => error.message).join("; "));
  }
  return /** @type {Extract<Answer, { type: "success" }>} */ (result);
}

/**
 * @param {string} part
 * @param {string} text
 * @returns {any} a stand-in, which reaches the binding as this JSON text
 */
function verbatim(part, text) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Refusal(part, String(error));
  }
  return `\ud800${text}`;
}

/** @param {string} text JSON, whose long integers become stand-ins */
function parseExactly(text) {
  return JSON.parse(text.replace(STRING_OR_LONG, (all, long) => (long ? `"\\ud800${long}"` : all)));
}

/** @returns {typeof Cedar} a new WebAssembly instance */
function loadCedar() {
  const require = createRequire(import.meta.url);
  const path = require.resolve("@cedar-policy/cedar-wasm/nodejs");
  delete require.cache[path];
  return require(path);
}
