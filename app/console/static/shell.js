// What surrounds every page: the menu, the key's name and the choice of theme.

import { get, session } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { brand, button, select } from "./lib/widgets.js";
import { pagesFor } from "./routes.js";

const THEME = "dprime-theme";
const THEMES = { "": "Automatic theme", light: "Light theme", dark: "Dark theme" };

export function applyTheme(theme = localStorage.getItem(THEME) ?? "") {
  document.documentElement.dataset.theme = theme;
  if (theme) localStorage.setItem(THEME, theme);
  else localStorage.removeItem(THEME);
}

export function createShell(signOut) {
  const pages = pagesFor(session.me.role);
  const waiting = h("span.count");
  const links = pages.map(({ path, title }) =>
    h("a", { href: `#/${path}` }, icon(path), title, path === "review" && waiting),
  );
  const main = h("main", { tabindex: -1 });
  const menu = h(
    "div.menu",
    { id: "menu" },
    h("nav", { "aria-label": "Pages" }, grouped(pages, links)),
    account(signOut),
  );
  const toggle = button("Menu", () => openMenu(toggle.ariaExpanded !== "true"), {
    icon: "menu",
    class: "menu-toggle",
    "aria-controls": "menu",
  });
  const openMenu = (open) => toggle.setAttribute("aria-expanded", open);
  menu.addEventListener("click", ({ target }) => target.closest("a") && openMenu(false));
  const skip = button("Skip to the page", () => main.focus(), { class: "skip" });

  function showWaiting(total) {
    fill(waiting, total > 0 && [total, h("span.unseen", " waiting")]);
  }
  main.addEventListener("reviews-counted", ({ detail }) => showWaiting(detail));

  return {
    element: h("div.shell", h("header", skip, brand(), toggle, menu), main),

    startLoading(page, inPlace) {
      links.forEach((link, i) => (link.ariaCurrent = pages[i] === page ? "page" : null));
      openMenu(false);
      main.ariaBusy = "true";
      // What stays on show until the new page comes is out of date, so nothing may act on it.
      main.inert = inPlace;
      if (!inPlace) fill(main, h("p.loading", "Loading…"));
      if (pages.some(({ path }) => path === "review")) {
        // If this fails, so does the page, which says why.
        get("reviews", { limit: 1 }).then(
          ({ total }) => showWaiting(total),
          () => {},
        );
      }
    },

    show(content) {
      fill(main, content);
      main.ariaBusy = null;
      main.inert = false;
      main.querySelector("h1").focus({ preventScroll: true });
    },
  };
}

/** A short menu needs no headings. */
function grouped(pages, links) {
  const groups = Map.groupBy(links, (_, i) => pages[i].group);
  return [...groups].map(([name, members]) =>
    h(
      "div",
      { role: "group", "aria-label": name },
      groups.size > 1 && h("span.hint", { "aria-hidden": "true" }, name),
      members,
    ),
  );
}

function account(signOut) {
  const theme = select(THEMES, {
    "aria-label": "Theme",
    onchange: () => applyTheme(theme.value),
  });
  theme.value = document.documentElement.dataset.theme;
  return h(
    "div.account",
    h("p", h("strong.clipped", session.me.name), h("span.muted", `Role: ${session.me.role}`)),
    button("Sign out", signOut, { class: "quiet" }),
    theme,
  );
}
