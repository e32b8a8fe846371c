#!/usr/bin/env escript
%% cover.escript FILE.coverdata…: prints "module line calls" for each line that can run.
main(Files) ->
    {ok, Server} = cover:start(),
    {ok, Quiet} = file:open("/dev/null", [write]),
    group_leader(Quiet, Server),
    [ok = cover:import(File) || File <- Files],
    {result, Lines, _} = cover:analyse(calls, line),
    [io:format("~s ~b ~b~n", [Module, Line, Calls]) || {{Module, Line}, Calls} <- Lines, Line > 0].
