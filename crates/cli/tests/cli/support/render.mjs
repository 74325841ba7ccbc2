// Prints the HTML of one page of the dashboard, as Chromium shows it.
import { close, link, page } from "./browser.mjs";

await page.setExtraHTTPHeaders({ authorization: `Bearer ${process.env.PIPELINE_API_KEY}` });
const response = await page.goto(link);
console.log(await page.content());
await close();
process.exitCode = response.ok() ? 0 : 1;
