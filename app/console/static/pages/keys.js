import { get, post, remove, session } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { fill, h, refreshPage } from "../lib/dom.js";
import { date } from "../lib/format.js";
import {
  badge,
  button,
  choice,
  empty,
  field,
  notice,
  page,
  table,
  textInput,
  toast,
} from "../lib/widgets.js";
import { ROLES } from "../lib/words.js";

export async function keysPage() {
  const { items } = await get("keys");
  const rows = items.map((key) => [
    [h("strong", h("bdi", key.name)), key.id === session.me.id && [" ", badge("info", "Yours")]],
    [key.role, key.camera && [" at ", h("bdi", key.camera)], h("p.hint", ROLES[key.role])],
    date(key.created_at),
    button("Revoke", () => revoke(key), { class: "danger", "aria-label": `Revoke ${key.name}` }),
  ]);
  return page(
    {
      title: "Keys",
      intro: "Give each person and each camera a key of their own, so that events show who acted.",
      actions: button("Create a key", create, { class: "primary" }),
    },
    items.length
      ? h("div.card", table(["Name", "Role", "Created", "Action"], rows))
      : empty({
          icon: "keys",
          title: "No keys yet",
          text: "Keys that you create are listed here.",
        }),
    h("p.hint", "A key that is set in the service's environment is not listed. Change it there."),
  );
}

async function create() {
  const name = textInput({ required: true, pattern: ".*\\S.*" });
  const roles = h(
    "fieldset.options",
    h("legend", "Role"),
    Object.entries(ROLES).map(([value, meaning], i) =>
      choice(
        h("input", { type: "radio", name: "role", value, checked: i === 0 }),
        h("strong", value),
        h("span.hint", meaning),
      ),
    ),
  );
  const role = () => roles.querySelector(":checked").value;
  const camera = textInput();
  const tie = field("Only for this camera", camera, "Optional. Its sightings all get this camera.");
  roles.addEventListener("change", () => (tie.hidden = role() !== "device"));
  let made;
  async function submit() {
    const tied = (!tie.hidden && camera.value.trim()) || null;
    made = await post("keys", { name: name.value, role: role(), camera: tied });
  }
  const named = field("Name", name, "Who or what will use it, such as “front door”.");
  const fields = [named, roles, tie];
  if (!(await ask({ title: "Create a key", label: "Create", submit }, fields))) return;
  await reveal(made.key);
  refreshPage();
}

function reveal(secret) {
  const box = h(
    "textarea.secret",
    { readonly: true, rows: 2, onfocus: () => box.select() },
    secret,
  );
  const outcome = h("span.hint", { role: "status" });
  async function copy() {
    box.focus();
    try {
      await navigator.clipboard.writeText(secret);
      fill(outcome, "Copied.");
    } catch {
      // Over plain HTTP, a browser gives the page no clipboard.
      fill(outcome, "It is selected: copy it with your keyboard or the menu.");
    }
  }
  return ask(
    { title: "Your new key", label: "I have saved it", canCancel: false },
    notice("warning", "Save it now. It cannot be shown again."),
    field("Key", box),
    h("div.row", button("Copy", copy), outcome),
  );
}

async function revoke(key) {
  const submit = () => remove(`keys/${key.id}`);
  const revoked = await ask(
    { title: "Revoke this key?", label: "Revoke", danger: true, submit },
    h("p", h("strong", h("bdi", key.name)), " stops working at once. This cannot be undone."),
    key.id === session.me.id && notice("warning", "It is your own key, so you will be signed out."),
  );
  if (!revoked) return;
  toast("The key was revoked.");
  refreshPage();
}
