// Plays one scene on the dashboard. A dialog, an error of a script or a breach of the content policy fails it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, scene, link, goAhead] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)("playwright-core");
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 375, height: 700 } });
const faults = [];
page.setDefaultTimeout(60_000);
page.on("dialog", (dialog) => faults.push(dialog.message()));
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));

/** Once the page has its script. */
async function press(name) {
  const button = page.getByRole("button", { name, exact: true });
  await button.waitFor();
  await page.waitForLoadState();
  await button.click();
}

/** Waits for the words, on a page that fits a phone and has taken no text for markup. */
async function sees(words) {
  await page.getByText(words).first().waitFor();
  await page.waitForLoadState();
  assert.equal(await page.locator("main img, main script").count(), 0, page.url());
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 375, page.url());
}

const scenes = {
  async morning() {
    await sees("needs a person's approval");
    await page.keyboard.press("j");
    await page.keyboard.press("Enter");
    await sees("Decision 1: Its file. calc.sh");
    await page.getByRole("textbox").fill("Everyone");
    await press("Revise");
    await sees("What this revision changed");
    await press("Approve");
    await press("Start a run");
    await page.locator(".busy", { hasText: "Building" }).waitFor();
    await page.evaluate("window.isSamePage = true");
    writeFileSync(goAhead, "");
    await sees("proven by commands");
    assert.equal(await page.evaluate("window.isSamePage"), true);
    await page.getByRole("link", { name: /^Slice 1/ }).click();
    await page.getByRole("link", { name: "calc.sh:4" }).click();
    assert.match(await page.locator(".cited:target").innerText(), /\$1 - \$2/);
    await page.getByRole("link", { name: "Attempt 1" }).click();
    await sees("Attempt 1 of 2");
    await sees("check-failed");
    for (const [key, words] of [["1", "ready to land"], ["2", "Highest priority first"], ["3", "3 agent calls"], ["4", "Fix rounds"]]) {
      await page.keyboard.press(key);
      await sees(words);
    }
  },

  async empty() {
    await page.getByLabel("The server's key").fill("not it");
    await press("Sign in");
    await sees("that is not the key");
    await page.getByLabel("The server's key").fill("the key");
    await press("Sign in");
    await sees("Nothing is waiting for you");
    await page.keyboard.press("2");
    await page.getByRole("textbox").fill("Divide 1234");
    await press("Add");
    await page.getByRole("link", { name: "Divide 1234" }).click();
    await press("Move");
    await page.locator("h1", { hasText: "research" }).waitFor();
    await page.goto(`${link}/runs/none`);
    await sees("there is no run none");
  },
};

try {
  await page.goto(link);
  await scenes[scene]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
