// A viewer's pages in Chromium, with real agents. Run `cargo test` first, to build the binary and the fake driver.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { PHONE, assertOnFirstScreen, cudoctor, inspect, open, target } from "./browser.js";

const root = fs.mkdtempSync(path.join(os.tmpdir(), "cudoctor-"));
const viewer = { HOME: root, PATH: "/usr/bin:/bin" };
const agents = [];
let line, url, page, complaints, close, restart;

const heading = (text) => page.getByRole("heading", { level: 1, name: text }).waitFor();
const press = (name) => page.getByRole("button", { name }).click();

function join(name, settings, variables = {}, more = []) {
  const home = path.join(root, name);
  fs.mkdirSync(home);
  fs.writeFileSync(path.join(home, "driver"), `${settings}\n`);
  fs.writeFileSync(path.join(home, "host-id"), name);
  const fake = { FAKE_DRIVER: `${home}/driver`, LD_LIBRARY_PATH: `${target}/tmp/fake/working`, WSL_DISTRO_NAME: name };
  const options = [...line.split(" ").slice(1), "--own-environment", "--data-dir", home, ...more];
  agents.push(spawn(cudoctor, options, { env: { ...viewer, ...fake, ...variables }, stdio: "ignore" }));
}

async function reloadUntil(isThere) {
  for (let tries = 0; !(await isThere()); tries++) {
    assert.ok(tries < 600, "it never happened");
    await page.waitForTimeout(100);
    await page.reload();
  }
}

before(async () => ({ url, page, complaints, close, restart } = await open(["--require-auth"], viewer)));

after(async () => {
  agents.forEach((agent) => agent.kill());
  await close?.();
  fs.rmSync(root, { recursive: true, maxRetries: 5 });
});

test("sign in, add hosts, and see what sets the broken one apart", async () => {
  await page.goto(`${url}/sign-in`);
  await inspect(page, "sign-in");
  await page.getByLabel("Token").fill(execFileSync(cudoctor, ["token", "create"], { env: viewer, encoding: "utf8" }));
  await press("Sign in");
  await heading("No host has joined yet");
  await inspect(page, "lab-empty");

  await press("Add hosts");
  await press("Copy");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  await inspect(page, "invitation");
  line = await page.evaluate(() => navigator.clipboard.readText());
  join("Ubuntu", "");
  join("Debian", "");
  join("Arch", "speed_percent 60\ndriver 590");
  join("Kali", "", { CUDA_VISIBLE_DEVICES: "<b>" });
  await page.getByRole("link", { name: "Back to the hosts" }).click();
  await page.waitForURL("**/hosts");
  await page.goBack();
  await page.getByText(line).waitFor();
  await page.goForward();
  await reloadUntil(async () => (await page.locator('.hosts a[href^="/runs"]').count()) === 4);

  await press("Benchmark all");
  await page.getByText("40% slower").first().waitFor();
  await page.locator("[data-reload]").waitFor({ state: "detached" });
  await heading("CUDA is broken on 1 of 4 hosts");
  await page.getByRole("cell", { name: "◆ <b>" }).waitFor();
  await page.getByText(/^: .+ \(Kali\)/).waitFor();
  await inspect(page, "lab");
  await assertOnFirstScreen(page, PHONE, [".hosts .badge"]);
  await page.getByRole("link", { name: "Compare with a working host" }).click();
  await page.getByText("CUDA_VISIBLE_DEVICES was set: <b>").waitFor();
  assert.equal(await page.getByText("590.57").count(), 0);
});

test("a host is labelled, probed, revoked and removed", async () => {
  await page.goto(`${url}/hosts/Arch`);
  await page.getByLabel("Label").fill("Bench 3");
  await press("Save label");
  await heading("Bench 3");
  await page.getByRole("button", { name: "Probe", exact: true }).click();
  await page.getByRole("link", { name: "its report" }).nth(1).waitFor();
  await inspect(page, "host");

  await press("Revoke its token");
  await page.getByRole("button", { name: "Let it back" }).waitFor();
  await page.getByLabel("cannot be undone").check();
  await press("Remove it and its runs");
  await heading("of 3 hosts");
});

test("a lab of 30 hosts keeps the reader's place while it is renewed", async () => {
  const settings = ["", "", "", "utilization 95", "driver 590", "cuInit 803", "", "cuMemAlloc crash", ""];
  for (let number = 0; number < 27; number++) {
    join(`workstation-of-the-vision-group-${number}`, settings[number % settings.length], {}, ["--once"]);
    await once(agents.at(-1), "exit");
  }
  await page.reload();
  await heading("CUDA is broken on 7 of 30 hosts, and 3 are busy");
  await inspect(page, "lab-30");
  await assertOnFirstScreen(page, PHONE, [".hosts .badge"]);

  for (const address of ["runs?host=Kali", "benchmarks?host=Debian", "hosts/Kali/compare"]) {
    await page.goto(`${url}/${address}`);
    await inspect(page, `lab-${address.replace(/\W/g, "-")}`);
  }

  await page.goto(`${url}/hosts`);
  await press("Probe all");
  // A table scrolls only once the new page has its style.
  await page.getByText("under way").waitFor();
  await page.waitForLoadState();
  await page.setViewportSize(PHONE);
  const place = () => page.evaluate(() => [scrollY, document.querySelector(".grid").parentElement.scrollLeft]);
  await page.evaluate(() => (scrollTo(0, 900), (document.querySelector(".grid").parentElement.scrollLeft = 120)));
  await page.getByRole("searchbox").evaluate((field) => field.focus({ preventScroll: true }));
  await page.keyboard.type("Ka");
  await page.evaluate(() => scrollTo(0, 900));
  await page.locator("h1").evaluate((heading) => (heading.textContent = "out of date"));
  await heading("CUDA is broken on 7 of 30 hosts");
  assert.deepEqual(await place(), [900, 120]);
  await page.keyboard.type("li");
  assert.equal(await page.getByRole("searchbox").inputValue(), "Kali");

  await restart(() => page.getByText("The viewer does not answer").waitFor());
  await page.getByText("The viewer does not answer").waitFor({ state: "detached" });
  await heading("of 30 hosts");

  await press("Revoke this line");
  await page.getByText("Join lines that still work").waitFor({ state: "detached" });
  await press("Sign out");
  await heading("Sign in");
  assert.deepEqual(complaints, []);
});
