// A viewer's pages in Chromium, with real agents. Run `cargo test` first, to build the binary and the fake driver.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, before, test } from "node:test";

import { cudoctor, inspect, open, target } from "./browser.js";

const root = fs.mkdtempSync(path.join(os.tmpdir(), "cudoctor-"));
const viewer = { HOME: root, PATH: "/usr/bin:/bin" };
const agents = [];
let url, page, complaints, close;

const heading = (text) => page.getByRole("heading", { level: 1, name: text }).waitFor();
const press = (name) => page.getByRole("button", { name }).click();

function join(line, name, settings, variables = {}) {
  const home = path.join(root, name);
  fs.mkdirSync(home);
  fs.writeFileSync(path.join(home, "driver"), `${settings}\n`);
  fs.writeFileSync(path.join(home, "host-id"), name);
  const fake = { FAKE_DRIVER: `${home}/driver`, LD_LIBRARY_PATH: `${target}/tmp/fake/working`, WSL_DISTRO_NAME: name };
  const options = [...line.split(" ").slice(1), "--own-environment", "--data-dir", home];
  agents.push(spawn(cudoctor, options, { env: { ...viewer, ...fake, ...variables }, stdio: "ignore" }));
}

async function reloadUntil(isThere) {
  for (let tries = 0; !(await isThere()); tries++) {
    assert.ok(tries < 600, "it never happened");
    await page.waitForTimeout(100);
    await page.reload();
  }
}

before(async () => ({ url, page, complaints, close } = await open(["--require-auth"], viewer)));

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
  const line = await page.evaluate(() => navigator.clipboard.readText());
  join(line, "Ubuntu", "");
  join(line, "Debian", "");
  join(line, "Arch", "speed_percent 60\ndriver 590");
  join(line, "Kali", "", { CUDA_VISIBLE_DEVICES: "<b>" });
  await page.getByRole("link", { name: "Back to the hosts" }).click();
  await reloadUntil(async () => (await page.locator('.hosts a[href^="/runs"]').count()) === 4);

  await press("Benchmark all");
  await page.getByText("40% slower").first().waitFor();
  await page.locator("[data-reload]").waitFor({ state: "detached" });
  await heading("CUDA is broken on 1 of 4 hosts");
  await page.getByRole("cell", { name: "◆ <b>" }).waitFor();
  await page.getByText(/^\s*on .+ \(Kali\)/).waitFor();
  await inspect(page, "lab");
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

  await page.getByLabel("cannot be undone").check();
  await press("Revoke its token");
  await page.getByText("revoked").waitFor();
  await page.getByLabel("cannot be undone").check();
  await press("Remove it and its runs");
  await heading("of 3 hosts");
  await press("Sign out");
  await heading("Sign in");
  assert.deepEqual(complaints, []);
});
