language: typescript
needs: [node, npm, oxlint]
runner: vitest
source: src/calc.ts
tests: src/calc.test.ts
cases:
  src/calc.test.ts::calc > adds: passed
  src/calc.test.ts::script: passed
  src/calc.test.ts::later: skipped
script_case: src/calc.test.ts::script
coverage: 0.25  # add's line; not the two of `never`, nor main.ts
findings: 1
dependencies: [vitest]
build_output: [dist/calc.js]
quickest_seconds: 4
stale_reports:
  report.json: '{"testResults": [{"name": "a", "status": "passed", "assertionResults": [{"ancestorTitles": [], "title": "old", "status": "passed"}]}]}'
leaving_out_tests:
  vitest.config.ts: |
    export default { test: { include: ["nothing/**"], exclude: ["src/**"] } };
with_registry:
  package.json: '{"devDependencies": {"absent-package": "1"}}'
registry_variables: {npm_config_registry: $REGISTRY, npm_config_fetch_retries: "0"}
files:
  package.json: |
    {"type": "module", "scripts": {"test": "npm run unit", "unit": "vitest run"},
     "devDependencies": {"vitest": "4"}}
  vitest.config.ts: |
    export default { test: { coverage: { exclude: ["src/main.ts"], thresholds: { lines: 99 } } } };
  src/calc.ts: |
    export function add(a: number, b: number): number {
      return a + b;
    }
    export function never(): number {
      debugger;
      return 0;
    }
  src/main.ts: |
    console.log("never loaded");
  src/calc.test.ts: |
    import { execSync } from "node:child_process";
    import { describe, expect, test } from "vitest";
    import { add } from "./calc";
    describe("calc", () => test("adds", () => expect(add(1, 2)).toBe(3)));
    test("script", () => { execSync("sh $TOY_SCRIPT", { stdio: "ignore" }); });
    test.skip("later", () => {});
