// Lists what is wrong with the page: unnamed controls, weak contrast, overflow, and anything active that is not ours.
(() => {
  const faults = new Set();
  if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");
  for (const e of document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")) {
    if (!e.labels?.length && !e.ariaLabel && !(e.matches("a, button") && e.textContent.trim())) faults.add(`no name: ${e.outerHTML}`);
  }
  for (const e of document.querySelectorAll("td")) {
    if (getComputedStyle(e).overflowWrap === "anywhere" && e.offsetWidth > 0 && e.offsetWidth < 130) faults.add(`words break in a narrow cell: ${e.textContent}`);
  }

  const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (layers) => {
    for (const colour of layers) {
      pixel.fillStyle = colour;
      pixel.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = (e) => (e ? [...backgrounds(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  for (const e of document.querySelectorAll("body :not(svg *, #text, option)")) {
    if (![...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim())) continue;
    const layers = backgrounds(e);
    const ratio = luminance(layers) / luminance([...layers, getComputedStyle(e).color]);
    if (Math.max(ratio, 1 / ratio) < 4.5) faults.add(`weak contrast: ${e.tagName}.${e.className}`);
  }

  if (window.planted || document.querySelector("#planted, body script, iframe, object, embed, img:not(.brand img)")) faults.add("text became markup");
  for (const e of document.querySelectorAll("*")) {
    if (e.getAttributeNames().some((name) => name.startsWith("on"))) faults.add(`a handler: ${e.outerHTML}`);
    if (e.matches("a") && !/^https?:$/.test(new URL(e.getAttribute("href"), location.href).protocol)) faults.add(`a link: ${e.outerHTML}`);
  }
  return [...faults].join("; ");
})()
