// Works out what could come at the caret, from the archive's own vocabulary.

import { keywords, tokenize } from "./tokens.js";

/**
 * @typedef {{iri: string, uses: number}} Term
 * @typedef {Record<string, string>} Prefixes namespaces, by their short names
 * @typedef {{builtin: Prefixes, prefixes: Prefixes, classes: Term[], predicates: Term[], ready: boolean}} Vocabulary
 * @typedef {{text: string, detail: string, declaration?: string}} Suggestion
 */

const shown = 8;

/**
 * Spells a term with the query's own prefix if it has one, and else with the archive's.
 * @param {Term} term
 * @param {Map<string, string>} declared
 * @param {Map<string, string>} names short names, by namespace
 * @returns {Suggestion}
 */
function spell({ iri, uses }, declared, names) {
  const [, namespace = "", local] = /^(.*[#/])(\w[\w-]*)$/.exec(iri) ?? [];
  const name = names.get(namespace);
  const detail = uses.toLocaleString("en");
  if (name === undefined || (declared.get(name) ?? namespace) !== namespace) return { text: `<${iri}>`, detail };
  return { text: `${name}:${local}`, detail, declaration: declared.has(name) ? "" : `PREFIX ${name}: <${namespace}>\n` };
}

/**
 * @param {string} text
 * @param {number} caret
 * @param {Vocabulary} vocabulary
 * @param {boolean} asked whether to offer something even if nothing has been typed
 * @returns {{start: number, suggestions: Suggestion[]}} what may replace the text from start to the caret
 */
export function suggest(text, caret, vocabulary, asked) {
  const tokens = tokenize(text.slice(0, caret));
  const last = tokens.at(-1);
  const typed = last && ["name", "keyword", "variable"].includes(last.kind) ? last.text : "";
  const start = caret - typed.length;
  if (last?.kind === "comment" || last?.kind === "string" || (!asked && typed.length < 2)) return { start, suggestions: [] };
  const before = tokens.findLast((token) => token.start < start && token.kind !== "space")?.text ?? "";
  const sought = typed.toLowerCase();
  /** @type {(all: Suggestion[]) => Suggestion[]} */
  const starting = (all) => all.filter((s) => s.text.toLowerCase().startsWith(sought));

  /** @type {Suggestion[]} */
  let found;
  if (typed && last?.kind === "variable") {
    const others = tokenize(text).filter((token) => token.kind === "variable" && token.start !== start);
    found = starting([...new Set(others.map((token) => token.text))].map((name) => ({ text: name, detail: "" })));
  } else if (before.toUpperCase() === "PREFIX") {
    found = starting(Object.entries(vocabulary.prefixes).map(([name, namespace]) => ({ text: `${name}: <${namespace}>`, detail: "" })));
  } else {
    const declared = new Map(Object.entries(vocabulary.builtin));
    for (const [, name, namespace] of text.matchAll(/\bPREFIX\s+([^\s:]*):\s*<([^<>\s]*)>/gi)) declared.set(name, namespace);
    const names = new Map([...Object.entries(vocabulary.prefixes), ...declared].map(([name, namespace]) => [namespace, name]));
    const wantsClass = before === "a" || before === "rdf:type";
    const terms = (wantsClass ? vocabulary.classes : [...vocabulary.predicates, ...vocabulary.classes]).map((term) => spell(term, declared, names));
    const words = typed && !wantsClass ? keywords.map((word) => ({ text: word, detail: "" })) : [];
    const byLocalName = terms.filter((s) => s.text.toLowerCase().split(/[:#/]/).at(-1)?.startsWith(sought));
    found = [...new Set([...starting(words), ...starting(terms), ...byLocalName])];
  }
  const isComplete = !asked && found.some((s) => s.text.toLowerCase() === sought && !s.declaration);
  return { start, suggestions: isComplete ? [] : found.slice(0, shown) };
}
