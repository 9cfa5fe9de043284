// @ts-check
// Every page works without this file. It adds local times, copy buttons and live progress.

const POLL_MS = 200;
const RELOAD_MS = 2000;
const IDLE_RELOAD_MS = 5000;

/** @param {string} time */
function inReadersZone(time) {
  const moment = new Date(time);
  return Number.isNaN(moment.getTime()) ? time : moment.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {Element} button */
async function copy(button) {
  const code = button.closest("figure")?.querySelector("code");
  // A viewer on plain HTTP has no clipboard object.
  if (navigator.clipboard) await navigator.clipboard.writeText(code?.textContent ?? "");
  else if (code) {
    getSelection()?.selectAllChildren(code);
    document.execCommand("copy");
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

/** @param {Element} root */
function enhance(root) {
  for (const time of root.querySelectorAll("time")) {
    time.title = time.textContent ?? "";
    time.textContent = inReadersZone(time.dateTime);
  }
  for (const option of root.querySelectorAll("option")) {
    if (option.dataset.time) option.text = option.text.replace(/^.*? UTC/, inReadersZone(option.dataset.time));
  }
  for (const button of root.querySelectorAll("[data-copy]")) button.removeAttribute("hidden");
  // The days of a filter are then those that the rows show.
  for (const zone of root.querySelectorAll("[data-zone]")) zone.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);
}

let hasTyped = false;
document.addEventListener("input", () => (hasTyped = true));

/** @param {HTMLElement} status */
async function followJob(status) {
  const id = status.dataset.job;
  /** @type {(part: string, text: string) => void} */
  const say = (part, text) => {
    const element = status.querySelector(`[data-${part}]`);
    if (element && element.textContent !== text) element.textContent = text;
  };
  for (;;) {
    const job = await fetch(`/api/jobs/${id}`).then((answer) => answer.json()).catch(() => null);
    if (job && job.state !== "running") break;
    say("progress", job ? job.progress : "The service does not answer. This page goes on when it is back.");
    await pause(job ? POLL_MS : RELOAD_MS);
  }
  say("tense", "has ended");
  say("progress", "");
  if ("awaited" in status.dataset && !hasTyped) location.replace(`/jobs/${id}`);
}

/**
 * Makes a node like another in place, so that the reader keeps the focus, the selection and what was typed or scrolled.
 * @param {ChildNode} old
 * @param {ChildNode} renewed
 */
function renew(old, renewed) {
  if (!(old instanceof Element && renewed instanceof Element)) {
    if (old.nodeValue !== renewed.nodeValue) old.nodeValue = renewed.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...renewed.getAttributeNames()])) {
    const value = renewed.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  /** @type {(node: ChildNode) => string} */
  const idOf = (node) => (node instanceof Element ? (node.getAttribute("id") ?? "") : "");
  const wanted = [...renewed.childNodes];
  const ids = wanted.map(idOf);
  const left = [...old.childNodes].filter((node) => !idOf(node) || ids.includes(idOf(node)) || node.remove());
  for (const child of wanted) {
    const place = idOf(child) ? left.findIndex((node) => idOf(node) === idOf(child)) : 0;
    left.splice(0, Math.max(place, 0)).forEach((node) => node.remove());
    const next = left[0];
    if (next?.nodeName === child.nodeName && idOf(next) === idOf(child)) renew(next, child), left.shift();
    else old.insertBefore(child, next ?? null);
  }
  left.forEach((node) => node.remove());
}

/** Keeps a lab's page up to date, and says so when it cannot. */
async function stayLive() {
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  const notice = Object.assign(document.createElement("p"), { className: "notice", role: "alert" });
  let renewedAt = new Date();
  while (main.querySelector("[data-live]")) {
    await pause(main.querySelector("[data-reload], [role=alert]") ? RELOAD_MS : IDLE_RELOAD_MS);
    if (document.hidden) continue;
    const text = await fetch(location.href).then((answer) => answer.text()).catch(() => "");
    const renewed = new DOMParser().parseFromString(text, "text/html").querySelector("main:has([data-live])");
    if (renewed) {
      notice.remove();
      enhance(renewed);
      renew(main, renewed);
      renewedAt = new Date();
    } else {
      const reason = text ? "This page is no longer given out: reload it" : "The viewer does not answer";
      notice.textContent = `${reason}. What you see is from ${inReadersZone(renewedAt.toISOString())}.`;
      main.prepend(notice);
    }
  }
}

document.addEventListener("click", ({ target }) => target instanceof Element && target.matches("[data-copy]") && copy(target));
enhance(document.body);
stayLive();
for (const status of document.querySelectorAll("[data-job]")) {
  if (status instanceof HTMLElement) followJob(status);
}
