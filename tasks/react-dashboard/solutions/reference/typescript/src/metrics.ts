export type Trend = "up" | "down" | "stable";

export interface Metric {
  id: string;
  name: string;
  value: number;
  trend: Trend;
}

export async function fetchMetrics(signal?: AbortSignal): Promise<Metric[]> {
  const response = await fetch("/api/metrics", { signal });
  if (!response.ok) {
    throw new Error(`the server answered ${response.status}`);
  }
  return response.json();
}

export function filterByName(metrics: Metric[], text: string): Metric[] {
  return metrics.filter((metric) => metric.name.toLowerCase().includes(text.toLowerCase()));
}
