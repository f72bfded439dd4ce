// @ts-check
// Reads requests and their replies as JSON, and prints all in them that GitHub's OpenAPI description or its
// GraphQL schema does not allow. A reply may leave fields out, but may not make any up.

/** @typedef {{method: string, target: string, headers: Record<string, string>, body: any}} Request */
/** @typedef {{status: number, body: any}} Reply */

const fs = require("node:fs");
const path = require("node:path");
const { Ajv } = require("ajv");

/** @type {(file: string) => string} */
const read = (file) => fs.readFileSync(path.join(process.env.NODE_PATH ?? "", "@octokit", file), "utf8");
const description = JSON.parse(read("openapi/generated/api.github.com.json"));
const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });

/** @type {(part: any) => any} */
const resolved = (part) =>
  part.$ref ? part.$ref.split("/").slice(1).reduce((/** @type {any} */ at, /** @type {string} */ key) => at[key], description) : part;

/**
 * Returns the part of a schema that a value uses, with unknown fields forbidden.
 * @type {(schema: any, value: any, isWhole: boolean) => any}
 */
function narrowed(schema, value, isWhole) {
  const { properties, items, required, nullable, oneOf, anyOf, allOf, ...rest } = resolved(schema);
  if (value === null && nullable) return {};
  const choices = oneOf ?? anyOf;
  if (allOf) {
    const fields = allOf.map((/** @type {any} */ part) => resolved(part).properties);
    return narrowed({ properties: Object.assign({}, ...fields) }, value, isWhole);
  }
  if (choices) return { anyOf: choices.map((/** @type {any} */ choice) => narrowed(choice, value, isWhole)) };
  if (items && Array.isArray(value)) return { ...rest, items: value.map((item) => narrowed(items, item, isWhole)) };
  if (!properties) return rest;
  const used = Object.keys(value ?? {}).filter((key) => key in properties);
  const fields = Object.fromEntries(used.map((key) => [key, narrowed(properties[key], value[key], isWhole)]));
  return { ...rest, properties: fields, required: isWhole ? required : undefined, additionalProperties: false };
}

/** @type {(what: string, schema: any, value: any, isWhole: boolean) => string[]} */
function faults(what, schema, value, isWhole) {
  if (!schema) return [`${what} is not described`];
  return ajv.validate(narrowed(schema, value, isWhole), value) ? [] : [`${what}: ${JSON.stringify(ajv.errors)}`];
}

/** @type {(request: Request, reply: Reply) => string[]} */
function restFaults({ method, target, headers, body }, reply) {
  const url = new URL(target, "http://host.invalid");
  const actual = url.pathname.replace(/^\/api\/v3/, "");
  /** @type {(template: string) => RegExpMatchArray | null} */
  const match = (template) => actual.match(`^${template.replace(/\{([^}]+)\}/g, "([^/]+)")}$`);
  const template = Object.keys(description.paths).find((one) => match(one) && description.paths[one][method.toLowerCase()]);
  if (!template) return ["there is no such operation"];
  const operation = description.paths[template][method.toLowerCase()];
  const names = [...template.matchAll(/\{([^}]+)\}/g)].map((name) => name[1]);
  const given = [...names.map((name, at) => [name, match(template)?.[at + 1] ?? ""]), ...url.searchParams];
  /** @type {any[]} */
  const parameters = (operation.parameters ?? []).map(resolved);
  const found = given.flatMap(([name, text]) => {
    const schema = parameters.find((parameter) => parameter.name === name)?.schema;
    return faults(name, schema, schema?.type === "integer" ? Number(text) : text, true);
  });
  /** @type {(part: any) => any} */
  const json = (part) => part && resolved(part).content?.["application/json"]?.schema;
  if (body !== null || operation.requestBody?.required) found.push(...faults("the body", json(operation.requestBody), body, true));
  if ([200, 201].includes(reply.status) && typeof reply.body !== "string") {
    found.push(...faults("the reply", json(operation.responses[reply.status]), reply.body, false));
  }
  const missing = ["user-agent", "x-github-api-version"].filter((name) => !headers[name]);
  return [...found, ...missing.map((name) => `${name} is missing`)];
}

/** @type {import("graphql").GraphQLSchema | undefined} */
let schema;

/** @type {(request: Request) => string[]} */
function graphqlFaults({ body }) {
  const graphql = require("graphql");
  schema ??= graphql.buildSchema(read("graphql-schema/schema.graphql"), { assumeValid: true });
  const document = graphql.parse(body.query);
  const declared = graphql.getOperationAST(document)?.variableDefinitions ?? [];
  const { errors } = graphql.getVariableValues(schema, declared, body.variables);
  return [...graphql.validate(schema, document), ...(errors ?? [])].map((error) => error.message);
}

/** @type {[Request, Reply][]} */
const exchanges = JSON.parse(fs.readFileSync(0, "utf8"));
for (const [request, reply] of exchanges) {
  const found = request.target === "/api/graphql" ? graphqlFaults(request) : restFaults(request, reply);
  for (const fault of found) console.log(`${request.method} ${request.target}: ${fault}`);
}
