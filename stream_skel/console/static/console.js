// Keeps a page current without disturbing whoever uses it. Every page also works without this.
"use strict";

let refreshMs = 5000;
const GIVE_UP_MS = 15000;
const TYPING_MS = 200;

const keyOf = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;
const typedIn = new Set();
const inUse = (node) => [document.activeElement, ...typedIn].some((each) => node.contains(each));

// Make `old` read as `fresh` does. No node is ever moved, which would cost it the focus, and a
// field that was typed in keeps its text, since browsers then ignore its attribute `value`.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // An answer that is being given goes on meaning what it meant when it was begun.
  if (old.elements?.seen && inUse(old)) {
    old.elements.token.value = fresh.elements.token.value;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map(keyOf));
  const waiting = [...old.childNodes];
  for (const child of [...fresh.childNodes]) {
    const place = waiting.findIndex((node) => keyOf(node) === keyOf(child));
    const passed = waiting.slice(0, Math.max(place, 0));
    const stays = (node) =>
      wanted.has(keyOf(node)) && (inUse(node) || child.nodeType !== Node.ELEMENT_NODE);
    if (place < 0 || passed.some(stays)) {
      old.insertBefore(child, waiting[0] ?? null);
    } else {
      passed.forEach((node) => node.remove());
      patch(waiting.splice(0, place + 1).pop(), child);
    }
  }
  waiting.forEach((node) => node.remove());
}

let timer;
let latest = 0;

function refreshIn(milliseconds) {
  latest += 1; // an answer that is still on its way is out of date
  clearTimeout(timer);
  timer = setTimeout(refresh, milliseconds, latest);
}

async function refresh(turn) {
  let status, page;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    status = response.status;
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // The notice below says so.
  }
  if (turn !== latest) return;
  if (page?.getElementById("notices")) {
    document.title = page.title;
    patch(document.getElementById("page"), page.getElementById("page"));
  } else {
    document.getElementById("logged-out").hidden = status !== 401;
    document.getElementById("offline").hidden = status === 401;
  }
  if (!document.hidden) refreshIn(refreshMs);
}

document.addEventListener("visibilitychange", () => document.hidden || refreshIn(0));

document.addEventListener("input", ({ target }) => {
  typedIn.add(target);
  if (target.form?.id === "finder") {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
    refreshIn(TYPING_MS);
  }
});

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A second click while the first is on its way would answer twice, or undo two answers.
let sending = false;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending) event.preventDefault();
  sending = true;
  setTimeout(() => (sending = false), GIVE_UP_MS);
});
window.addEventListener("pageshow", ({ persisted }) => {
  sending = false;
  refreshIn(persisted ? 0 : refreshMs);
});
