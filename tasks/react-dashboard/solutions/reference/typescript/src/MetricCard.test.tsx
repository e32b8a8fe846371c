import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { MetricCard } from "./MetricCard.tsx";

test.each(["up", "down", "stable"] as const)("a card says that the trend is %s", (trend) => {
  const metric = { id: "a", name: "Visitors", value: 18250, trend };
  const text = renderToStaticMarkup(<MetricCard metric={metric} />).replace(/<[^>]+>/g, " ");
  expect(text).toMatch(new RegExp(`Visitors +18,250 .* ${trend}`));
});
