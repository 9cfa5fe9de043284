// @ts-check
// Every page works without this file. It adds local times, copy buttons and live progress.

const POLL_MS = 200;
const RELOAD_MS = 2000;

/** @param {HTMLTimeElement} time */
function showInReadersZone(time) {
  const moment = new Date(time.dateTime);
  if (!Number.isNaN(moment.getTime())) {
    time.title = time.textContent ?? "";
    time.textContent = moment.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  }
}

/** @param {HTMLButtonElement} button */
function offerCopy(button) {
  const code = button.closest("figure")?.querySelector("code");
  button.hidden = !code;
  button.addEventListener("click", async () => {
    // A viewer on plain HTTP has no clipboard object.
    if (navigator.clipboard) await navigator.clipboard.writeText(code?.textContent ?? "");
    else if (code) {
      getSelection()?.selectAllChildren(code);
      document.execCommand("copy");
    }
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

/** @param {HTMLElement} status */
async function followJob(status) {
  const id = status.dataset.job;
  try {
    for (;;) {
      const job = await (await fetch(`/api/jobs/${id}`)).json();
      if (job.state !== "running") break;
      if (status.textContent !== job.progress) status.textContent = job.progress;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    location.replace(`/jobs/${id}`);
  } catch {
    status.textContent = "The service no longer answers. Start it again, then reload this page.";
  }
}

document.querySelectorAll("time").forEach(showInReadersZone);
for (const button of document.querySelectorAll("button")) {
  if ("copy" in button.dataset) offerCopy(button);
}
// A request to a host is under way. Someone who has begun to use the page is not interrupted.
if (document.querySelector("[data-reload]")) {
  setTimeout(() => document.activeElement === document.body && location.reload(), RELOAD_MS);
}
const jobStatus = document.querySelector("[data-job]");
if (jobStatus instanceof HTMLElement) followJob(jobStatus);
