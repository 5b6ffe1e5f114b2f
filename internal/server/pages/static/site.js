// What every page does: the theme's switch, the token, confirmations and live parts.

import { find, kept } from "./dom.js";
import { keepLive } from "./live.js";

find("#theme", HTMLButtonElement).addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = kept("localStorage", "theme", isDark ? "light" : "dark");
});

// The token is remembered until the tab is closed.
for (const field of document.querySelectorAll("input")) {
  if (field.name !== "token") continue;
  field.value ||= kept("sessionStorage", "token");
  field.form?.addEventListener("submit", () => kept("sessionStorage", "token", field.value));
}

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

keepLive();
