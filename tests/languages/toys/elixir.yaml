language: elixir
needs: [elixir, mix]
runner: mix test
source: lib/calc.ex
tests: test/calc_test.exs
cases:
  CalcTest::adds "1" + 2: passed
  CalcTest::script: passed
  CalcTest::later: skipped
script_case: CalcTest::script
coverage: 0.5  # the body of `add`; not that of `never`
findings: 1
build_output: [_build/old/calc.ex, deps/other/lib/calc.ex]
quickest_seconds: 2
with_registry:
  mix.exs: |
    defmodule Toy.MixProject do
      use Mix.Project
      def project, do: [app: :toy, version: "0.1.0", deps: [{:absent, "~> 1.0"}]]
    end
registry_variables: {HEX_MIRROR: $REGISTRY, HEX_BUILDS_URL: $REGISTRY}
files:
  mix.exs: |
    defmodule Toy.MixProject do
      use Mix.Project
      def project, do: [app: :toy, version: "0.1.0"]
    end
  lib/calc.ex: |
    defmodule Calc do
      def add(a, b) do
        a + b
      end
      def never(unused) do
        IO.puts("never")
      end
    end
  test/test_helper.exs: ExUnit.start()
  test/calc_test.exs: |
    defmodule CalcTest do
      use ExUnit.Case
      test ~s(adds "1" + 2), do: assert(Calc.add(1, 2) == 3)
      test "script", do: assert({_, 0} = System.shell("sh $TOY_SCRIPT >/dev/null 2>&1"))
      @tag :skip
      test "later", do: :ok
    end
