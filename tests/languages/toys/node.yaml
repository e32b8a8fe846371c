language: typescript
needs: [node, npm]
runner: node:test
source: src/calc.ts
tests: test/calc.test.ts
cases:
  calc.test::calc > adds: passed
  calc.test::script: passed
  calc.test::later: skipped
script_case: calc.test::script
coverage: 0.3333  # add's line; not that of `never`, nor main.ts
without_tests:
  test/empty.test.ts: "export {};"
leaving_out_tests:
  package.json: '{"type": "module", "scripts": {"test": "echo ok"}}'
files:
  package.json: |
    {"type": "module", "scripts": {"test": "tsx --test --test-reporter=spec test/*.test.ts"},
     "devDependencies": {"tsx": "4"}}
  src/calc.ts: |
    // Neither comments nor types are lines that can run.
    export interface Pair {
      a: number;
    }
    export function add(a: number, b: number): number {
      return a + b;
    }
    export function never(): number {
      return 0;
    }
  src/main.ts: |
    console.log("never loaded");
  test/calc.test.ts: |
    import assert from "node:assert";
    import { execSync } from "node:child_process";
    import { describe, test } from "node:test";
    import { add } from "../src/calc.ts";
    describe("calc", () => { test("adds", () => assert.equal(add(1, 2), 3)); });
    test("script", () => { execSync("sh $TOY_SCRIPT", { stdio: "ignore" }); });
    test.skip("later", () => {});
