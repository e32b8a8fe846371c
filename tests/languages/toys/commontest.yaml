language: erlang
needs: [rebar3]
runner: rebar3
source: src/calc.erl
tests: test/calc_SUITE.erl
cases:
  calc_SUITE::adds: passed
  calc_SUITE::script: passed
  calc_SUITE::later: skipped
script_case: calc_SUITE::script
coverage: 0.5  # the body of `add`; not that of `never`
without_tests:
  test/empty_SUITE.erl: "-module(empty_SUITE). -export([all/0]). all() -> []."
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
  test/calc_SUITE.erl: |
    -module(calc_SUITE).
    -export([all/0, init_per_suite/1, end_per_suite/1, adds/1, script/1, later/1]).
    all() -> [adds, script, later].
    init_per_suite(Config) -> Config.
    end_per_suite(_) -> ok.
    adds(_) -> 3 = calc:add(1, 2).
    script(_) -> "0\n" = os:cmd("sh $TOY_SCRIPT >/dev/null 2>&1; echo $?").
    later(_) -> {skip, "not yet"}.
