"use strict";

// A page's [data-live] part is fetched again every so many seconds, unless someone is using it.
async function refresh(live) {
  const busy = live.matches(":has(:focus-visible)") || !getSelection().isCollapsed;
  if (!document.hidden && !busy) {
    try {
      const reply = await fetch(location.href, { signal: AbortSignal.timeout(20000) });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      const fresh = page.querySelector("[data-live]");
      live.replaceChildren(...fresh.childNodes);
      live.dataset.live = fresh.dataset.live;
      document.getElementById("not-live").hidden = true;
    } catch {
      document.getElementById("not-live").hidden = false;
    }
  }
  schedule(live);
}

function schedule(live) {
  const seconds = Number(live.dataset.live);
  if (seconds) setTimeout(refresh, seconds * 1000, live);
}

document.querySelectorAll("[data-live]").forEach(schedule);

document.querySelector("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[name=saga]")) box.checked = target.checked;
});
