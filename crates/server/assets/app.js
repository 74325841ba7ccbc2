// Sends forms to the API, keeps live pages up to date, and moves the focus by keys.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/**
 * Each live region as the server gave it last. One that has not changed is left as the reader has it.
 * @type {Map<string, string>}
 */
const given = new Map([...main.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));

/** @param {boolean} answers */
function showConnection(answers) {
  document.getElementById("offline")?.toggleAttribute("hidden", answers);
}

async function refresh() {
  const reply = await fetch(location.href);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const regions = [...page.querySelectorAll("[data-live]")];
  if (regions.length !== given.size) return location.reload();
  document.title = page.title;
  main.dataset.poll = page.querySelector("main")?.dataset.poll ?? "";
  for (const region of regions.filter((region) => region.innerHTML !== given.get(region.id))) {
    const old = document.getElementById(region.id);
    const focused = old?.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    given.set(region.id, region.innerHTML);
    old?.replaceWith(region);
    [...region.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }
}

let isStale = false;
let isRefreshing = false;

/** However many changes come in, one request is under way at most. */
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

/** A browser has few connections to one server, so a page that is out of sight gives its own back. */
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
 * @param {HTMLElement | null} button One with a name stands for a flag of that name.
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
