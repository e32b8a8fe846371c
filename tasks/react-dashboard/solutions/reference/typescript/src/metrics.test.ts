import { afterEach, expect, test, vi } from "vitest";
import { fetchMetrics, filterByName, type Metric } from "./metrics.ts";

const orders: Metric = { id: "a", name: "Orders today", value: 412, trend: "up" };
const refunds: Metric = { id: "b", name: "Refunds", value: 7, trend: "down" };

afterEach(() => {
  vi.unstubAllGlobals();
});

test("the filter keeps names that contain the text, in any case", () => {
  expect(filterByName([orders, refunds], "TODAY")).toEqual([orders]);
  expect(filterByName([orders, refunds], "")).toEqual([orders, refunds]);
});

test("only a good status gives metrics", async () => {
  vi.stubGlobal("fetch", async () => Response.json([orders]));
  await expect(fetchMetrics()).resolves.toEqual([orders]);
  vi.stubGlobal("fetch", async () => Response.json([], { status: 503 }));
  await expect(fetchMetrics()).rejects.toThrow("503");
});
