language: typescript
needs: [node, npm]
runner: jest
source: src/calc.ts
tests: tests/calc.test.ts
cases:
  tests/calc.test.ts::calc > adds: passed
  tests/calc.test.ts::script: passed
  tests/calc.test.ts::later: skipped
script_case: tests/calc.test.ts::script
coverage: 0.3333  # add's line; not that of `never`, nor main.ts
leaving_out_tests:
  jest.config.json: '{"testMatch": ["**/nothing"], "testPathIgnorePatterns": ["tests"]}'
files:
  package.json: |
    {"scripts": {"test": "jest --runInBand"},
     "devDependencies": {"jest": "30", "@babel/preset-typescript": "7",
                         "@babel/plugin-transform-modules-commonjs": "7"}}
  .babelrc: |
    {"presets": ["@babel/preset-typescript"], "plugins": ["@babel/plugin-transform-modules-commonjs"]}
  jest.config.json: '{"coverageThreshold": {"global": {"lines": 99}}}'
  src/calc.ts: |
    export function add(a: number, b: number): number {
      return a + b;
    }
    export function never(): number {
      return 0;
    }
  src/main.ts: |
    console.log("never loaded");
  tests/calc.test.ts: |
    import { execSync } from "node:child_process";
    import { add } from "../src/calc";
    describe("calc", () => { test("adds", () => { expect(add(1, 2)).toBe(3); }); });
    test("script", () => { execSync("sh $TOY_SCRIPT", { stdio: "ignore" }); });
    test.skip("later", () => {});
