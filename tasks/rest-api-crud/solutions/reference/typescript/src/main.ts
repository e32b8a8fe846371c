import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { booksServer } from "./api.js";
import { Store } from "./store.js";

const folder = process.env.DATA_DIR ?? "data";
mkdirSync(folder, { recursive: true });
const store = new Store(join(folder, "books.db"));
booksServer(store).listen(Number(process.env.PORT ?? 8000), "127.0.0.1");

process.on("SIGTERM", () => {
  store.close(); // releases the database's lock
  process.exit();
});
