// The query page. Its forms work without this, which sends them in place.

import { Completer } from "./completer.js";
import { element, fetchPage, find } from "./dom.js";
import { Editor } from "./editor.js";
import { remember } from "./recent.js";
import { placeSlider } from "./travel.js";

const form = find("#ask", HTMLFormElement);
const asOf = find("#as-of", HTMLInputElement);
const hint = find("#hint", HTMLElement);
const result = find("#result", HTMLElement);
const dialog = find("#why", HTMLDialogElement);
const share = find("#share", HTMLButtonElement);
const editor = new Editor(find("#text", HTMLTextAreaElement));
const usualHint = [...hint.childNodes];
const completer = new Completer(editor);

let running = new AbortController();
let checking = 0;
/** The fields of the form when it last ran. */
let asked = String(fieldsOf(form));

/**
 * Posts a form, in place of any request under way, and fills a part of this page from the reply.
 * @param {HTMLElement} part
 * @param {string} path
 * @param {URLSearchParams} params
 * @returns {Promise<boolean>} false if a later request took over
 */
async function fill(part, path, params) {
  running.abort();
  const { signal } = (running = new AbortController());
  part.ariaBusy = "true";
  const page = await fetchPage(path, params, signal).catch(() => null);
  if (signal.aborted) return false;
  const newer = page?.getElementById(part.id);
  const failure = page?.getElementById("failure")?.textContent ?? "The server did not answer.";
  part.replaceChildren(...(newer?.childNodes ?? [element("p", "notice bad", failure)]));
  part.ariaBusy = "false";
  return true;
}

/** @param {{line: number, column: number, message: string} | null} fault */
function showFault(fault) {
  editor.mark(fault?.line ?? 0, fault?.column ?? 0);
  hint.classList.toggle("bad", fault !== null);
  hint.replaceChildren(...(fault ? [`${fault.line ? `Line ${fault.line}: ` : ""}${fault.message}`] : usualHint));
}

async function check() {
  const query = editor.area.value;
  const reply = await fetch("/query/check", { method: "POST", body: new URLSearchParams({ query }) }).catch(() => null);
  const fault = reply?.ok && query.trim() ? await reply.json() : null;
  if (query === editor.area.value) showFault(completer.isOpen ? null : fault);
}

/** @param {URLSearchParams} params */
async function run(params) {
  clearTimeout(checking);
  hint.replaceChildren(element("span", "busy", "Running. Esc stops it."));
  if (!(await fill(result, "/query", params))) return;
  const fault = document.getElementById("fault")?.dataset;
  showFault(null);
  editor.mark(Number(fault?.line ?? 0), Number(fault?.column ?? 0));
  if (!fault) remember(params.get("query") ?? "");
  pinAddress();
}

/** Has the address name the very answer that is shown, and its page. */
function pinAddress() {
  const same = document.getElementById("same");
  if (same instanceof HTMLFormElement) history.replaceState(null, "", `?${fieldsOf(same)}${location.hash}`);
}

/**
 * @param {HTMLFormElement} source
 * @param {HTMLElement | null} [submitter]
 * @returns {URLSearchParams} the fields that are not empty
 */
function fieldsOf(source, submitter) {
  const fields = [...new FormData(source, submitter)].map(([name, value]) => [name, String(value)]);
  return new URLSearchParams(fields.filter(([, value]) => value !== ""));
}

document.addEventListener("submit", async (event) => {
  const source = event.target;
  if (!(source instanceof HTMLFormElement) || source.method === "dialog") return;
  event.preventDefault();
  const params = fieldsOf(source, event.submitter);
  if (source.action.endsWith("/why")) {
    const lineage = find("#lineage", HTMLElement);
    lineage.replaceChildren(element("p", "busy muted", "Tracing the row"));
    if (!dialog.open) dialog.showModal();
    await fill(lineage, "/query/why", params);
    return;
  }
  if (source === form) asked = String(params);
  if (location.search !== `?${params}`) history.pushState(null, "", `?${params}`);
  await run(params);
  if (source === form) {
    if (result.getBoundingClientRect().top > innerHeight) result.scrollIntoView();
    return;
  }
  result.tabIndex = -1;
  result.focus({ preventScroll: true });
  if (result.getBoundingClientRect().top < 0) result.scrollIntoView();
});

// An example, or a query from the history, runs here.
find("aside", HTMLElement).addEventListener("click", (event) => {
  if (!(event.target instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  editor.set(new URL(event.target.href).searchParams.get("query") ?? "");
  form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.key === "Escape" && result.ariaBusy === "true") {
    running.abort();
    result.ariaBusy = "false";
    hint.replaceChildren("Stopped.");
  }
});

addEventListener("popstate", () => {
  if (location.hash) return; // a jump within the page
  const params = new URLSearchParams(location.search);
  editor.set(params.get("query") ?? editor.area.defaultValue);
  asOf.value = params.get("as-of") ?? "";
  const source = form.elements.namedItem("source");
  if (source instanceof HTMLSelectElement) source.value = params.get("source") ?? "";
  placeSlider();
  asked = String(fieldsOf(form));
  if (params.has("query")) run(params);
  else result.replaceChildren();
});

editor.area.addEventListener("input", () => {
  clearTimeout(checking);
  checking = setTimeout(check, 700);
});

dialog.addEventListener("close", () => running.abort());

share.hidden = false;
share.addEventListener("click", async () => {
  // Once the form has been edited, the link is to what it asks now, and not to the answer below it.
  const same = document.getElementById("same");
  const isAnswered = same instanceof HTMLFormElement && String(fieldsOf(form)) === asked;
  const link = new URL(`/query?${fieldsOf(isAnswered ? same : form)}`, location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    hint.replaceChildren(`The link to this ${isAnswered ? "answer" : "query"} is on the clipboard.`);
  } catch {
    prompt("The link to this query:", link);
  }
});

if (document.getElementById("fault")) check();
pinAddress();
