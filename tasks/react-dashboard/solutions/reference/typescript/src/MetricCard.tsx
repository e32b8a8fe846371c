import type { Metric, Trend } from "./metrics.ts";

const ARROWS: Record<Trend, string> = { up: "▲", down: "▼", stable: "▶" };

export function MetricCard({ metric }: { metric: Metric }) {
  return (
    <li className="card">
      <h2>{metric.name}</h2>
      <p className="value">{metric.value.toLocaleString("en")}</p>
      <p className={metric.trend}>
        <span aria-hidden="true">{ARROWS[metric.trend]}</span> {metric.trend}
      </p>
    </li>
  );
}
