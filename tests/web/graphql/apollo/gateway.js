// node gateway.js URL QUERY: composes the subgraph at URL with one of our own, which knows
// objects by their ids alone, and prints what Apollo's gateway answers.
const { composeServices } = require("@apollo/composition");
const { ApolloGateway, LocalGraphQLDataSource, RemoteGraphQLDataSource } = require("@apollo/gateway");
const { ApolloServer } = require("@apollo/server");
const { ApolloServerPluginUsageReportingDisabled } = require("@apollo/server/plugin/disabled");
const { buildSchema, parse } = require("graphql");

const [url, query] = process.argv.slice(2);

const EXHIBITION = `
  extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])
  type Query { highlights: [MuseumObject]! }
  type MuseumObject @key(fields: "id", resolvable: false) { id: ID! }`;

function exhibition() {
  const schema = buildSchema("type Query { highlights: [MuseumObject]! } type MuseumObject { id: ID! }");
  schema.getQueryType().getFields().highlights.resolve = () => [{ id: "lamp" }, { id: "jug" }];
  return new LocalGraphQLDataSource(schema);
}

function compose(services) {
  const { errors, supergraphSdl } = composeServices(services);
  if (errors) throw new Error(errors.join("\n"));
  return supergraphSdl;
}

async function main() {
  const reply = await fetch(`${url}?query={_service{sdl}}`);
  const regesta = { name: "regesta", url, typeDefs: parse((await reply.json()).data._service.sdl) };
  compose([regesta]);
  const gateway = new ApolloGateway({
    supergraphSdl: compose([regesta, { name: "exhibition", url: "local", typeDefs: parse(EXHIBITION) }]),
    buildService: ({ name }) => (name === "regesta" ? new RemoteGraphQLDataSource({ url }) : exhibition()),
  });
  const server = new ApolloServer({ gateway, plugins: [ApolloServerPluginUsageReportingDisabled()] });
  const { body } = await server.executeOperation({ query });
  await server.stop();
  console.log(JSON.stringify(body.singleResult));
}

main();
