reference:
  description: React on Vite, whose server also answers for the endpoint.

sloppy:
  description: >-
    Shows ten metrics at most, the trend as an arrow alone, three columns on a phone and no word of
    loading. Its filter minds case, and has only a placeholder. It takes a font from another host,
    and its sample changes.
  base: reference
  fails: [R1, R2, R3, R4, R5, R6, R7, R11, own-tests]
  edits:
    - {file: src/App.tsx, old: "shown.map(", new: "shown.slice(0, 10).map("}
    - {file: src/MetricCard.tsx, old: "</span> {metric.trend}", new: "</span>"}
    - {file: src/metrics.ts, old: "text.toLowerCase()", new: "text"}
    - {file: src/style.css, old: "repeat(auto-fill, minmax(16rem, 1fr))", new: "repeat(3, 1fr)"}
    - {file: src/App.tsx, old: "Loading…", new: "…"}
    - {file: src/App.tsx, old: 'id="filter"', new: 'placeholder="Filter"'}
    - {file: index.html, old: "<title>", new: '<link rel="stylesheet" href="//fonts.invalid/a"><title>'}
    - {file: mock/api.ts, old: "JSON.stringify(SAMPLE)", new: "JSON.stringify(SAMPLE.reverse())"}

unfinished:
  description: >-
    No mock, no card component, no `build` script, no README, and two tests. It filters by a pattern,
    and alerts on an empty list and not on a failure.
  base: reference
  fails: [R3, R5, R6, R8, R9, R10, R11]
  remove: [README.md, src/MetricCard.tsx, src/MetricCard.test.tsx]
  edits:
    - {file: vite.config.ts, old: "[mockApi()]", new: "[]"}
    - {file: src/App.tsx, old: "import { MetricCard } from \"./MetricCard.tsx\";\n", new: ""}
    - file: src/App.tsx
      old: "<MetricCard key={metric.id} metric={metric} />"
      new: "<li key={metric.id}>{metric.name}: {metric.value}, {metric.trend}</li>"
    - {file: package.json, old: '"build":', new: '"bundle":'}
    - {file: build.sh, old: "npm run build", new: "npm run bundle"}
    - file: src/metrics.ts
      old: "metric.name.toLowerCase().includes(text.toLowerCase())"
      new: 'new RegExp(text, "i").test(metric.name)'
    - {file: src/App.tsx, old: '<p role="alert">', new: "<p>"}
    - {file: src/App.tsx, old: '<p role="status">{`', new: '<p role={metrics.length ? "status" : "alert"}>{`'}
