// Under `retort view`: asks the server, and loads the page anew when a run starts or ends.

const POLL_MILLISECONDS = 2000;
const isLive = "live" in document.documentElement.dataset;

async function askServer(path) {
  const response = await fetch(`/${path}${location.search}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// Never under a reader's hands: they may be typing, or deep in a finished run's transcript.
const isInUse = () =>
  document.activeElement.matches("input, select") ||
  (!byId("page").hidden && !byId("page").querySelector("h1 [data-status=running], h1 [data-status=unscored]"));

async function follow() {
  try {
    const { version, text } = await askServer("state");
    const isOutdated = version !== document.documentElement.dataset.live;
    byId("live").textContent = isOutdated ? "Live: there are new results" : text;
    if (isOutdated && !isInUse()) {
      history.replaceState({ scrollY }, "");
      location.reload();
    } else if (byId("page").querySelector("h1 [data-status=running]")) {
      dispatchEvent(new Event("progress"));
    }
  } catch {
    byId("live").textContent = "The server has stopped";
  }
  setTimeout(follow, POLL_MILLISECONDS);
}

if (isLive) follow();
