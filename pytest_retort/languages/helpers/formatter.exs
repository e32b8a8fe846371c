# An ExUnit formatter. Appends [id, outcome, message] as JSON for each test to $RETORT_CASES,
# and at the end what `cover` counted, as LCOV, to $RETORT_LINES.
defmodule Retort.Formatter do
  use GenServer

  def init(_options), do: {:ok, nil}

  def handle_cast({:test_finished, test}, state) do
    {outcome, message} = outcome(test)
    name = String.replace_prefix(to_string(test.name), "test ", "")
    fields = ["#{inspect(test.module)}::#{name}", outcome, message]
    append("RETORT_CASES", ["[", Enum.map_join(fields, ",", &json_text/1), "]\n"])
    {:noreply, state}
  end

  def handle_cast({:suite_finished, _times}, state) do
    modules = if Process.whereis(:cover_server), do: apply(:cover, :modules, []), else: []
    append("RETORT_LINES", Enum.map(modules, &lcov/1))
    {:noreply, state}
  end

  def handle_cast(_event, state), do: {:noreply, state}

  defp outcome(%{state: nil}), do: {"passed", ""}
  defp outcome(%{state: {kind, _}}) when kind in [:skipped, :excluded], do: {"skipped", ""}
  defp outcome(%{state: {:invalid, _}}), do: {"failed", "setup_all failed"}

  defp outcome(%{state: {:failed, failures}} = test) do
    {"failed", ExUnit.Formatter.format_test_failure(test, failures, 1, 80, fn _, text -> text end)}
  end

  defp lcov(module) do
    {:ok, lines} = apply(:cover, :analyse, [module, :calls, :line])
    counts = for {{_, line}, calls} <- lines, line > 0, do: "DA:#{line},#{calls}\n"
    ["SF:#{module.module_info(:compile)[:source]}\n" | counts]
  end

  defp json_text(text) do
    escape = fn <<byte>> -> "\\u00" <> Base.encode16(<<byte>>) end
    "\"" <> Regex.replace(~r/[\x00-\x1f"\\]/, text, escape) <> "\""
  end

  defp append(variable, data), do: File.write!(System.fetch_env!(variable), data, [:append])
end
