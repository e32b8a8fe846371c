language: typescript
needs: [node, npm, bun]
runner: bun test
source: src/calc.ts
tests: src/calc.test.ts
cases:
  calc::adds: passed
  script: passed
  later: skipped
script_case: script
coverage: 0.3333  # add's line; not that of `never`, nor main.ts
files:
  package.json: '{"scripts": {"test": "bun test"}}'
  src/calc.ts: |
    export function add(a: number, b: number): number {
      return a + b;
    }
    export function never(): number {
      return 0;
    }
  src/main.ts: |
    console.log("never loaded");
  src/calc.test.ts: |
    import { execSync } from "node:child_process";
    import { describe, expect, test } from "bun:test";
    import { add } from "./calc";
    describe("calc", () => test("adds", () => expect(add(1, 2)).toBe(3)));
    test("script", () => { execSync("sh $TOY_SCRIPT", { stdio: "ignore" }); });
    test.skip("later", () => {});
