// Cuts SPARQL into tokens, well enough to colour and complete it. The server is the judge of its syntax.

/** @typedef {{kind: string, text: string, start: number}} Token */

export const keywords = `SELECT CONSTRUCT DESCRIBE ASK WHERE PREFIX BASE FROM NAMED DISTINCT REDUCED OPTIONAL FILTER UNION
  MINUS GRAPH SERVICE SILENT BIND VALUES UNDEF AS GROUP ORDER BY HAVING LIMIT OFFSET ASC DESC NOT IN EXISTS COUNT SUM MIN
  MAX AVG SAMPLE GROUP_CONCAT SEPARATOR STR LANG LANGMATCHES DATATYPE BOUND IRI IF COALESCE REGEX REPLACE CONTAINS
  STRSTARTS STRENDS STRLEN SUBSTR STRBEFORE STRAFTER CONCAT LCASE UCASE YEAR MONTH DAY NOW ISIRI ISBLANK ISLITERAL`.split(/\s+/);

const patterns = {
  space: /\s+/,
  comment: /#.*/,
  string: /"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|@[a-zA-Z-]+/,
  iri: /<[^<>"{}|^`\\\s]*>/,
  variable: /[?$][\p{L}\p{N}_]+/u,
  name: /(?:[\p{L}_][\p{L}\p{N}_-]*)?:(?:[\p{L}\p{N}_%:.-]*[\p{L}\p{N}_%:-])?/u,
  number: /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/,
  keyword: /[\p{L}_][\p{L}\p{N}_]*/u,
  mark: /[^]/,
};
const kinds = Object.keys(patterns);
const anyToken = new RegExp(Object.values(patterns).map((pattern) => `(${pattern.source})`).join("|"), "gu");

/**
 * @param {string} text
 * @returns {Token[]} tokens that cover the whole text
 */
export function tokenize(text) {
  return Array.from(text.matchAll(anyToken), (match) => ({
    kind: kinds[match.findIndex((group, i) => i > 0 && group !== undefined) - 1],
    text: match[0],
    start: match.index,
  }));
}
