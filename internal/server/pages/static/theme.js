// Applies the chosen theme before the first paint, which a module would be too late for.
try {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
} catch {
  // Without storage, the system's theme holds.
}
