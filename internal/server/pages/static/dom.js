// What the other modules share. Text only ever enters a page as text.

/**
 * Returns the element that a selector finds, which must be of the given kind.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node|string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * Fetches one of the server's pages, whatever its status. XMLHttpRequest is the
 * one way to parse a page that needs no exception from Trusted Types.
 * @param {string} url
 * @param {URLSearchParams} [form] is posted, if it is given
 * @param {AbortSignal} [signal]
 * @returns {Promise<Document>}
 */
export function fetchPage(url, form, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const fail = () => reject(new Error("The server did not answer."));
    request.open(form ? "POST" : "GET", url);
    request.responseType = "document";
    request.onload = () => (request.responseXML ? resolve(request.responseXML) : fail());
    request.onerror = request.onabort = fail;
    signal?.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/**
 * Reads what the browser keeps under a key, or first changes it. Without storage nothing is kept.
 * @param {"localStorage"|"sessionStorage"} where
 * @param {string} key
 * @param {string} [value]
 * @returns {string}
 */
export function kept(where, key, value) {
  try {
    if (value !== undefined) window[where].setItem(key, value);
    return window[where].getItem(key) ?? "";
  } catch {
    return value ?? "";
  }
}
