// Chromium, and what every page is checked for.
// With SCREENSHOTS set to a folder, each page is also saved there: light and dark, wide and narrow.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

export const target = path.resolve(import.meta.dirname, "../../target");
export const cudoctor = `${target}/debug/cudoctor`;
export const LAPTOP = { width: 1366, height: 660 };
export const PHONE = { width: 390, height: 700 };

/** Starts the service, and a page that notes every error and every request that leaves the service. */
export async function open(options, env) {
  const serve = (port) => spawn(cudoctor, ["serve", "--listen", port, ...options], { env });
  let service = serve("0");
  const url = String(await once(service.stdout, "data")).match(/http\S+/)[0];

  const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ viewport: LAPTOP, permissions, timezoneId: "Asia/Kathmandu", locale: "en-GB" });
  const complaints = [];
  // A request that meets a restart is no fault of the page.
  page.on("console", (message) => message.type() === "error" && !message.text().includes("net::ERR_CONNECTION") && complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url().startsWith(url) || complaints.push(request.url()));
  async function restart(meanwhile = async () => {}) {
    service.kill();
    await once(service, "exit");
    await meanwhile();
    service = serve(new URL(url).port);
    await once(service.stdout, "data");
  }
  return { url, page, complaints, restart, close: () => browser.close().finally(() => service.kill()) };
}

/** Tab reaches every control that can be seen, but for a chart's points, which a list repeats. */
async function assertWorksByKeyboard(page, name) {
  const count = await page.evaluate(() => {
    const controls = document.querySelectorAll("a[href], button, input, select, textarea, summary, .scroll");
    window.unreached = new Set([...controls].filter((control) => control.checkVisibility() && !control.closest("svg")));
    document.addEventListener("focusin", ({ target }) => window.unreached.delete(target));
    window.unreached.delete(document.activeElement);
    return window.unreached.size;
  });
  // A date takes four presses.
  for (let presses = 0; presses < count + 12; presses++) await page.keyboard.press("Tab");
  assert.deepEqual(await page.evaluate(() => [...window.unreached].map((control) => control.outerHTML)), [], name);
  await page.evaluate(() => (document.activeElement.blur(), scrollTo(0, 0)));
}

export async function assertOnFirstScreen(page, viewport, selectors) {
  await page.setViewportSize(viewport);
  await page.evaluate(() => scrollTo(0, 0));
  for (const selector of selectors) {
    const { x, y, width, height } = await page.locator(selector).first().boundingBox();
    assert.ok(x + width <= viewport.width && y + height <= viewport.height, `${selector} ends at ${x + width}, ${y + height}`);
  }
  await page.setViewportSize(LAPTOP);
}

export async function inspect(page, name) {
  await assertWorksByKeyboard(page, name);
  await page.evaluate(axe.source);
  for (const viewport of [PHONE, LAPTOP]) {
    for (const colorScheme of ["dark", "light"]) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate(() => window.axe.run());
      assert.deepEqual(violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} at ${nodes[0].html}`), []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} scrolls sideways`);
      if (process.env.SCREENSHOTS) {
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${viewport.width}-${colorScheme}.png`, fullPage: true });
      }
    }
  }
}
