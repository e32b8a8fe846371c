import { useState } from "react";
import { MetricCard } from "./MetricCard.tsx";
import { filterByName, type Metric } from "./metrics.ts";
import { useMetrics } from "./useMetrics.ts";

export function App() {
  const state = useMetrics();
  return (
    <main>
      <h1>Metrics</h1>
      {state.status === "loading" && <p role="status">Loading…</p>}
      {state.status === "failed" && <p role="alert">Could not get the metrics: {state.reason}.</p>}
      {state.status === "ready" && <MetricList metrics={state.metrics} />}
    </main>
  );
}

function MetricList({ metrics }: { metrics: Metric[] }) {
  const [text, setText] = useState("");
  const shown = filterByName(metrics, text);
  return (
    <>
      <label htmlFor="filter">Filter by name</label>
      <input id="filter" type="search" value={text} onChange={(e) => setText(e.target.value)} />
      <p role="status">{`${shown.length} of ${metrics.length} shown`}</p>
      <ul className="cards">
        {shown.map((metric) => (
          <MetricCard key={metric.id} metric={metric} />
        ))}
      </ul>
    </>
  );
}
