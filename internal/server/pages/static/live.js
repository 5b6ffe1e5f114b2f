// Keeps a page up to date. While its body has data-live, in seconds, the page is
// fetched again and the elements with data-part are replaced by their new selves.

import { fetchPage, find } from "./dom.js";

const focusable = "a, button, input, select, summary, [tabindex]";

/**
 * Replaces a part's content, unless the reader is selecting text in it. The focus stays in its place.
 * @param {Element} part
 * @param {Element} newer
 * @returns {boolean} whether the part is now up to date
 */
function update(part, newer) {
  if (part.isEqualNode(newer)) return true;
  const selection = getSelection();
  if (selection && !selection.isCollapsed && part.contains(selection.anchorNode)) return false;
  const place = [...part.querySelectorAll(focusable)].findIndex((control) => control === document.activeElement);
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  part.replaceChildren(...newer.childNodes);
  part.querySelectorAll(".scroll").forEach((box, i) => (box.scrollLeft = scrolled[i] ?? 0));
  const control = part.querySelectorAll(focusable)[place];
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  return true;
}

/** @returns {Promise<void>} settles when the page has stopped changing */
export async function keepLive() {
  const offline = find("#offline", HTMLElement);
  for (let seconds = Number(document.body.dataset.live); seconds > 0; ) {
    await new Promise((wake) => setTimeout(wake, 1000 * seconds));
    if (document.hidden) continue;
    const page = await fetchPage(location.href).catch(() => null);
    offline.hidden = page !== null && !page.getElementById("failure");
    if (!page || !offline.hidden) continue;
    let whole = true;
    for (const part of document.querySelectorAll("[data-part]")) {
      const newer = page.getElementById(part.id);
      if (newer && !update(part, newer)) whole = false;
    }
    if (whole) seconds = Number(page.body.dataset.live);
  }
}
