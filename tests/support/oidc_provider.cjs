// A real OpenID provider. Its people are in people.json, which a test may rewrite at any time.
const { readFileSync } = require("node:fs");
const { createRequire } = require("node:module");

const [port, callback, modules] = process.argv.slice(2);
const people = () => JSON.parse(readFileSync("people.json"));

import(createRequire(`${modules}/`).resolve("oidc-provider")).then(({ default: Provider }) => {
  const provider = new Provider(`http://localhost:${port}`, {
    clients: [{ client_id: "ullage", client_secret: "secret", redirect_uris: [callback] }],
    claims: { email: ["email", "email_verified"], profile: ["preferred_username", "groups"] },
    pkce: { required: () => true },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people()[sub] }) }),
  });
  provider.listen(port, "127.0.0.1");
});
