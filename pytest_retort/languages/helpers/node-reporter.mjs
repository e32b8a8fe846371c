// A node:test reporter: appends [id, outcome, message] for each test to $RETORT_CASES.
import { appendFileSync } from "node:fs";
import { parse, resolve } from "node:path";

export default async function* report(events) {
  const open = new Map(); // for each file, the names of the suites around the current test
  for await (const { type, data } of events) {
    if (type === "test:stderr") yield data.message;
    if (!["test:start", "test:pass", "test:fail"].includes(type)) continue;
    const names = [...(open.get(data.file) ?? []).slice(0, data.nesting), data.name];
    open.set(data.file, names);
    if (type === "test:start") continue;

    const error = data.details?.error;
    // Node reports a file as one test if it holds none, or does not load.
    const isFile = data.nesting === 0 && resolve(data.name) === data.file;
    const isSuite = data.details?.type === "suite";
    if (isFile || (isSuite && (!error || error.failureType === "subtestsFailed"))) continue;

    const outcome = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    const id = `${parse(data.file ?? "").name}::${names.join(" > ")}`;
    const message = String(error?.cause?.message ?? error?.message ?? "");
    appendFileSync(process.env.RETORT_CASES, JSON.stringify([id, outcome, message]) + "\n");
  }
}
