// A page in Chromium at a phone's width, and the steps that scenes are made of.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { setTimeout } from "node:timers/promises";

export const [modules, scene, link] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const PHONE = { width: 375, height: 700 };
const TIMEOUT = 20_000;
const KEY = "a-key-for-the-browser";
const servers = [];
export const page = await browser.newPage({ viewport: PHONE });
export const faults = [];
page.setDefaultTimeout(TIMEOUT);
page.on("dialog", (dialog) => faults.push(dialog.message()));
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));

/** Runs a command in the repository, as a person at a terminal would. */
export const sh = (command) => execSync(command, { encoding: "utf8", stdio: "pipe" }).trim();
export const status = () => JSON.parse(sh("$PLANPROOF status --json"));
export const entry = (words) => page.locator("li.need[data-key]", { hasText: words });
export const gone = (locator) => locator.waitFor({ state: "detached" });

export async function until(holds) {
  for (const started = Date.now(); !(await holds()); await setTimeout(300)) {
    assert.ok(Date.now() - started < TIMEOUT, `gave up waiting for ${holds}`);
  }
}

/** Once the page has its script. */
export async function press(name, within = page) {
  const button = within.getByRole("button", { name, exact: true });
  await button.waitFor();
  await page.waitForLoadState();
  await button.click();
}

/** Waits for the words, on a page that fits a phone and has taken no text for markup. */
export async function sees(words) {
  await page.getByText(words).first().waitFor();
  await page.waitForLoadState();
  assert.equal(await page.locator("main img, main script").count(), 0, page.url());
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), PHONE.width, page.url());
}

/** Saves the page in light, dark and a phone's width, if PLANPROOF_SCREENSHOTS names a folder. */
export async function shoot(name) {
  const folder = process.env.PLANPROOF_SCREENSHOTS;
  if (!folder) return;
  const wide = { width: 1200, height: 800 };
  for (const [look, colorScheme, size] of [["dark", "dark", wide], ["light", "light", wide], ["phone", "light", PHONE]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.screenshot({ path: `${folder}/${name}-${look}.png`, fullPage: true });
  }
}

/** Starts a server at the scene's link. */
export async function serve() {
  const options = { env: { ...process.env, PIPELINE_API_KEY: KEY }, stdio: ["ignore", "pipe", "inherit"] };
  const server = spawn(process.env.PLANPROOF, ["serve", "--listen", new URL(link).host], options);
  servers.push(server);
  await once(server.stdout, "data");
  return { stop: () => server.kill() && once(server, "exit") };
}

export async function signIn() {
  await page.goto(link);
  await page.getByLabel("The server's key").fill(KEY);
  await press("Sign in");
  await sees("Needs you");
}

export async function close() {
  for (const server of servers) server.kill();
  await browser.close();
}
