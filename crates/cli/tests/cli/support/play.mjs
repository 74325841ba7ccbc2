// Plays one scene on the dashboard. A dialog, an error of a script or a breach of the content policy fails it.
import assert from "node:assert/strict";

import { close, faults, link, page, scene } from "./browser.mjs";
import { scenes } from "./scenes.mjs";

try {
  if (scene !== "recovery") await page.goto(link);
  await scenes[scene]();
  assert.deepEqual(faults, []);
} catch (error) {
  console.error(page.url(), (await page.locator("body").innerText()).slice(0, 4000));
  throw error;
} finally {
  await close();
}
