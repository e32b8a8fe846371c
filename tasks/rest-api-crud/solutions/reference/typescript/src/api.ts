import { createServer, type Server } from "node:http";
import { text } from "node:stream/consumers";
import { InvalidBook, parseDraft } from "./book.js";
import type { Store } from "./store.js";

type Answer = [status: number, body?: unknown];

export function booksServer(store: Store): Server {
  return createServer(async (request, response) => {
    let answer: Answer;
    try {
      const url = new URL(request.url ?? "/", "http://localhost");
      answer = route(store, request.method, url, await text(request));
    } catch (error) {
      answer = [error instanceof InvalidBook ? 400 : 500, { error: (error as Error).message }];
    }
    response.writeHead(answer[0], { "Content-Type": "application/json" });
    response.end(JSON.stringify(answer[1]));
  });
}

function route(store: Store, method: string | undefined, url: URL, body: string): Answer {
  switch (`${method} ${url.pathname}`) {
    case "GET /health":
      return [200, { status: "ok" }];
    case "GET /books":
      return [200, store.find(url.searchParams.get("author"))];
    case "POST /books":
      return [201, store.add(parseDraft(body))];
  }
  const id = /^\/books\/(\d+)$/.exec(url.pathname)?.[1];
  const book = id && store.get(Number(id));
  if (!book) return [404, { error: "not found" }];
  switch (method) {
    case "GET":
      return [200, book];
    case "PUT":
      return [200, store.update(book.id, parseDraft(body, book))];
    case "DELETE":
      store.delete(book.id);
      return [204];
    default:
      return [405, { error: "method not allowed" }];
  }
}
