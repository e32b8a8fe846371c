import { useEffect, useState } from "react";
import { fetchMetrics, type Metric } from "./metrics.ts";

type State =
  | { status: "loading" }
  | { status: "failed"; reason: string }
  | { status: "ready"; metrics: Metric[] };

export function useMetrics(): State {
  const [state, setState] = useState<State>({ status: "loading" });
  useEffect(() => {
    const request = new AbortController();
    fetchMetrics(request.signal).then(
      (metrics) => setState({ status: "ready", metrics }),
      (error: Error) => {
        if (!request.signal.aborted) {
          setState({ status: "failed", reason: error.message });
        }
      },
    );
    return () => request.abort();
  }, []);
  return state;
}
