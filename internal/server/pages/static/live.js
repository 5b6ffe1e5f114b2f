// Keeps a page up to date. While its body has data-live, in seconds, the page is
// fetched again and the elements with data-part are replaced by their new selves.

import { fetchPage, find } from "./dom.js";

const focusable = "a, button, input, select, summary, [tabindex]";

/**
 * @param {Element} control
 * @returns {string} what tells it from other controls, and stays the same while figures change
 */
function identityOf(control) {
  const target = ["href", "name", "value", "aria-label"].map((name) => control.getAttribute(name));
  return JSON.stringify([control.tagName, ...target, target.some(Boolean) ? "" : control.textContent]);
}

/**
 * Replaces a part's content, unless the reader is selecting text in it. The focus stays on the same
 * control. If that has gone it moves to the part itself, so that no key can press another.
 * @param {HTMLElement} part
 * @param {Element} newer
 * @returns {boolean} whether the part is now up to date
 */
function update(part, newer) {
  if (part.innerHTML === newer.innerHTML) return true;
  const selection = getSelection();
  if (selection && !selection.isCollapsed && part.contains(selection.anchorNode)) return false;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  const alike = () => [...part.querySelectorAll(focusable)].filter((control) => focused && identityOf(control) === identityOf(focused));
  const place = alike().findIndex((control) => control === focused);
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  part.replaceChildren(...newer.childNodes);
  part.querySelectorAll(".scroll").forEach((box, i) => (box.scrollLeft = scrolled[i] ?? 0));
  if (!focused) return true;
  const control = alike()[place];
  if (!control) part.tabIndex = -1;
  (control instanceof HTMLElement || control instanceof SVGElement ? control : part).focus({ preventScroll: true });
  return true;
}

/** @returns {Promise<void>} settles when the page has stopped changing */
export async function keepLive() {
  const trouble = find("#offline", HTMLElement);
  for (let seconds = Number(document.body.dataset.live); seconds > 0; ) {
    await new Promise((wake) => setTimeout(wake, 1000 * seconds));
    if (document.hidden) continue;
    const page = await fetchPage(location.href).catch(() => null);
    const failure = page?.getElementById("failure");
    trouble.hidden = page !== null && !failure;
    if (failure?.dataset.status === "404") {
      trouble.textContent = "What this page shows has been removed.";
      return;
    }
    if (!page || failure) {
      trouble.textContent = `This page may be out of date. ${failure?.textContent ?? "The server is not answering."}`;
      continue;
    }
    let whole = true;
    for (const part of document.querySelectorAll("[data-part]")) {
      const newer = page.getElementById(part.id);
      if (newer && part instanceof HTMLElement && !update(part, newer)) whole = false;
    }
    if (whole) seconds = Number(page.body.dataset.live);
  }
}
