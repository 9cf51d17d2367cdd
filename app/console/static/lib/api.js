// Calls to the service. The key travels only in a header, and is kept only as long as the tab.

import { h, pause } from "./dom.js";
import { PROBLEMS, explain } from "./words.js";

const KEY = "dprime-key";
const RETRIES = 5;
/** These limits are applied before anything is done, so even a change is safe to send again. */
const NOT_BEGUN = ["rate_limited", "too_many_uploads", "uploads_full"];

export const session = {
  key: sessionStorage.getItem(KEY),
  me: null,

  async begin(key) {
    this.me = await (await request("GET", "me", { key })).json();
    this.key = key;
    sessionStorage.setItem(KEY, key);
  },

  end() {
    this.key = this.me = null;
    sessionStorage.removeItem(KEY);
    dispatchEvent(new Event("signed-out"));
  },

  get canBrowse() {
    return ["operator", "admin"].includes(this.me?.role);
  },
};

/** A refusal by the service. `document` is the problem document that it sent. */
export class Problem extends Error {
  constructor(document) {
    super(explain(PROBLEMS, document.code, document.detail));
    this.document = document;
  }

  /** Only the service can say so. A proxy's own 401 or 502 says nothing about the key. */
  get refusesKey() {
    return this.document.status === 401 && this.document.code !== "unreachable";
  }
}

export async function request(method, path, { query, body, signal, key = session.key } = {}) {
  // Work that was under way when its operator signed out.
  if (!key) throw new Error("You have signed out.");
  const headers = { Authorization: `Bearer ${key}` };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const search = new URLSearchParams(given(query)).toString();
  const url = search ? `${path}?${search}` : path;
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(url, { method, headers, body, signal }).catch(unreachable);
    if (response.ok) return response;
    const problem = await readProblem(response);
    if (NOT_BEGUN.includes(problem.document.code) && attempt < RETRIES) {
      await pause(Number(response.headers.get("Retry-After") ?? 1));
      continue;
    }
    if (problem.refusesKey && key === session.key) {
      dispatchEvent(new CustomEvent("key-refused", { detail: problem.message }));
    }
    throw problem;
  }
}

function unreachable() {
  throw new Problem({ code: "unreachable" });
}

/** A proxy in front of the service answers in its own way. */
async function readProblem(response) {
  const { status } = response;
  const document = await response.json().catch(() => null);
  const code = status === 413 ? "body_too_large" : "unreachable";
  return new Problem(document?.code ? document : { code, status });
}

async function json(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const get = (path, query) => json("GET", path, { query });
export const post = (path, body) => json("POST", path, { body });
export const patch = (path, body) => json("PATCH", path, { body });
export const remove = (path, query) => json("DELETE", path, { query });

function given(fields = {}) {
  return Object.entries(fields).filter(([, value]) => (value ?? "") !== "");
}

export function postFiles(path, files, fields) {
  const form = new FormData();
  for (const [name, value] of given(fields)) form.append(name, value);
  // A file's own name is often a person's, and the service has no use for it.
  for (const file of files) form.append("file", file, "upload");
  return post(path, form);
}

/** A plain link could not carry the key. */
export async function download(path, filename, query) {
  const response = await request("GET", path, { query });
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
