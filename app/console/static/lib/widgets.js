// The small pieces that every page is made of.

import { fill, h, uniqueId } from "./dom.js";
import { percent } from "./format.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 8000;

export function brand() {
  return h("span.brand", h("img", { src: "console/icon.svg", alt: "" }), "dprime");
}

export function page({ title, intro, actions }, ...content) {
  const words = h("div", h("h1", { tabindex: -1 }, title), intro && h("p.muted", intro));
  return h("div.page", h("div.page-head", words, actions && h("div.row", actions)), content);
}

export function card(title, ...content) {
  const id = uniqueId();
  return h("section.card", { "aria-labelledby": id }, h("h2", { id }, title), content);
}

export function empty({ icon: name, title, text, action, heading = "h2" }) {
  const headline = h(heading, { tabindex: -1 }, title);
  return h("div.empty", icon(name), headline, h("p.muted", text), action);
}

/** A tone is good, bad, warning or info. */
export const notice = (tone, ...text) => h(`div.notice.${tone}`, icon(tone), h("div", text));
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const liveBadge = (isUp) =>
  isUp ? badge("good", "Live") : badge("warning", "Reconnecting…");

/** `action` is `{label, run}`, for a button such as Undo. The toast waits while that is in use. */
export function toast(message, tone = "good", action = null) {
  const element = notice(tone, message);
  async function act() {
    await action.run();
    element.remove();
  }
  if (action) element.append(button(action.label, act, { class: "quiet" }));
  fill(document.getElementById("toasts"), element);
  const timer = setInterval(() => {
    if (element.matches(":hover, :focus-within")) return;
    element.remove();
    clearInterval(timer);
  }, TOAST_MILLISECONDS);
}

/**
 * Runs `work`, unless the control is still busy from the last press.
 * The control is not `disabled`, which would throw the keyboard's focus off it.
 */
async function whileBusy(control, work, onError) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } catch (error) {
    onError(error);
  } finally {
    control.ariaDisabled = null;
  }
}

export function button(label, action, { icon: name, ...attributes } = {}) {
  const onclick = () => whileBusy(element, action, (error) => toast(error.message, "bad"));
  const element = h(
    "button",
    { type: "button", onclick, ...attributes },
    name && icon(name),
    label,
  );
  return element;
}

export function linkButton(label, href, kind = "") {
  return h("a.button", { href, class: kind }, label);
}

/** If `submit` throws, the message appears above the buttons and the fields keep their values. */
export function form({ label, kind = "primary", submit, beside }, ...content) {
  const problem = h("div", { role: "alert" });
  const go = h("button", { class: kind }, label);
  function onsubmit(event) {
    event.preventDefault();
    fill(problem);
    whileBusy(go, submit, (error) => fill(problem, notice("bad", error.message)));
  }
  return h("form.stack", { onsubmit }, content, problem, h("div.row", go, beside));
}

export function field(label, control, hint) {
  control.id = uniqueId();
  const help = hint && h("div.hint", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

export function textInput(attributes) {
  return h("input", { maxlength: 200, autocomplete: "off", ...attributes });
}

export const checkbox = (attributes) => h("input", { type: "checkbox", ...attributes });
export const choice = (control, ...label) => h("label.choice", control, h("span", label));

export function select(labels, attributes = {}) {
  const options = Object.entries(labels).map(([value, label]) => h("option", { value }, label));
  return h("select", attributes, options);
}

/** Pairs of a term and its value. Anything else in the list is left out. */
export function facts(pairs) {
  const items = pairs.filter(Array.isArray).map(([term, value]) => [h("dt", term), h("dd", value)]);
  return h("dl.facts", items);
}

export function table(headings, rows = []) {
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      rows.map((cells) => tableRow(headings, cells)),
    ),
  );
}

/** On a phone a row becomes a block, and each cell shows its own heading. */
export function tableRow(headings, cells) {
  const cell = (content, i) => h("td", { "data-label": headings[i] }, content && h("div", content));
  return h("tr", cells.map(cell));
}

export function shareBar(share) {
  const bar = h("span");
  bar.style.width = `${100 * share}%`;
  return h("span.share", h("span.bar", bar), percent(share));
}

export function figure(label, value, href) {
  return h(href ? "a.figure" : "div.figure", { href }, h("span.muted", label), h("strong", value));
}
