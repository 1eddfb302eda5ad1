// Uses the pages that main.rs has written into the current folder. CHROMIUM names a browser that is not on the PATH.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
assert.ok(executablePath, "chromium is not on the PATH");
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** A test of one file, which may neither fail, nor load anything, nor run what an input holds. */
function on(name, title, steps, options = {}) {
  test(`${name}: ${title}`, async () => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, offline: true, ...options });
    const [address, troubles] = [pathToFileURL(resolve(name)).href, []];
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on("console", (message) => troubles.push(message.text()));
    page.on("request", (request) => request.url() === address || troubles.push(request.url()));
    await page.goto(address);
    if (name.endsWith(".html")) await page.waitForSelector("main > *");
    await steps(page, (selector) => page.locator(selector).allTextContents());
    assert.deepEqual(troubles, []);
    assert.equal(await page.evaluate(() => window.hacked), undefined);
    await page.close();
  });
}

on("if_else.html", "a variable, a statement and a block are marked in all panes", async (page, texts) => {
  await page.locator(".code .row", { hasText: "z = y * 2" }).getByText("y", { exact: true }).click();
  assert.deepEqual(await texts(".code .def"), ["y = a - b", "y = b - a"]);
  assert.deepEqual(await texts(".code .use"), ["z = y * 2"]);
  assert.deepEqual(await texts(".code .live"), ["y = a - b", "goto Done", "y = b - a"]);
  assert.deepEqual(await texts(".code .dominator"), ["entry:", "Done:"]);
  assert.deepEqual(await texts(".source .def"), ["    y = a - b", "    y = b - a"]);
  assert.deepEqual(await texts(".cfg .def .heading"), ["B1", "Less"]);
  assert.deepEqual(await texts(".cfg .end"), ["Entry", "Exit"]);

  await page.getByRole("button", { name: "SSA" }).click();
  assert.deepEqual(await texts(".code .variable.chosen"), ["y_1", "y_2", "y_3", "y_1", "y_2", "y_3"]);
  assert.deepEqual(await texts(".code .use"), ["z_1 = y_3 * 2"]);
  await page.getByRole("button", { name: "TAC" }).click();

  await page.locator(".source .row", { hasText: "y = b - a" }).click();
  assert.deepEqual(await texts(".code .def"), ["a = parameter", "b = parameter"]);
  assert.deepEqual(await texts(".code .use"), ["z = y * 2"]);
  await page.locator(".cfg .node", { hasText: "goto Done" }).click();
  assert.deepEqual(await texts(".cfg .dominator .heading"), ["entry", "B1"]);
  await page.reload();
  await page.waitForSelector(".details h3");
  assert.deepEqual(await texts(".details h3"), ["Block B1"]);
});

on("slips.html", "the keyboard is enough", async (page, texts) => {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  assert.deepEqual(await texts("main h2"), ["main"]);
  await press("/");
  await page.keyboard.type("before assigned");
  assert.equal((await texts(".list a")).length, 1);
  await press("ArrowDown", "Enter");
  await page.waitForSelector(".warning");
  assert.deepEqual(await texts(".source .chosen"), ["        sum += values[i];"]);

  await press("Tab", "ArrowUp", "ArrowRight", "ArrowRight");
  assert.deepEqual(await texts(".details h3"), ["Variable values"]);
  await press("s");
  assert.ok((await texts(".code .row")).some((line) => line.includes("phi(")));
  await press("Escape");
  assert.deepEqual(await texts(".chosen"), []);
});

for (const colorScheme of ["light", "dark"]) {
  const steps = async (page) => {
    const isDark = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    await page.keyboard.press("t");
    assert.equal(await isDark(), colorScheme !== "dark");
  };
  on("loop.html", `it starts ${colorScheme} if the system is`, steps, { colorScheme });
}

on("loop.html", "a relation of the user's links to the code", async (page, texts) => {
  await page.getByRole("link", { name: "loop_carried" }).click();
  await page.getByRole("button", { name: "variable" }).click();
  await page.getByRole("button", { name: "variable" }).click();
  assert.deepEqual(await texts("td"), ["main", "L1", "total", "main", "L1", "k"]);
  await page.locator("td a").first().click();
  await page.waitForSelector(".panes");
  await page.goBack();
  await page.waitForSelector(".relation");
});

on("cycle.html", "the heap is shown as matrices and as a graph", async (page, texts) => {
  assert.deepEqual(await texts(".matrix .tag"), ["Cycle", "Cycle"]);
  await page.getByRole("combobox").selectOption({ label: "3: q->next = p" });
  assert.deepEqual(await texts(".matrix.D td"), ["1", "·", "Tree", "1", "1", "Tree"]);
  assert.deepEqual(await texts(".matrix.I td"), ["1", "1", "1", "1"]);
  assert.equal(await page.locator(".heap .arrow").count(), 1);
});

on("facts.html", "a folder of facts has all but SSA", async (page, texts) => {
  assert.ok(await page.getByRole("button", { name: "SSA" }).isDisabled());
  assert.ok((await texts(".code .row")).includes("square = k * k"));
});

on("batch.html", "a batch is summed up", async (page, texts) => {
  assert.deepEqual(await texts("header .quiet"), ["6 inputs, 5 ok, 1 error"]);
  await page.getByRole("link", { name: "Errors" }).click();
  await page.waitForFunction(() => document.querySelectorAll(".relation").length === 1);
  assert.equal((await texts("td")).at(-1), "corpus/<b>bad.tac");
});

on("sqlite.html", "the largest function can be found and used", async (page, texts) => {
  await page.getByRole("searchbox").fill("sqlite3VdbeExec");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "sqlite3VdbeExec", exact: true }).waitFor();
  await page.locator(".code .variable", { hasText: /^p$/ }).first().click();
  assert.deepEqual(await texts(".code .def"), ["p = parameter"]);
  assert.ok((await page.locator(".cfg .node").count()) > 1000);
});

const [script, image, arrow] = [
  "</script><script>window.hacked=1</script>",
  "<img src=x onerror=window.hacked=1>",
  "n9 -> n8",
];

on("hostile.html", "names and strings stay text", async (page, texts) => {
  const assertClean = async () => assert.equal(await page.locator("img, b, i, a[href=x], [onload]").count(), 0);
  assert.deepEqual(await texts("main h2"), [`"${script}"`]);
  for (const pane of [".source", ".code", ".cfg", ".heaps", ".list"])
    assert.ok((await texts(pane))[0].includes(image), pane);
  await page.getByRole("link", { name: image }).click();
  await page.waitForSelector(".warning");
  await page.getByRole("button", { name: "SSA" }).click();
  await assertClean();
  await page.getByRole("link", { name: "named" }).click();
  await page.locator("td a", { hasText: arrow }).click();
  await page.getByRole("heading", { name: `Variable "a\\"]; ${arrow}` }).waitFor();
  assert.equal((await texts(".code .variable.chosen")).length, 2);
  await assertClean();
});

const drawn = {
  cfg: [5, '%"<b>&amp;\\\\N{|}" = "<!-- ]]> </style><svg onload=window.hacked=1> \\\\l"'],
  domtree: [3, '"</text><a href=x>"'],
  callgraph: [2, '"</title>\\\\"'],
  heap: [2, '"a\\"]; n9 -> n8 [label=\\"b"'],
};
for (const [picture, [nodes, line]] of Object.entries(drawn)) {
  for (const name of [`${picture}.svg`, `${picture}-by-dot.svg`]) {
    on(name, "names and strings stay text", async (page, texts) => {
      assert.equal(await page.locator("parsererror, script, a").count(), 0);
      assert.equal(await page.locator(".node").count(), nodes);
      assert.ok((await texts("text")).includes(line), String(await texts("text")));
    });
  }
}
