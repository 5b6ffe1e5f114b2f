// Makes an editor of a textarea, by laying it over a coloured copy of its text.

import { element } from "./dom.js";
import { tokenize } from "./tokens.js";

export class Editor {
  #copy = element("pre", "");

  /** @param {HTMLTextAreaElement} area */
  constructor(area) {
    this.area = area;
    this.#copy.ariaHidden = "true";
    area.before(this.#copy);
    area.addEventListener("input", () => this.mark(0, 0));
    this.mark(0, 0);
  }

  /** @param {string} text */
  set(text) {
    this.area.value = text;
    this.mark(0, 0);
  }

  /**
   * Changes a part of the text, in a way that can be undone where the browser allows.
   * @param {number} start
   * @param {number} end
   * @param {string} text
   */
  replace(start, end, text) {
    this.area.setSelectionRange(start, end);
    if (document.execCommand("insertText", false, text)) return;
    this.area.setRangeText(text, start, end, "end");
    this.area.dispatchEvent(new Event("input"));
  }

  /**
   * Colours the text, and marks the token at a place as wrong. Line 0 marks none.
   * @param {number} line
   * @param {number} column in characters, from 1
   */
  mark(line, column) {
    const text = this.area.value;
    const tokens = tokenize(text);
    const lines = text.split("\n", line);
    const offset = [...lines.slice(0, -1), [...(lines.at(-1) ?? "")].slice(0, column - 1).join("")].join("\n").length;
    const wrong = line > 0 && tokens.findLast((token) => token.start <= offset && token.kind !== "space");
    const coloured = document.createDocumentFragment();
    for (const token of tokens) coloured.append(element("span", token === wrong ? `${token.kind} wrong` : token.kind, token.text));
    this.#copy.replaceChildren(coloured, element("span", "", " "));
    this.area.ariaInvalid = String(line > 0);
  }

  /**
   * @param {number} offset into the text
   * @returns {{left: number, bottom: number}} where that is drawn, within the editor
   */
  placeOf(offset) {
    const range = new Range();
    for (const { firstChild: text } of this.#copy.children) {
      if (!(text instanceof Text)) continue;
      if (offset < text.length) {
        range.setStart(text, offset);
        range.setEnd(text, offset + 1);
        break;
      }
      offset -= text.length;
    }
    const place = range.getBoundingClientRect();
    const frame = this.#copy.getBoundingClientRect();
    return { left: place.left - frame.left, bottom: place.bottom - frame.top };
  }
}
