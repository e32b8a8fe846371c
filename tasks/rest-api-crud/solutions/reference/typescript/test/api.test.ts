import assert from "node:assert/strict";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { type TestContext, test } from "node:test";
import { booksServer } from "../src/api.js";
import { Store } from "../src/store.js";

const emma = { title: "Emma", author: "Jane Austen", year: 1815, isbn: null };

async function service(context: TestContext) {
  const server = booksServer(new Store(":memory:")).listen(0, "127.0.0.1");
  await once(server, "listening");
  context.after(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return (method: string, path: string, body?: unknown) =>
    fetch(`http://127.0.0.1:${port}${path}`, { method, body: JSON.stringify(body) });
}

test("a book can be created, changed and deleted", async (context) => {
  const ask = await service(context);
  assert.equal((await ask("POST", "/books", emma)).status, 201);
  await ask("PUT", "/books/1", { year: 1816 });
  assert.deepEqual(await (await ask("GET", "/books/1")).json(), { ...emma, id: 1, year: 1816 });
  assert.equal((await ask("DELETE", "/books/1")).status, 204);
  assert.equal((await ask("GET", "/books/1")).status, 404);
});

test("the list is filtered by author", async (context) => {
  const ask = await service(context);
  await ask("POST", "/books", emma);
  await ask("POST", "/books", { title: "Middlemarch", author: "George Eliot" });
  const found = await ask("GET", "/books?author=Jane+Austen");
  assert.deepEqual(await found.json(), [{ ...emma, id: 1 }]);
});

test("what is not a book is refused", async (context) => {
  const ask = await service(context);
  for (const body of [[], { title: "Emma" }, { ...emma, title: " " }, { ...emma, year: "1815" }]) {
    assert.equal((await ask("POST", "/books", body)).status, 400);
  }
});
