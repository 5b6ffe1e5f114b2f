// The queries that were last run in this browser.

import { element, find, kept } from "./dom.js";

const size = 20;
const panel = find("#history", HTMLDetailsElement);

/** @returns {string[]} */
function read() {
  return JSON.parse(kept("localStorage", "queries") || "[]");
}

/** @param {string[]} queries */
function write(queries) {
  kept("localStorage", "queries", JSON.stringify(queries));
  panel.hidden = queries.length === 0;
  find("ul", HTMLElement, panel).replaceChildren(...queries.map((query) => {
    const link = element("a", "", query.replace(/^\s*PREFIX\s+\S*\s*<\S*>/gim, "").trim());
    return element("li", "", Object.assign(link, { href: `/query?${new URLSearchParams({ query })}`, title: query }));
  }));
}

/** @param {string} query */
export function remember(query) {
  write([query, ...read().filter((other) => other !== query)].slice(0, size));
}

find("button", HTMLElement, panel).addEventListener("click", () => write([]));
write(read());
