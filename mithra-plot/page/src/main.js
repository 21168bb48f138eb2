// Shows the scene that the page came with, and any that follow it.

import { Camera } from "./camera.js";
import { showObjective } from "./chart.js";
import { Cloud, FADED, FOUND, HIDDEN, PLAIN } from "./cloud.js";
import { Legend } from "./legend.js";
import { counted, element, rounded, write } from "./page.js";
import { decoded } from "./scene.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** Milliseconds between two requests. */
const INTERVAL = 200;
/** The requests in a row that fail before the program is taken to be gone. */
const MOST_FAILURES = 10;

const canvas = /** @type {HTMLCanvasElement} */ (element("points"));
const search = /** @type {HTMLInputElement} */ (element("search"));
const gl = canvas.getContext("webgl");
let cloud = gl && new Cloud(gl);
const camera = new Camera(canvas, redraw);
const legend = new Legend(restyle);
/** @type {import("./scene.js").Frame | undefined} */
let frame;
/** @type {string[] | null} */
let labels = null;
/** @type {boolean[] | undefined} Whether each label is found, while there is a search. */
let matches;
let isDue = false;

function redraw() {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    if (cloud?.draw(camera.matrix(), camera.zoom, camera.isSolid)) redraw();
  });
}

function restyle() {
  if (!frame) return;
  const { names, groups } = frame;
  const isHidden = names.map((name) => legend.hidden.has(name));
  cloud?.style(groups, (i) => (isHidden[groups[i]] ? HIDDEN : !matches ? PLAIN : matches[i] ? FOUND : FADED));
  redraw();
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  matches = wanted ? labels?.map((label) => label.toLowerCase().includes(wanted)) : undefined;
  write("found", matches ? `${counted(matches.filter(Boolean).length)} found` : "");
}

/** @param {PointerEvent} event */
function hover({ offsetX: x, offsetY: y, buttons, type }) {
  const point = buttons || type === "pointerleave" ? -1 : (cloud?.near(camera.matrix(), x, y) ?? -1);
  const tip = element("tip");
  tip.hidden = point < 0;
  if (!frame || point < 0) return;
  const { names, groups, places, origin, scale, dimensions, total } = frame;
  const along = (/** @type {number} */ middle, /** @type {number} */ axis) => {
    const value = middle + scale * places[3 * point + axis];
    const digits = 5 + Math.floor(Math.log10(Math.abs(value) / scale));
    return digits > 0 ? rounded(value, digits) : "0";
  };
  const label = labels ? labels[point] : total === groups.length ? `point ${point}` : "";
  const lines = new Set([label, names[groups[point]], origin.slice(0, dimensions).map(along).join(", ")]);
  tip.textContent = [...lines].filter(Boolean).map((line) => line.slice(0, 300)).join("\n");
  tip.style.left = `${Math.max(0, x + 14 + tip.offsetWidth > canvas.clientWidth ? x - 8 - tip.offsetWidth : x + 14)}px`;
  tip.style.top = `${Math.min(y + 14, canvas.clientHeight - tip.offsetHeight)}px`;
}

/** @param {Scene} scene */
function show(scene) {
  showObjective(scene.objective);
  if (scene.labels !== undefined) {
    labels = scene.labels;
    element("finder").hidden = !labels;
    find();
  }
  if (!scene.frame) return;
  frame = decoded(scene.frame);
  const count = frame.groups.length;
  write("title", (document.title = frame.title));
  write("count", `${count < frame.total ? `A sample of ${counted(count)} of ` : ""}${counted(frame.total)} point${frame.total > 1 ? "s" : ""}.`);
  camera.isSolid = frame.dimensions === 3;
  camera.reach = cloud?.move(frame.places) ?? camera.reach;
  const gestures = camera.isSolid ? "Drag to turn, Shift-drag to pan, scroll to zoom" : "Drag to pan, scroll to zoom";
  write("help", cloud ? gestures : "This browser has no WebGL, so it cannot draw the points.");
  legend.show(frame);
  restyle();
}

/** @param {NonNullable<Scene["live"]>} live */
async function follow(live) {
  let failures = 0;
  while (!live.ended && failures < MOST_FAILURES) {
    write("status", frame ? "The fit is running." : "Waiting for the first round.");
    await new Promise((resume) => setTimeout(resume, INTERVAL));
    /** @type {Scene | null} */
    const scene = await fetch(`scene/${live.number}`).then((answer) => answer.json()).catch(() => null);
    failures = scene ? 0 : failures + 1;
    if (scene) show(scene);
    live = scene?.live ?? live;
  }
  write("status", live.ended ? "The fit has ended." : "The program has stopped, so this may not be its last round.");
}

for (const type of /** @type {const} */ (["pointermove", "pointerup", "pointerleave"])) {
  canvas.addEventListener(type, hover);
}
search.oninput = () => {
  find();
  restyle();
};
element("reset").onclick = () => {
  camera.reset();
  redraw();
};
canvas.addEventListener("webglcontextlost", (event) => event.preventDefault());
canvas.addEventListener("webglcontextrestored", () => {
  cloud = gl && new Cloud(gl);
  if (frame) cloud?.move(frame.places);
  restyle();
});
new ResizeObserver(redraw).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

/** @type {Scene} */
const first = JSON.parse(element("scene").textContent ?? "");
show(first);
if (first.live) follow(first.live);
