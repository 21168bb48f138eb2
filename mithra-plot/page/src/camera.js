// Where the points are seen from, and the gestures that change that.

import { m4 } from "twgl.js";

const RADIANS_A_PIXEL = 0.008;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] };

export class Camera {
  isSolid = false;
  /** Half of each side of the points' box. */
  reach = [1, 1, 1];
  yaw = 0;
  pitch = 0;
  zoom = 1;
  /** In pixels, right and down. */
  pan = [0, 0];

  /**
   * @param {HTMLElement} surface
   * @param {() => void} moved
   */
  constructor(surface, moved) {
    this.surface = surface;
    this.moved = moved;
    this.reset();
    this.listen();
  }

  reset() {
    Object.assign(this, { yaw: -0.5, pitch: 0.35, zoom: 1, pan: [0, 0] });
  }

  /** From a point's place to the clip space. Parallel lines stay so, so distances can be compared. */
  matrix() {
    const [width, height] = [this.surface.clientWidth / 2, this.surface.clientHeight / 2];
    const [x, y, z] = this.reach.map((side) => Math.max(side, 1e-3));
    const fitting = this.isSolid
      ? Math.min(width, height) / Math.hypot(x, y, z)
      : 0.88 * Math.min(width / x, height / y);
    const pixels = this.zoom * fitting;
    const moved = m4.translation([this.pan[0] / width, -this.pan[1] / height, 0]);
    const flat = m4.scale(moved, [pixels / width, pixels / height, -0.15]);
    return this.isSolid ? m4.rotateY(m4.rotateX(flat, this.pitch), this.yaw) : flat;
  }

  /** @type {(right: number, down: number, pans: boolean) => void} */
  drag(right, down, pans) {
    if (pans || !this.isSolid) {
      this.pan = [this.pan[0] + right, this.pan[1] + down];
    } else {
      this.yaw += RADIANS_A_PIXEL * right;
      this.pitch = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, this.pitch + RADIANS_A_PIXEL * down));
    }
    this.moved();
  }

  /** @type {(factor: number, x: number, y: number) => void} What is at this pixel stays there. */
  zoomAt(factor, x, y) {
    const zoom = Math.max(0.1, Math.min(1e5, this.zoom * factor));
    const from = [x - this.surface.clientWidth / 2, y - this.surface.clientHeight / 2];
    this.pan = this.pan.map((pan, axis) => from[axis] + ((pan - from[axis]) * zoom) / this.zoom);
    this.zoom = zoom;
    this.moved();
  }

  listen() {
    const { surface } = this;
    /** @type {Map<number, number[]>} */
    const held = new Map();
    surface.onpointerdown = (event) => {
      surface.setPointerCapture(event.pointerId);
      held.set(event.pointerId, [event.offsetX, event.offsetY]);
    };
    surface.onpointerup = surface.onpointercancel = (event) => held.delete(event.pointerId);
    surface.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y, shiftKey, buttons }) => {
      const last = held.get(pointerId);
      if (!last) return;
      const other = [...held.values()].find((at) => at !== last);
      held.set(pointerId, [x, y]);
      if (other) {
        const span = (/** @type {number[]} */ at) => Math.hypot(at[0] - other[0], at[1] - other[1]) + 1;
        this.zoomAt(span([x, y]) / span(last), (x + other[0]) / 2, (y + other[1]) / 2);
      }
      this.drag((x - last[0]) / held.size, (y - last[1]) / held.size, shiftKey || buttons > 1 || held.size > 1);
    });
    surface.oncontextmenu = (event) => event.preventDefault();
    surface.onwheel = (event) => {
      event.preventDefault();
      this.zoomAt(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
    };
    surface.onkeydown = (event) => {
      if (event.key in ARROWS) {
        event.preventDefault();
        this.drag(...ARROWS[event.key], event.shiftKey);
      } else if ("+=-".includes(event.key) && !event.ctrlKey && !event.metaKey) {
        this.zoomAt(event.key === "-" ? 0.8 : 1.25, surface.clientWidth / 2, surface.clientHeight / 2);
      }
    };
  }
}
