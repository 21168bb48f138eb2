// Draws the points and their box, and finds the one under the pointer.

import * as twgl from "twgl.js";

import { COLOURS, SHAPES, colour } from "./page.js";

/** How a point is drawn. */
export const [HIDDEN, FADED, PLAIN, FOUND] = [0, 1, 2, 3];
/** Points glide to their new places in this many milliseconds. */
const GLIDE = 200;
const NEAR_PIXELS = 10;

const VERTEX = `
attribute vec3 place, before;
attribute vec2 look;
uniform mat4 matrix;
uniform float progress, size, pixel, rim;
uniform vec3 colours[${COLOURS}], paper;
varying vec3 tint, edge;
varying float shape;
void main() {
  gl_Position = matrix * vec4(mix(before, place, progress), 1);
  tint = mix(colours[int(mod(look.x + 0.5, ${COLOURS}.0))], paper, clamp(0.1 + gl_Position.z, 0.0, 0.3));
  shape = floor((look.x + 0.5) / ${COLOURS}.0);
  edge = tint * rim;
  if (look.y == ${FADED}.0) edge = tint = mix(tint, paper, 0.75);
  // Those that are found lie before all others, and those that are hidden outside the picture.
  if (look.y == ${FOUND}.0) gl_Position.z -= 0.7;
  if (look.y == ${HIDDEN}.0) gl_Position.z = 2.0;
  gl_PointSize = pixel * (look.y == ${FOUND}.0 ? size + 4.0 : size);
}`;
const FRAGMENT = `
precision mediump float;
varying vec3 tint, edge;
varying float shape;
void main() {
  vec2 at = 2.0 * gl_PointCoord - 1.0, off = abs(at);
  float far = shape < 0.5 ? length(at)
    : shape < 1.5 ? max(off.x, off.y) / 0.84
    : shape < 2.5 ? max(at.y, 2.0 * off.x - at.y)
    : off.x + off.y;
  if (far > 1.0) discard;
  gl_FragColor = vec4(far > 0.7 ? edge : tint, 1);
}`;
const LINES = [
  "attribute vec3 place; uniform mat4 matrix; void main() { gl_Position = matrix * vec4(place, 1); }",
  "precision mediump float; uniform vec3 rule; void main() { gl_FragColor = vec4(rule, 1); }",
];

export class Cloud {
  /** @type {Float32Array} */
  places = new Float32Array();
  /** For each point, its style and how it is drawn. */
  looks = new Uint8Array();
  arrived = 0;

  /** @param {WebGLRenderingContext} gl */
  constructor(gl) {
    this.gl = gl;
    this.dots = twgl.createProgramInfo(gl, [VERTEX, FRAGMENT], ["place"]);
    this.lines = twgl.createProgramInfo(gl, LINES, ["place"]);
    const three = () => ({ numComponents: 3, data: new Float32Array(3) });
    const look = { numComponents: 2, data: new Uint8Array(2), normalize: false };
    this.points = twgl.createBufferInfoFromArrays(gl, { place: three(), before: three(), look });
    this.box = twgl.createBufferInfoFromArrays(gl, { place: three() });
  }

  /** @type {(buffers: twgl.BufferInfo, name: string, data: Float32Array | Uint8Array) => void} */
  fill(buffers, name, data) {
    twgl.setAttribInfoBufferFromArray(this.gl, (buffers.attribs ?? {})[name], data);
  }

  /** @type {(places: Float32Array) => number[]} It gives half of each side of their box. */
  move(places) {
    const glides = places.length === this.places.length && !matchMedia("(prefers-reduced-motion)").matches;
    this.fill(this.points, "before", glides ? this.places : places);
    this.fill(this.points, "place", places);
    [this.places, this.arrived] = [places, glides ? performance.now() : -GLIDE];
    const reach = [0, 0, 0];
    for (let i = 0; i < places.length; i++) reach[i % 3] = Math.max(reach[i % 3], places[i]);
    const corner = (/** @type {number} */ bits) => reach.map((side, axis) => ((bits >> axis) & 1 ? side : -side));
    const edges = [...Array(8).keys()].flatMap((from) =>
      [1, 2, 4].filter((bit) => !(from & bit)).flatMap((bit) => [...corner(from), ...corner(from | bit)]),
    );
    this.fill(this.box, "place", new Float32Array(edges));
    return reach;
  }

  /** @type {(groups: Uint32Array, how: (point: number) => number) => void} */
  style(groups, how) {
    this.looks = new Uint8Array(2 * groups.length);
    for (let i = 0; i < groups.length; i++) {
      this.looks[2 * i] = groups[i] % (COLOURS * SHAPES);
      this.looks[2 * i + 1] = how(i);
    }
    this.fill(this.points, "look", this.looks);
  }

  /** @type {(matrix: twgl.m4.Mat4, zoom: number, boxed: boolean) => boolean} Whether they still glide. */
  draw(matrix, zoom, boxed) {
    const { gl } = this;
    const [paper, count] = [colour("paper"), this.places.length / 3];
    const progress = Math.min((performance.now() - this.arrived) / GLIDE, 1);
    const size = Math.min(9, Math.max(1.5, (45 * Math.sqrt(zoom)) / count ** 0.25));
    twgl.resizeCanvasToDisplaySize(/** @type {HTMLCanvasElement} */ (gl.canvas), devicePixelRatio);
    gl.viewport(0, 0, gl.canvas.width, gl.canvas.height);
    gl.enable(gl.DEPTH_TEST);
    gl.clearColor(paper[0], paper[1], paper[2], 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    const colours = [...Array(COLOURS).keys()].flatMap((number) => colour(`c${number}`));
    const rim = size > 4 ? 0.75 : 1;
    const uniforms = { matrix, progress, size, rim, colours, paper, pixel: devicePixelRatio, rule: colour("rule") };
    twgl.drawObjectList(gl, [
      { programInfo: this.lines, bufferInfo: this.box, uniforms, type: gl.LINES, count: 24, active: boxed },
      { programInfo: this.dots, bufferInfo: this.points, uniforms, type: gl.POINTS, count, active: count > 0 },
    ]);
    return progress < 1;
  }

  /** @type {(m: twgl.m4.Mat4, x: number, y: number) => number} The point near a pixel, or -1. */
  near(m, x, y) {
    const { places, looks } = this;
    const canvas = /** @type {HTMLCanvasElement} */ (this.gl.canvas);
    const [width, height] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    let [nearest, least] = [-1, Infinity];
    for (let i = 0; 3 * i < places.length; i++) {
      const u = places[3 * i];
      const v = places[3 * i + 1];
      const w = places[3 * i + 2];
      const right = (1 + m[0] * u + m[4] * v + m[8] * w + m[12]) * width - x;
      const down = (1 - m[1] * u - m[5] * v - m[9] * w - m[13]) * height - y;
      const square = right * right + down * down;
      if (square > NEAR_PIXELS ** 2 || looks[2 * i + 1] === HIDDEN) continue;
      const rank = square + (looks[2 * i + 1] === FADED ? NEAR_PIXELS ** 2 : 0);
      if (rank < least) [nearest, least] = [i, rank];
    }
    return nearest;
  }
}
