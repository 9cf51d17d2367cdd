// Signs in, and shows the page that the address names.

import { get, session } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { arrive, recall } from "./lib/memory.js";
import { ignoreDoublePresses } from "./lib/seen.js";
import { button, empty } from "./lib/widgets.js";
import { ROLES } from "./lib/words.js";
import { signInPage } from "./pages/sign-in.js";
import { findPage, pagesFor } from "./routes.js";
import { applyTheme, createShell } from "./shell.js";

const app = document.getElementById("app");
let shell = null;
let visit = new AbortController();

/** Ends whatever the last page left running, and gives the next page its signal. */
function leavePage() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  return visit.signal;
}

async function showPage({ inPlace = false } = {}) {
  if (!shell) return;
  const signal = leavePage();
  arrive();
  const place = recall("place");
  const { page, id } = findPage(location.hash, session.me.role);
  shell.startLoading(page, inPlace);
  const content = await render(page, id, signal);
  if (signal.aborted) return;
  // A title goes into the browser's history, so it never holds a person's name.
  document.title = `${page?.title ?? "Not found"} · dprime`;
  shell.show(content);
  scrollTo(0, place.top ?? 0);
  addEventListener("scroll", () => (place.top = scrollY), { signal });
}

async function render(page, id, signal) {
  const { role } = session.me;
  if (!pagesFor(role).length) {
    return deadEnd("This key is not for the console", `Its role is ${role}. ${ROLES[role]}`);
  }
  if (!page) return deadEnd("There is no such page", "Choose one from the menu.");
  if (!page.roles.includes(role)) {
    return deadEnd("This key cannot open this page", `Its role is ${role}. ${ROLES[role]}`);
  }
  try {
    return await page.render({ id, signal });
  } catch (error) {
    return deadEnd("This page could not be loaded", error.message, button("Try again", showPage));
  }
}

function deadEnd(title, text, action) {
  return h("div.page", empty({ icon: "warning", title, text, action, heading: "h1" }));
}

function enter() {
  shell = createShell(() => askForKey());
  app.replaceChildren(shell.element);
  showPage();
}

function askForKey(message) {
  leavePage();
  session.end();
  shell = null;
  document.title = "Sign in · dprime";
  document.getElementById("toasts").replaceChildren();
  app.replaceChildren(signInPage(enter, message));
  app.querySelector("input").focus();
}

async function start() {
  if (!session.key) return askForKey();
  try {
    session.me = await get("me");
    enter();
  } catch (error) {
    if (error.refusesKey) return askForKey(error.message);
    const actions = h("div.row", button("Try again", start), button("Sign out", askForKey));
    const content = deadEnd("The console could not be loaded", error.message, actions);
    app.replaceChildren(h("main.sign-in", content));
  }
}

addEventListener("hashchange", () => showPage());
addEventListener("page-changed", () => showPage({ inPlace: true }));
addEventListener("key-refused", ({ detail }) => shell && askForKey(detail));
// A photo dropped beside its target would otherwise replace the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}

// The browser would scroll before the page has come.
history.scrollRestoration = "manual";
ignoreDoublePresses();
applyTheme();
start();
