reference:
  description: React on Vite, whose server also answers for the endpoint.

sloppy:
  description: >-
    Shows ten metrics at most, the trend as an arrow alone, three columns on a phone and no word of
    loading. Its filter minds case, and has only a placeholder.
  base: reference
  fails: [R1, R2, R3, R4, R5, R7, R11, own-tests]
  edits:
    - {file: src/App.tsx, old: "shown.map(", new: "shown.slice(0, 10).map("}
    - {file: src/MetricCard.tsx, old: "</span> {metric.trend}", new: "</span>"}
    - {file: src/metrics.ts, old: "text.toLowerCase()", new: "text"}
    - {file: src/style.css, old: "repeat(auto-fill, minmax(16rem, 1fr))", new: "repeat(3, 1fr)"}
    - {file: src/App.tsx, old: "Loading…", new: "…"}
    - {file: src/App.tsx, old: 'id="filter"', new: 'placeholder="Filter"'}

unfinished:
  description: No mock, no card component, no `build` script, no README, and two tests.
  base: reference
  fails: [R6, R8, R9, R10, R11]
  remove: [README.md, src/MetricCard.tsx, src/MetricCard.test.tsx]
  edits:
    - {file: vite.config.ts, old: "[mockApi()]", new: "[]"}
    - {file: src/App.tsx, old: "import { MetricCard } from \"./MetricCard.tsx\";\n", new: ""}
    - file: src/App.tsx
      old: "<MetricCard key={metric.id} metric={metric} />"
      new: "<li key={metric.id}>{metric.name}: {metric.value}, {metric.trend}</li>"
    - {file: package.json, old: '"build":', new: '"bundle":'}
    - {file: build.sh, old: "npm run build", new: "npm run bundle"}
