// What a person does on the dashboard. `dashboard.rs` sets up the repository for each scene.
import assert from "node:assert/strict";

import { entry, gone, link, page, press, sees, serve, sh, shoot, signIn, status, until } from "./browser.mjs";

const open = (path) => page.goto(new URL(path, link).href);
const slice = (id) => entry("").filter({ has: page.locator(`a[href$="/slices/${id}"]`) });

export const scenes = {
  async morning() {
    await sees("needs a person's approval");
    await page.keyboard.press("j");
    await page.keyboard.press("j");
    await page.keyboard.press("Enter");
    await sees("Decision 1: Its file. calc.sh");
    await shoot("plan");
    await page.getByRole("textbox").fill("Everyone");
    await press("Revise");
    await sees("What this revision changed");
    await press("Approve");
    await press("Start a run");
    await page.locator(".busy", { hasText: "Building" }).waitFor();
    await page.evaluate("window.isSamePage = true");
    sh("touch ../agent/go");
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
    await shoot("sign-in");
    await page.getByLabel("The server's key").fill("the key");
    await press("Sign in");
    await sees("Nothing is waiting for you");
    await page.keyboard.press("2");
    await page.getByLabel("A new item's title").fill("Divide 1234");
    await press("Add");
    await page.locator("h1", { hasText: "Divide 1234" }).waitFor();
    await press("Move");
    await page.locator("h1", { hasText: "research" }).waitFor();
    await page.goto(`${link}/runs/none`);
    await sees("there is no run none");
    await shoot("error");
  },

  async answers() {
    await slice(5).waitFor();
    await shoot("inbox");
    await slice(3).getByLabel("Advice for the agent").fill("typed earlier");

    await press("Approve this change", slice(2));
    await gone(slice(2));
    assert.equal(await slice(3).getByLabel("Advice for the agent").inputValue(), "typed earlier");

    await slice(4).getByLabel("Advice for the agent").fill("use four");
    await press("Try again", slice(4));
    await until(() => sh("grep -l 'use four' ../agent/calls/* || true"));
    assert.match(sh("grep -l 'use four' ../agent/calls/*"), /^\S+\.4\.\d$/);

    // The agent of slice 4 now waits, so these answers reach a run that is going on.
    assert.equal(status().status, "running");
    await slice(3).getByText("Waive a finding").click();
    assert.equal(await slice(3).getByLabel("The finding").inputValue(), "scope:stray.txt");
    await slice(3).getByLabel("Why it is acceptable").fill("It is needed");
    await press("Waive", slice(3));
    await until(() => status().slices[2].waivers.length);
    await slice(1).getByLabel("A reason").fill("Keep it");
    await press("Send it back", slice(1));
    await gone(slice(1));
    await open(`/runs/${status().run}`);
    await shoot("run");
    await open("/");
    sh("touch ../agent/go");
    await until(() => status().status !== "running");
    await press("Confirm the steps", slice(5));
    await entry("ready to land").waitFor();

    await open(`/runs/${status().run}/slices/2?attempt=1`);
    await page.locator("h1 .tag", { hasText: "moved" }).waitFor();
    await open(`/runs/${status().run}/slices/5`);
    await sees("Confirmed by Test");
    await sees("as before");
    await page.getByText("sh long.sh").click();
    await sees("[...]");
  },

  async review() {
    await page.getByRole("link", { name: /slice 1/ }).click();
    await sees("44 files");
    assert.match(await page.locator(".files > details").first().innerText(), /README.md\s+deleted/);
    assert.ok((await page.locator(".files").boundingBox()).height < 5000);
    const file = (name) => page.locator(`.files > [data-path="${name}"]`);
    const noteAfter = (line, words) => file("maths.py").locator(`.line[id$="-${line}"] ~ .line-note`, { hasText: words }).waitFor();
    await noteAfter(15, "make half return at once");
    await noteAfter(11, "is the plainest way");
    assert.equal(await file("maths.py").locator(".added .keyword").first().innerText(), "def");
    await file("tests/test_maths.py").locator(".line + .line-note", { hasText: "changed test" }).waitFor();
    await sees("102 cited lines not shown");
    await page.locator(".criterion .code", { hasText: "logo.png" }).getByText("A binary file").waitFor();
    await shoot("slice");

    assert.equal(await file("long.txt").locator(".line").count(), 0);
    await page.getByRole("link", { name: "long.txt:1-302" }).click();
    assert.match(await page.locator(".cited:target").innerText(), /line 1$/);
    await file("long.txt").getByText("The rest is too long").waitFor();
    for (const [name, words] of [["logo.png", "A binary file"], ["café.txt", "crème"]]) {
      if ((await file(name).getAttribute("open")) === null) await file(name).locator("summary").click();
      await file(name).getByText(words).waitFor();
    }

    await page.evaluate("window.isSamePage = true");
    await press("Approve this change");
    await page.locator("h1 .tag", { hasText: "passed" }).waitFor();
    await until(async () => (await page.locator("#change").innerHTML()).includes("/followup"));
    assert.equal(await page.evaluate("window.isSamePage"), true);
    await file("maths.py").locator('.line[id$="-15"] > i').last().click();
    await page.getByLabel("A comment on this line").fill("Say what half does");
    await press("Ask for a follow-up");
    await entry("ready to land").waitFor();
    assert.match(sh("cat ../agent/calls/builder.followup-1.1"), /At `maths.py:15`: Say what half does/);

    sh("echo more > other.txt && git add other.txt && git commit -qm More");
    await open("/");
    await page.getByText("Review and land").click();
    await sees("make half return at once");
    await shoot("landing");
    await press("Sync");
    await until(() => status().slices.at(-1).id === "sync-1" && status().status === "completed");
    await open("/");
    await page.getByText("Review and land").click();
    await press("Land on main");
    await sees("Nothing is waiting for you");

    sh("$PLANPROOF clean --yes && git reflog expire --expire=now --all && git gc -q --prune=now");
    await open(`/runs/${status().run}/slices/1`);
    await page.locator(".criterion .cited", { hasText: "def triple" }).first().waitFor();
  },

  async edits() {
    const run = status().run;
    await open(`/runs/${run}/slices/1`);
    await sees("Approve this change");
    sh("sed -i 's/sub takes two numbers/sub takes two integers/' docs/plans/calc.md");
    await page.reload();
    await sees("the plan has been edited");
    await press("Resume");
    await sees("sub takes two integers");
    await sees("Granted README.md");
    await open(`/runs/${run}/slices/1?attempt=2`);
    await sees("sub takes two numbers");
    await sees("The plan has changed since");
    await open(`/runs/${run}`);
    await press("Approve this change");
    await entry("ready to land").waitFor();
    sh("$PLANPROOF land --yes && $PLANPROOF clean --yes && git reflog expire --expire=now --all && git gc -q --prune=now");
    await open(`/runs/${run}/slices/1?attempt=2`);
    await sees("have been cleaned away");
  },

  async recovery() {
    let server = await serve();
    await signIn();
    await open(`/runs/${status().run}`);
    sh("cp planproof.toml ../good.toml && echo 'typo = ' >> planproof.toml");
    await sees("planproof.toml");
    await page.reload();
    await press("Stop");
    await page.getByRole("button", { name: "Resume" }).waitFor();
    await open("/");
    await sees("Something is wrong");
    sh("cp ../good.toml planproof.toml");
    await sees("it was interrupted");

    sh("echo '<<<<<<< HEAD' > docs/BACKLOG.md && echo '=======' >> docs/BACKLOG.md && echo '>>>>>>> x' >> docs/BACKLOG.md");
    await sees("conflict markers");
    sh("rm docs/BACKLOG.md");
    await page.locator("#status").waitFor({ state: "hidden" });

    await page.context().setOffline(true);
    await sees("will catch up by itself");
    await page.context().setOffline(false);
    await page.locator("#status").waitFor({ state: "hidden" });

    await server.stop();
    await sees("will catch up by itself");
    await press("Resume");
    await sees("try again when it is back");
    server = await serve();
    await page.locator("#status").waitFor({ state: "hidden" });
    await press("Resume");
    await entry("ready to land").waitFor();
    await server.stop();
  },

  async planning() {
    const ticket = entry("BACKLOG-001");
    await ticket.getByText("its planning failed").waitFor();
    await entry("Arithmetic").getByText("needs a person's approval").waitFor();
    await ticket.getByLabel("A note for the planner").fill("Integers only");
    await press("Plan it again", ticket);
    await ticket.getByText("needs a person's approval").waitFor();
    assert.match(sh("cat ../agent/calls/planner..2"), /Integers only/);

    await ticket.getByText("Review the plan").click();
    await ticket.getByText("What a run does").waitFor();
    await shoot("approval");
    sh("$PLANPROOF reject BACKLOG-001 --reason Later");
    await open("/tickets/BACKLOG-001");
    await page.locator("h1 .tag", { hasText: "rejected" }).waitFor();
    await sees("its plan was rejected: Later");
    await shoot("ticket");
    await open("/plans/BACKLOG-001");
    sh("$PLANPROOF reject BACKLOG-001 --reason Never");
    await press("Approve");
    await sees("nothing was done");

    await open("/plans/docs%2Fplans%2Fcalc.md");
    await page.getByRole("textbox").fill("Use long names");
    await press("Research");
    await sees("its revision failed");
    await page.locator("pre", { hasText: "Use long names" }).waitFor();
    await page.getByText("The research report").click();
    await sees("Adding is in");
    await open("/");
    await entry("its revision failed").getByText("Review the plan").click();
    await press("Approve and run");
    await entry("ready to land").waitFor();
  },

  async backlog() {
    assert.doesNotMatch(await page.locator("#next").innerText(), /Idea 4\b/);
    const column = (name) => page.locator(".board > div", { has: page.locator("h3", { hasText: name }) }).textContent();
    assert.match(await column("Blocked"), /Idea 5\b/);
    assert.match(await column("Planning"), /Idea 6\b/);
    await page.keyboard.press("2");
    await sees("BACKLOG-300 · rank 1: the order was set by hand: it is above");
    await shoot("backlog");
    sh(`sed -i '/BACKLOG-200:/,/Risk/s/Unblock 1/Unblock 3/' docs/BACKLOG.md`);
    await sees(/BACKLOG-200 · rank 1: its score is/);

    await page.getByLabel("Search").fill("WALRUS");
    await press("Search");
    await page.waitForURL(/WALRUS/);
    await page.locator(".item a").click();
    await sees("Ask the walrus first.");
    await open("/backlog");
    await page.getByLabel("Status").selectOption("deferred");
    await press("Search");
    await page.waitForURL(/deferred/);
    assert.deepEqual(await page.locator(".item a").allInnerTexts(), ["Idea 4"]);
    await open("/backlog");
    await page.getByLabel("A new item's title").fill("One among many");
    await press("Add");
    await page.locator("h1", { hasText: "One among many" }).waitFor();

    await page.keyboard.press("4");
    await sees("Runs, by month");
    const labels = page.locator("figure", { hasText: "Cost" }).locator("text", { hasText: /^\d{4}-\d\d$/ });
    const boxes = await Promise.all((await labels.all()).map((label) => label.boundingBox()));
    assert.equal(boxes.length, 25);
    assert.ok(boxes.every((box, index) => !index || box.y >= boxes[index - 1].y + boxes[index - 1].height));
    await sees("(2 unpriced)");
    await shoot("report");
    await page.keyboard.press("3");
    await sees("Arithmetic");
    await shoot("runs");
  },
};
