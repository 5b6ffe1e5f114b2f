// The list of completions that opens at an editor's caret.

import { element } from "./dom.js";
import { suggest } from "./suggest.js";

export class Completer {
  /** @type {import("./suggest.js").Vocabulary} */
  #vocabulary = { builtin: {}, prefixes: {}, classes: [], predicates: [], ready: false };
  /** @type {import("./suggest.js").Suggestion[]} */
  #suggestions = [];
  #start = 0;
  #chosen = 0;
  /** Whether the list was asked for or moved in. Until then, Enter still begins a new line. */
  #engaged = false;
  #list = element("ul", "completions");
  #editor;

  /** @param {import("./editor.js").Editor} editor */
  constructor(editor) {
    this.#editor = editor;
    const { area } = editor;
    Object.assign(this.#list, { id: "completions", role: "listbox", ariaLabel: "Completions", hidden: true });
    area.after(this.#list);
    area.ariaAutoComplete = "list";
    area.setAttribute("aria-controls", this.#list.id);
    area.addEventListener("input", (event) => {
      const typing = event instanceof InputEvent && event.inputType === "insertText" && event.data?.length === 1;
      if (typing || (!this.#list.hidden && event instanceof InputEvent && event.inputType === "deleteContentBackward")) this.#open(false);
      else this.close();
    });
    area.addEventListener("keydown", (event) => this.#press(event) && event.preventDefault());
    area.addEventListener("blur", () => this.close());
    area.addEventListener("click", () => this.close());
    this.#load();
  }

  /** Fetches the vocabulary, and again later if the server is still working it out. */
  async #load() {
    const reply = await fetch("/query/vocabulary").catch(() => null);
    if (reply?.ok) this.#vocabulary = await reply.json();
    if (this.#vocabulary.ready) this.#list.dataset.ready = "";
    else setTimeout(() => this.#load(), 3000);
  }

  /** @returns {boolean} */
  get isOpen() {
    return !this.#list.hidden;
  }

  close() {
    this.#list.hidden = true;
    this.#editor.area.removeAttribute("aria-activedescendant");
  }

  /** @param {boolean} asked */
  #open(asked) {
    const { area } = this.#editor;
    ({ start: this.#start, suggestions: this.#suggestions } = suggest(area.value, area.selectionStart, this.#vocabulary, asked));
    if (this.#suggestions.length === 0) return this.close();
    this.#list.replaceChildren(...this.#suggestions.map(({ text, detail }, i) => {
      const option = Object.assign(element("li", "", text, element("small", "", detail)), { id: `completion-${i}`, role: "option" });
      option.addEventListener("mousedown", (event) => {
        event.preventDefault();
        this.#accept(i);
      });
      return option;
    }));
    this.#list.hidden = false;
    const { left, bottom } = this.#editor.placeOf(this.#start);
    this.#list.style.setProperty("--caret", `${left}px`);
    this.#list.style.top = `${bottom + 4}px`;
    this.#choose(0);
    this.#engaged = asked;
  }

  /** @param {number} index */
  #choose(index) {
    this.#engaged = true;
    this.#chosen = (index + this.#suggestions.length) % this.#suggestions.length;
    [...this.#list.children].forEach((option, i) => (option.ariaSelected = String(i === this.#chosen)));
    this.#editor.area.setAttribute("aria-activedescendant", `completion-${this.#chosen}`);
  }

  /** @param {number} index */
  #accept(index) {
    const { text, declaration = "" } = this.#suggestions[index];
    const caret = declaration.length + this.#start + text.length;
    this.#editor.replace(this.#start, this.#editor.area.selectionStart, text);
    if (declaration) this.#editor.replace(0, 0, declaration);
    this.#editor.area.setSelectionRange(caret, caret);
    this.close();
  }

  /**
   * @param {KeyboardEvent} event
   * @returns {boolean} whether the key was used
   */
  #press({ key, ctrlKey, metaKey, isComposing }) {
    if (ctrlKey && key === " ") this.#open(true);
    else if (this.#list.hidden || isComposing) return false;
    else if (key === "ArrowDown") this.#choose(this.#chosen + 1);
    else if (key === "ArrowUp") this.#choose(this.#chosen - 1);
    else if (key === "Tab" || (key === "Enter" && this.#engaged && !ctrlKey && !metaKey)) this.#accept(this.#chosen);
    else {
      if (["Escape", "Enter", "ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) this.close();
      return false;
    }
    return true;
  }
}
