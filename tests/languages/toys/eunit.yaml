language: erlang
needs: [rebar3]
runner: rebar3
source: src/calc.erl
tests: test/calc_tests.erl
cases:
  calc_tests::adds_test: passed
  calc_tests::script_test: passed
script_case: calc_tests::script_test
coverage: 0.5  # the body of `add`; not that of `never`
findings: 1
build_output: [_build/default/lib/old/src/calc.erl]
quickest_seconds: 2
leaving_out_tests:
  rebar.config: "{eunit_tests, [{module, lists}]}."
with_registry:
  rebar.config: '{deps, [{absent, {git, "$REGISTRY/absent.git", {tag, "1"}}}]}.'
files:
  rebar.config: "{deps, []}."
  src/toy.app.src: |
    {application, toy, [{vsn, "1"}]}.
  src/calc.erl: |
    -module(calc).
    -export([add/2, never/1]).
    add(A, B) ->
        A + B.
    never(Unused) ->
        0.
  test/calc_tests.erl: |
    -module(calc_tests).
    -include_lib("eunit/include/eunit.hrl").
    adds_test() -> ?assertEqual(3, calc:add(1, 2)).
    script_test() -> ?assertEqual("0\n", os:cmd("sh $TOY_SCRIPT >/dev/null 2>&1; echo $?")).
