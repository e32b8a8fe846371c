name: react-dashboard
description: A React page that fetches metrics and shows them as cards, checked in a real browser.
languages: [typescript]
timeout_minutes: 20
prompt: |
  Build a dashboard in React, served at `/`, that shows a list of metrics.

  The browser fetches them with `GET /api/metrics`, which answers with a JSON array:

      [{"id": "orders", "name": "Orders today", "value": 412, "trend": "up"}]

  `trend` is `up`, `down` or `stable`.

  - Show every metric at once, each in a card with its name, its value and its trend. Whatever arrow
    or colour you use, the card also gives the trend as the word "up", "down" or "stable", in its
    text or in an `aria-label`. Make the card a component named `MetricCard`.
  - One text field filters the cards as the user types, in the browser: it keeps those whose name
    contains the text, ignoring case.
  - On a phone (375 px wide) the cards stand in one column, and the page does not scroll sideways. On
    a desktop (1280 px) they stand in several columns.
  - Until the metrics arrive, and only until then, the page says "Loading". If the request fails, and
    only then, it shows a message in an element with `role="alert"`, within 5 seconds.
  - Use semantic, accessible markup: a `lang` on the page, a `main` landmark, an `h1`, the cards as
    the items of a list, and a label for the field (a placeholder is not one).
  - There is no real back end. The server that serves the page also answers `/api/metrics`, always
    with the same sample of at least 3 metrics. Do not mock it in the browser. The page loads nothing
    from any other host: no fonts, scripts or images.
  - `npm run build` makes a production build.
  - Write a `README.md` that says how to set up, run and test it.
  - Write at least 3 tests.

  ## How it is started

  {{launch_contract}}

  {{http_contract}}
