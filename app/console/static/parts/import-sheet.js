// How a sheet is read: its columns, dates and alphabet, for the operator to put right.

import { h } from "../lib/dom.js";
import { field } from "../lib/widgets.js";

const COLUMNS = {
  identity: "ID",
  name: "Name",
  first_name: "First name",
  last_name: "Last name",
  file: "Photo",
  consent: "Consent note",
  expires_at: "Erase on",
};
const DATES = { dmy: "Day first, as 31/12/2030", mdy: "Month first, as 12/31/2030" };
const ENCODINGS = {
  "utf-8": "Unicode (UTF-8)",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1257: "Baltic",
  cp1254: "Turkish",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1255: "Hebrew",
  cp1256: "Arabic",
  cp1258: "Vietnamese",
  cp874: "Thai",
  cp932: "Japanese",
  cp949: "Korean",
  gb18030: "Simplified Chinese",
  big5hkscs: "Traditional Chinese",
  mac_roman: "Western European (old Mac)",
};

/**
 * `sheet` is how it was read, or what a refusal knows of it. A choice goes into `options`, and
 * then `onChange` is called. What the operator has not chosen is left to the service.
 */
export function sheetFields({ titles = [], columns = {}, worksheets = [] }, options, onChange) {
  function chooser(label, choices, store, key, found) {
    const all = [[undefined, found ? `Automatic: ${found}` : "Automatic"], ...choices];
    const option = ([value, text]) => h("option", { selected: value === store[key] }, text);
    function onchange() {
      [store[key]] = all[control.selectedIndex];
      onChange();
    }
    const control = h("select", { name: key, onchange }, all.map(option));
    return field(label, control);
  }
  const named = (names) => names.map((name) => [name, name]);
  const column = ([key, label]) =>
    chooser(label, [...named(titles), ["", "No column"]], options.columns, key, columns[key]);
  return h(
    "div.import-fields",
    titles.length > 0 && Object.entries(COLUMNS).map(column),
    chooser("Dates", Object.entries(DATES), options, "dates"),
    !worksheets.length && chooser("Alphabet", Object.entries(ENCODINGS), options, "encoding"),
    worksheets.length > 1 &&
      chooser(
        "Worksheet",
        named(worksheets),
        options,
        "worksheet",
        !options.worksheet && worksheets[0],
      ),
  );
}
