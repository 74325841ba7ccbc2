// Sends forms to the API, keeps pages up to date, loads folded parts, and handles keyboard navigation.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));
const OFFLINE = "The server cannot be reached. This page may be out of date, and will catch up by itself.";

/**
 * The HTML that the server sent for each live region and keyed entry. One that is sent unchanged is kept, with
 * whatever has been typed or unfolded in it.
 * @type {WeakMap<Element, string>}
 */
const sentHtml = new WeakMap();

/** @param {ParentNode} root */
function remember(root) {
  for (const element of root.querySelectorAll("[data-live], [data-key]")) sentHtml.set(element, element.outerHTML);
}

/**
 * @param {string} text Empty hides the line.
 * @param {"bad" | "wary" | "good"} tone A "bad" line is about the connection or a file, and goes when that recovers.
 */
function showStatus(text, tone = "bad") {
  statusLine.textContent = text;
  statusLine.className = `notice ${tone}`;
  statusLine.hidden = !text;
}

/** @param {string} url Fetches a page or a part of one. An error's message is ready to be shown. */
async function fetchHtml(url) {
  const reply = await fetch(url, { headers: { Accept: "text/html" } }).catch(() => undefined);
  const text = await reply?.text().catch(() => undefined);
  if (!reply || text === undefined) throw new Error(OFFLINE);
  const page = new DOMParser().parseFromString(text, "text/html");
  if (reply.status === 401) throw new Error("You are signed out. Load the page again to sign in.");
  if (!reply.ok) throw new Error(page.getElementById("refusal")?.textContent ?? OFFLINE);
  return page;
}

/**
 * @param {Element} old
 * @param {Element} region
 */
function replaceRegion(old, region) {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const href = old.contains(focused) && focused?.getAttribute("href");
  const entries = new Map([...old.querySelectorAll("[data-key]")].map((entry) => [sentHtml.get(entry), entry]));
  for (const entry of /** @type {NodeListOf<HTMLElement>} */ (region.querySelectorAll("[data-key]"))) {
    const kept = entries.get(sentHtml.get(entry));
    if (kept) {
      entry.replaceWith(kept);
    } else if (entry.querySelector("form")) {
      // A click that was meant for what stood here before must not answer this.
      entry.inert = true;
      setTimeout(() => (entry.inert = false), 700);
    }
  }
  old.replaceWith(region);
  const link = [...region.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);
  (focused?.isConnected ? focused : link)?.focus({ preventScroll: true });
}

async function refresh() {
  const page = await fetchHtml(location.href);
  if ("failed" in main.dataset) return location.reload();
  document.title = page.title;
  remember(page);
  for (const region of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(region.id);
    if (old && !("frozen" in old.dataset) && sentHtml.get(old) !== sentHtml.get(region)) replaceRegion(old, region);
  }
  if (statusLine.classList.contains("bad")) showStatus("");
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
    // A page that shows an error need not repeat it.
    await refresh().catch((error) => showStatus(main.textContent?.includes(error.message) ? "" : error.message));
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
  for (const name of ["entry", "activity", "error"]) events.addEventListener(name, refreshSoon);
}

function poll() {
  if (!main.dataset.poll || document.hidden) return;
  // A browser gives a stream up for good after an error status.
  if (events?.readyState === EventSource.CLOSED) listen();
  refreshSoon();
}

remember(document);
listen();
document.addEventListener("visibilitychange", () => (document.hidden ? listen() : poll()));
addEventListener("pagehide", () => events?.close());
for (const name of ["online", "offline"]) addEventListener(name, poll);
addEventListener("pageshow", (event) => event.persisted && poll());
if (main.dataset.poll) setInterval(poll, Number(main.dataset.poll));

/** @type {WeakMap<Element, Promise<void>>} */
const loading = new WeakMap();

/** @param {HTMLElement} details Fetches its content. Folding it and unfolding it fetches that again. */
function load(details) {
  const body = details.lastElementChild;
  if (!details.dataset.load || !body) return undefined;
  if (!loading.has(details)) {
    body.replaceChildren(Object.assign(document.createElement("p"), { className: "busy", textContent: "Loading" }));
    const loaded = fetchHtml(details.dataset.load).then(
      (part) => body.replaceChildren(...part.body.childNodes),
      (error) => body.replaceChildren(Object.assign(document.createElement("output"), { textContent: error.message })),
    );
    loading.set(details, loaded);
  }
  return loading.get(details);
}

document.addEventListener(
  "toggle",
  ({ target }) => target instanceof HTMLDetailsElement && (target.open ? load(target) : loading.delete(target)),
  true,
);

/** @param {HTMLAnchorElement} citation Unfolds the cited file, and goes to the line if the diff shows it. */
async function openCitation(citation) {
  const file = /** @type {HTMLDetailsElement} */ (document.getElementById(citation.dataset.file ?? ""));
  file.open = true;
  await load(file);
  location.hash = document.getElementById(citation.hash.slice(1)) ? citation.hash : file.id;
}

/** @param {Element} line Puts the form for a comment below it. */
function commentOn(line) {
  const template = /** @type {HTMLTemplateElement | null} */ (document.getElementById("comment"));
  const form = /** @type {HTMLFormElement | undefined} */ (template?.content.firstElementChild?.cloneNode(true));
  if (!form) return;
  const [old, now] = [...line.querySelectorAll("i")].map((number) => number.textContent);
  const path = line.closest("details")?.dataset.path;
  const [place, text] = ["place", "text"].map((name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name)));
  const earlier = main.querySelector(".files form");
  place.value = now ? `${path}:${now}` : `${path}, removed line ${old}`;
  text.value = /** @type {HTMLInputElement | undefined} */ (earlier?.querySelector("[name=text]"))?.value ?? "";
  earlier?.remove();
  line.after(form);
  text.focus();
}

main.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const citation = target.closest("a[data-file]");
  if (citation instanceof HTMLAnchorElement) {
    event.preventDefault();
    openCitation(citation);
  } else if (target.matches(".files .line[id] > i") && target.parentElement) {
    commentOn(target.parentElement);
  }
});

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button If the button has a name, that field is sent as `true`.
 */
async function send(form, button) {
  const flag = button?.getAttribute("name");
  // The API refuses a field that a route does not take, and one form may serve several routes.
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  const body = { ...Object.fromEntries(filled), ...(flag ? { [flag]: true } : {}) };
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const reply = await fetch(button?.getAttribute("formaction") ?? form.action, request).catch(() => undefined);
  const answer = await reply?.json().catch(() => undefined);
  if (!reply || !answer) throw new Error("The server cannot be reached. What you typed is kept; try again when it is back.");
  if (!reply.ok) throw new Error([answer.message, answer.hint].filter(Boolean).join("; "));
  if ("stay" in form.dataset) {
    const done = button?.dataset.done ?? form.dataset.done ?? "";
    showStatus(answer.error ?? done, answer.error ? "wary" : "good");
    form.reset();
    form.ariaBusy = null;
    // A part that was loaded on demand is out of date now.
    form.closest("details.lazy[data-load]")?.removeAttribute("open");
    return refreshSoon();
  }
  const then = form.dataset.then?.replace("{id}", encodeURIComponent(answer.id));
  const next = reply.status === 202 && answer.run ? `/runs/${encodeURIComponent(answer.run)}` : then;
  return next ? location.assign(next) : location.reload();
}

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.role === "search") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector("output")?.replaceChildren();
  await send(form, event.submitter).catch((error) => {
    if (form.isConnected) form.querySelector("output")?.replaceChildren(error.message);
    else showStatus(error.message, "wary");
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
  [...document.querySelectorAll("a")].find((link) => link.dataset.shortcut === event.key)?.click();
});
