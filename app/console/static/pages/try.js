import { postFiles } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { headcount } from "../lib/format.js";
import { checkbox, choice, empty, field, notice, page, select } from "../lib/widgets.js";
import { dropzone } from "../parts/dropzone.js";
import { markedPicture } from "../parts/pictures.js";
import { resultCard, toneOf } from "../parts/result.js";

const FRAMINGS = { auto: "Let the service decide", crop: "One person", full: "A whole scene" };
const ASKED = { trial: true, bystanders: true, crops: true };

/** Where the service finds nobody, it still answers for the whole picture. */
function peopleAmong(results) {
  const isEmpty = ({ box, quality, missing }) =>
    !box?.x &&
    !box?.y &&
    !Object.keys(quality).length &&
    !Object.values(missing).includes("poor_face");
  return results.length === 1 && isEmpty(results[0]) ? [] : results;
}

function summarise(results) {
  if (!results.length) return "nobody was found";
  const recognised = results.filter(({ decision }) => decision === "accept").length;
  // Any tall picture is taken for a body, so one result with no face need not be a person.
  const [{ face_box, seen }] = results;
  if (results.length === 1 && !recognised && !face_box && !seen) return "no face was found";
  return `${headcount(results.length)} found, ${recognised} recognised`;
}

export function tryPage({ signal }) {
  const status = h("p.muted", { role: "status" });
  const answer = h("div");
  const framing = select(FRAMINGS, { onchange: () => current && identify(current.file, false) });
  const learn = checkbox();
  let current = null;
  let clipAddress = null;
  signal.addEventListener("abort", () => URL.revokeObjectURL(clipAddress));

  function clipPlayer(file) {
    URL.revokeObjectURL(clipAddress);
    clipAddress = URL.createObjectURL(file);
    return h("video", { src: clipAddress, controls: true, "aria-label": "The clip" });
  }

  async function present(file, results) {
    if (!results.length) {
      const text =
        framing.value === "full"
          ? "If it shows one person up close, set “The picture shows” to “One person”."
          : "Use a picture that shows a face from the front, in good light.";
      return empty({ icon: "try", title: "Nobody was found in the picture", text });
    }
    const marks = results.map((result) => ({ box: result.box, tone: toneOf(result) }));
    const picture = results[0].seen ? clipPlayer(file) : await markedPicture(file, marks);
    const cards = results.map((result, index) => resultCard(result, index + 1));
    const trial = h("p.hint", "This was a try. Events marks it as one, and it is not a visit.");
    return h("div.columns.picture-first", h("div.card", picture, trial), h("div.stack", cards));
  }

  async function identify(file, admit) {
    const mine = (current = { file });
    fill(status, `Looking at ${file.name}…`);
    fill(answer);
    let summary, content;
    try {
      const options = { ...ASKED, framing: framing.value, admit };
      const results = peopleAmong((await postFiles("identify", [file], options)).results);
      summary = summarise(results);
      content = current === mine && (await present(file, results));
    } catch (error) {
      summary = "not checked";
      content = h("div", { role: "alert" }, notice("bad", error.message));
    }
    if (current !== mine) return;
    fill(status, h("bdi", file.name), `: ${summary}`);
    fill(answer, content);
    status.scrollIntoView({ block: answer.offsetTop > innerHeight * 0.6 ? "start" : "nearest" });
  }

  return page(
    { title: "Try a photo", intro: "See who the service finds in a picture, and why." },
    dropzone({
      label: "Drop a photo or a clip here, or choose one",
      hint: "It is recorded in Events as a try. The picture is kept only if you allow learning.",
      onFiles: ([file]) => identify(file, learn.checked),
    }),
    h(
      "div.filters",
      field("The picture shows", framing),
      choice(learn, "Learn from the pictures that I try, as from a camera"),
    ),
    status,
    answer,
  );
}
