// The files that were dropped for an import. For a preview, only their names and sheets are sent.

import { post } from "../lib/api.js";
import { base64, filesInZip } from "../lib/zip.js";

const SHEET = /\.(csv|tsv|xlsx|xlsm|xls|ods)$/i;

export class ImportFiles {
  /** By path, a function that gives the file. A ZIP is a folder. */
  #files = new Map();

  async add(file) {
    const inside = /\.zip$/i.test(file.name)
      ? (await filesInZip(file)).map(([name, open]) => [`${file.name}/${name}`, open])
      : [[file.name, () => stillThere(file)]];
    this.remove(file.name);
    for (const [path, open] of inside) this.#files.set(path, open);
  }

  /** A file, or a folder with all that is in it. */
  remove(name) {
    for (const path of this.#files.keys()) {
      if (`${path}/`.startsWith(`${name}/`)) this.#files.delete(path);
    }
  }

  open(path) {
    return this.#files.get(path)();
  }

  /** What was dropped: each sheet, folder and ZIP by itself, and the loose photos together. */
  groups() {
    const tops = Map.groupBy(this.#files.keys(), (path) => path.split("/")[0]);
    const isLoose = (name) => this.#files.has(name) && !SHEET.test(name);
    const byLabel = Map.groupBy(tops.keys(), (name) => (isLoose(name) ? "Loose files" : name));
    return [...byLabel].map(([label, names]) => ({
      label,
      names,
      size: names.reduce((sum, name) => sum + tops.get(name).length, 0),
    }));
  }

  async preview(options) {
    const files = [...this.#files.keys()];
    const read = async (path) => [path, await base64(await this.open(path))];
    const sheets = await Promise.all(files.filter((path) => SHEET.test(path)).map(read));
    return post("imports/preview", { files, sheets: Object.fromEntries(sheets), ...options });
  }
}

/** Otherwise its upload would fail as if the service were down. */
async function stillThere(file) {
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} has been changed or moved. Drop it again.`);
    });
  return file;
}

export const isSheet = (file) => SHEET.test(file.name);
