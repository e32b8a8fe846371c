import type { Plugin, PreviewServer, ViteDevServer } from "vite";
import type { Metric } from "../src/metrics.ts";

const SAMPLE: Metric[] = [
  { id: "orders", name: "Orders today", value: 412, trend: "up" },
  { id: "visitors", name: "Visitors", value: 18250, trend: "up" },
  { id: "refunds", name: "Refunds", value: 7, trend: "down" },
  { id: "tickets", name: "Open tickets", value: 31, trend: "stable" },
];

function serve(server: ViteDevServer | PreviewServer): void {
  server.middlewares.use("/api/metrics", (_request, response) => {
    response.setHeader("Content-Type", "application/json");
    response.end(JSON.stringify(SAMPLE));
  });
}

export function mockApi(): Plugin {
  return { name: "mock-api", configureServer: serve, configurePreviewServer: serve };
}
