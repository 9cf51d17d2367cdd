// Line drawings on a 24 × 24 grid. They are decoration: words always stand beside them.

const SVG = "http://www.w3.org/2000/svg";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const figure = (x) => `${circle(x, 8, 3.5)}M${x - 6.5} 20a6.5 5.5 0 0 1 13 0`;

const PATHS = {
  today: "M4 6h16v14H4zM4 10h16M8 3v4M16 3v4",
  cameras: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  report: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  import: "M4 4h16v16H4zM4 9h16M4 14h16M10 4v16",
  backup: "M12 4v11M7 10l5 5 5-5M4 15v5h16v-5",
  recognition: "M4 4h6v9H4zM14 4h6v5h-6zM4 17h6v3H4zM14 13h6v7h-6z",
  people: `${figure(9)}M16 4.7a3.5 3.5 0 0 1 0 6.6M18.5 15.2a6 5.5 0 0 1 3 4.8`,
  person: figure(12),
  enrol: `${figure(9)}M19 7v6M16 10h6`,
  try: `M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4${circle(12, 12, 3.5)}`,
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  learnt: "M12 3l2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  events: `${circle(12, 12, 9)}M12 7v5l3 2`,
  calibration: `M3 7h9M18 7h3${circle(15, 7, 3)}M3 17h3M12 17h9${circle(9, 17, 3)}`,
  keys: `${circle(8, 16, 4)}M11 13l9-9M17 7l3 3`,
  health: "M3 12h4l3-8 4 16 3-8h4",
  photo: `M3 5h18v14H3zM3 17l6-6 5 5 3-2 4 3${circle(16, 9.5, 1)}`,
  upload: "M12 15V4M7 9l5-5 5 5M4 15v5h16v-5",
  menu: "M4 6h16M4 12h16M4 18h16",
  good: `${circle(12, 12, 9)}M8 12.5l3 3 5-6`,
  bad: `${circle(12, 12, 9)}M9 9l6 6M15 9l-6 6`,
  warning: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  info: `${circle(12, 12, 9)}M12 11v5M12 8v.1`,
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
