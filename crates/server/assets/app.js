// Sends forms to the API, keeps live pages up to date, and handles keyboard navigation.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/**
 * The HTML that the server last sent for each live region. An unchanged region is not replaced, which keeps its state.
 * @type {Map<string, string>}
 */
const lastHtml = new Map([...main.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));

/** @param {boolean} isOnline */
function showConnection(isOnline) {
  document.getElementById("offline")?.toggleAttribute("hidden", isOnline);
}

async function refresh() {
  const reply = await fetch(location.href);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const regions = [...page.querySelectorAll("[data-live]")];
  if (regions.length !== lastHtml.size) return location.reload();
  document.title = page.title;
  main.dataset.poll = page.querySelector("main")?.dataset.poll ?? "";
  for (const region of regions.filter((region) => region.innerHTML !== lastHtml.get(region.id))) {
    const old = document.getElementById(region.id);
    const focused = old?.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    lastHtml.set(region.id, region.innerHTML);
    old?.replaceWith(region);
    [...region.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
}

let isStale = false;
let isRefreshing = false;

/** Refreshes the page. Calls are coalesced, so at most one request is in flight. */
async function refreshSoon() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale) {
    isStale = false;
    await refresh().then(() => showConnection(true), () => showConnection(false));
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  isRefreshing = false;
}

/** @type {EventSource | undefined} */
let events;

/** Opens the event stream, or closes it while the page is hidden: browsers allow few connections per server. */
function listen() {
  events?.close();
  if (!main.dataset.events || document.hidden) return;
  events = new EventSource(main.dataset.events);
  events.addEventListener("entry", refreshSoon);
  events.addEventListener("activity", refreshSoon);
  events.addEventListener("error", () => showConnection(false));
}

listen();
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => events?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
if (main.dataset.poll) setInterval(() => main.dataset.poll && !document.hidden && refreshSoon(), Number(main.dataset.poll));

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button If the button has a name, that field is sent as `true`.
 */
async function send(form, button) {
  const flag = button?.getAttribute("name");
  // The API refuses a field that a route does not take, and one form may serve several routes.
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  const body = { ...Object.fromEntries(filled), ...(flag ? { [flag]: true } : {}) };
  const reply = await fetch(button?.getAttribute("formaction") ?? form.action, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await reply.json();
  if (!reply.ok) throw new Error([answer.message, answer.hint].filter(Boolean).join("; "));
  const next = reply.status === 202 && answer.run ? `/runs/${encodeURIComponent(answer.run)}` : form.dataset.then;
  if (next) location.assign(next);
  else location.reload();
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).catch((error) => {
    form.querySelector("output")?.replaceChildren(error.message);
    form.ariaBusy = null;
  });
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = [...main.querySelectorAll("a")].filter((link) => "stop" in link.dataset);
  const at = stops.findIndex((stop) => stop === document.activeElement);
  if (event.key === "j") stops[at + 1]?.focus();
  if (event.key === "k") stops[Math.max(at - 1, 0)]?.focus();
  [...document.querySelectorAll("a")].find((link) => link.dataset.key === event.key)?.click();
});
