// A few of the metrics, which are all that a monitor's key may see.

import { request } from "../lib/api.js";
import { h, refreshPage } from "../lib/dom.js";
import { NONE } from "../lib/format.js";
import { button, figure, notice, page } from "../lib/widgets.js";

const FIGURES = {
  People: "identities",
  Samples: "exemplars",
  "To review": 'queue_depth{queue="review"}',
  "Pictures waiting": 'queue_depth{queue="ingest"}',
};

export async function healthPage() {
  const lines = (await (await request("GET", "metrics")).text()).split("\n");
  function metric(name) {
    const line = lines.find((each) => each.startsWith(`dprime_${name} `));
    return line && Number(line.split(" ").at(-1));
  }
  const figures = Object.entries(FIGURES).map(([label, name]) =>
    figure(label, metric(name)?.toLocaleString() ?? NONE),
  );
  return page(
    {
      title: "Health",
      intro: "Whether the service is ready, and how much work is waiting.",
      actions: button("Check again", refreshPage),
    },
    metric("ready")
      ? notice("good", "The service is ready.")
      : notice("bad", "The service is not ready. Its log says why."),
    h("div.figures", figures),
  );
}
