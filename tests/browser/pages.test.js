// The pages in Chromium, against the real service and the fake driver. Run `cargo test` first, to build both.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { LAPTOP, PHONE, assertOnFirstScreen, cudoctor, inspect, open, target } from "./browser.js";

const home = fs.mkdtempSync(path.join(os.tmpdir(), "cudoctor-"));
const bashrc = path.join(home, ".bashrc");
const environment = { HOME: home, SHELL: "/bin/bash", PATH: "/usr/bin:/bin", CUDOCTOR_DRIVER_TIMEOUT: "3600" };
let url, page, complaints, close, restart;

const driverDoes = (settings) => fs.writeFileSync(path.join(home, "driver"), `${settings}\n`);
const heading = (text) => page.getByRole("heading", { level: 1, name: text }).waitFor();

/** Presses a button that starts a job, and waits for the new run's page. */
async function press(name) {
  const before = page.url();
  await page.getByRole("button", { name }).click();
  await page.waitForURL((next) => next.pathname.startsWith("/runs/") && next.href !== before);
}

before(async () => {
  driverDoes("");
  fs.writeFileSync(path.join(home, ".bash_profile"), ". ~/.bashrc\n");
  fs.writeFileSync(bashrc, `export FAKE_DRIVER=~/driver LD_LIBRARY_PATH=${target}/tmp/fake/working\n`);
  ({ url, page, complaints, close, restart } = await open([], environment));
});

after(async () => {
  await close?.();
  fs.rmSync(home, { recursive: true, maxRetries: 5 });
});

test("an empty history says what to do", async () => {
  await page.goto(`${url}/runs`);
  await page.getByText("No run is stored yet").waitFor();
  await inspect(page, "empty");
});

/** A probe that is slow to end is shown in the place of the last report when it has. */
async function goHome() {
  await page.goto(url);
  await page.locator("[data-job]").waitFor({ state: "detached" });
  await page.locator(".verdict").waitFor();
}

test("probe, break the machine, read the cause and the change, paste the fix, and see green", async () => {
  await goHome();
  await heading("CUDA works");
  await inspect(page, "working");
  const time = page.locator("time").first();
  const local = new Date(await time.getAttribute("datetime")).toLocaleTimeString("en-GB", { timeZone: "Asia/Kathmandu" });
  assert.ok((await time.textContent()).includes(local));

  fs.appendFileSync(bashrc, "export CUDA_VISIBLE_DEVICES=1\n");
  await press("Probe again");
  await heading("CUDA is broken. CUDA_VISIBLE_DEVICES hides every GPU");
  await inspect(page, "broken");
  assert.equal(await page.locator(".lead .fix:visible").count(), 1);
  await page.getByText("Other ways").click();
  await page.getByText("“Probe again” will not see it").waitFor();
  await page.getByText("Other ways").click();
  await assertOnFirstScreen(page, LAPTOP, [".fix .script", ".changes .relevant", '.ladder [data-state="failed"]', ".primary"]);
  await assertOnFirstScreen(page, PHONE, [".fix .script"]);
  await page.getByRole("link", { name: /All \d+ changes/ }).click();
  await page.getByText("CUDA_VISIBLE_DEVICES was set: 1").waitFor();
  await inspect(page, "diff");

  await page.goBack();
  await page.locator(".script", { hasText: "cudoctor fix" }).getByRole("button", { name: "Copy" }).press("Enter");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  execFileSync("bash", ["-c", `${copied.trim()} --yes`], { env: environment });
  await press("Probe again");
  await heading("CUDA works");
  assert.equal(await page.locator(".notice").count(), 0);

  await page.getByRole("link", { name: "History" }).click();
  const event = page.locator(".fix", { hasText: "Fix 1 for cuda-visible-devices-hides-gpu was applied" });
  assert.match(await event.textContent(), /-export CUDA_VISIBLE_DEVICES=1[^]*cudoctor undo 1/);
  await page.goBack();
});

test("a pasted log is explained", async () => {
  await page.getByLabel("Got an error message?").fill("step 1\n<b>RuntimeError</b>: CUDA error: out of memory");
  await page.getByRole("button", { name: "Explain" }).click();
  await heading("The program asked for more GPU memory than is free");
  await page.getByText("Line 2: <b>RuntimeError</b>").first().waitFor();
  assert.match(await page.getByLabel("Got an error message?").inputValue(), /^step 1\n<b>/);
  await inspect(page, "explanation");
  await page.getByRole("link", { name: "out-of-memory" }).click();
  await page.waitForURL("**/causes/*");
  await page.goBack();
  await page.getByText("Line 2: <b>RuntimeError</b>").first().waitFor();
});

test("a program's fault leads the home page after a restart, and a log is checked against its run", async () => {
  const script = path.join(home, "train.sh");
  fs.writeFileSync(script, "#!/bin/bash\nexport CUDA_VISIBLE_DEVICES=3\n./program look use\nexit 0\n", { mode: 0o755 });
  execFileSync("cc", ["-o", path.join(home, "program"), path.join(import.meta.dirname, "../fake/steps.c"), "-ldl"]);
  const env = { ...environment, FAKE_DRIVER: `${home}/driver`, LD_LIBRARY_PATH: `${target}/tmp/fake/with-log:${target}/tmp/fake/working` };
  execFileSync(cudoctor, ["run", "./train.sh"], { env, cwd: home, stdio: "ignore" });
  await restart();
  await goHome();
  await heading("train.sh: CUDA_VISIBLE_DEVICES hides every GPU");
  await inspect(page, "standing");
  await assertOnFirstScreen(page, LAPTOP, [".standing .script"]);

  await page.locator(".standing a").click();
  await page.getByText("To check it again").waitFor();
  assert.equal(await page.getByRole("button", { name: "Probe again" }).count(), 0);
  await page.getByLabel("Got an error message?").fill("RuntimeError: No CUDA GPUs are available");
  await page.getByRole("button", { name: "Explain" }).click();
  await heading("Confirmed by that run: CUDA_VISIBLE_DEVICES hides every GPU");

  await goHome();
  await page.getByRole("button", { name: "Forget train.sh" }).click();
  await heading("CUDA works");
});

test("a wrong result stands through probes and a restart, until its measure passes", async () => {
  driverDoes("copy miscompute");
  await goHome();
  await press("Benchmark");
  await heading("The GPU computes wrong results");
  driverDoes("");
  await restart();
  await goHome();
  await heading("GPU 0: The GPU computes wrong results");
  await page.getByText("cudoctor bench copy").waitFor();
  await press("Benchmark");
  await heading("CUDA works: a kernel ran");
  await page.setViewportSize(PHONE);
  assert.ok(await page.locator(".figures").evaluate((table) => table.scrollWidth <= table.parentElement.clientWidth));
  await page.setViewportSize(LAPTOP);

  await page.request.post(`${url}/api/bench?measures=burn&burn_seconds=20&environment=fresh_shell&wait=false`);
  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("link", { name: "A benchmark is running" }).click();
  await page.getByText(/burn, \d+ s left/).waitFor();
  await page.getByRole("button", { name: "Cancel" }).click();
  await heading("was cancelled");
});

test("a benchmark shows its progress, can be cancelled, and ends up in a chart", async () => {
  await goHome();
  await press("Benchmark");
  driverDoes("driver 590\nspeed_percent 70");
  await press("Benchmark");
  await heading("The GPU is slower than it was");
  await inspect(page, "measured");

  driverDoes("triad hang");
  await page.getByRole("button", { name: "Benchmark" }).click();
  await page.getByText("measuring triad (2 of 14)").waitFor();
  await page.getByRole("link", { name: "This machine" }).click();
  await page.getByText("This is the last report").waitFor();
  await inspect(page, "meanwhile");
  await page.getByRole("link", { name: "A benchmark is running" }).click();
  await inspect(page, "job");
  await page.getByRole("button", { name: "Cancel" }).click();
  await heading("was cancelled");
  await inspect(page, "cancelled");
  driverDoes("");

  await page.getByRole("link", { name: "Benchmarks" }).click();
  await page.locator(".event text", { hasText: "driver 590.57" }).first().waitFor();
  await page.getByText("Choose the GPU and the measures").click();
  await inspect(page, "charts");
  const isCut = (label) => label.getBBox().x < 0 || label.getBBox().x + label.getBBox().width > label.ownerSVGElement.viewBox.baseVal.width;
  for (const label of await page.locator(".chart text").all()) assert.ok(!(await label.evaluate(isCut)));

  await page.locator("circle.slow").first().click();
  await press("Accept this as the new level");
  await heading("CUDA works: a kernel ran");
  await page.getByRole("button", { name: "Undo that" }).waitFor();
});

test("a warning is accepted, and a run is noted and pinned", async () => {
  fs.appendFileSync(bashrc, "export CUDA_HOME=/nowhere\n");
  await goHome();
  await press("Accept this warning");
  await page.getByRole("heading", { name: "Accepted: The setting that names" }).waitFor();
  await page.getByLabel("Note").fill("<i>fine</i> on Friday");
  await page.getByRole("button", { name: "Pin as the baseline" }).click();
  await page.getByRole("button", { name: "Unpin" }).waitFor();
  await page.getByRole("link", { name: "History" }).click();
  await page.getByText("The baseline: <i>fine</i> on Friday").waitFor();
  await inspect(page, "history");
  await page.getByRole("link", { name: "The baseline" }).click();
  await page.getByRole("link", { name: "Compare with another run" }).click();
  await inspect(page, "picker");
  await page.getByRole("link", { name: "Compare with this one" }).last().click();
  await page.getByText("CUDA_HOME was set").waitFor();
});

test("an export from another machine is imported, and its commands cannot be copied", async () => {
  fs.appendFileSync(bashrc, "export CUDA_VISIBLE_DEVICES=\n");
  await goHome();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("button", { name: "JSON" }).click()]);
  const exported = fs.readFileSync(await download.path(), "utf8");
  assert.ok(!exported.includes(home));

  await page.getByRole("link", { name: "Import" }).click();
  await inspect(page, "import");
  const buffer = Buffer.from(JSON.stringify({ ...JSON.parse(exported), id: "theirs" }));
  await page.getByLabel("The exported file").setInputFiles({ name: "run.json", mimeType: "application/json", buffer });
  await press("Import");
  await page.getByText("unset CUDA_VISIBLE_DEVICES", { exact: true }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Copy" }).count(), 0);
  await inspect(page, "imported");
});

test("the reference pages are sound, and nothing has complained or left the service", async () => {
  for (const address of ["explain", "causes", "causes?q=unknown+error", "causes/linux-driver-in-wsl", "api"]) {
    await page.goto(`${url}/${address}`);
    await inspect(page, address.replace(/\W/g, "-"));
  }
  assert.deepEqual(complaints, []);
  await page.goto(`${url}/runs/none`);
  await heading("Not Found");
  await inspect(page, "error");
});
