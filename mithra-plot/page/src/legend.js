// The list of groups, which hides and shows them.

import { COLOURS, SHAPES, counted, element } from "./page.js";

const MOST_ROWS = 1000;

export class Legend {
  /** @type {string[]} */
  names = [];
  /** @type {Set<string>} By name, as groups may come and go while a fit runs. */
  hidden = new Set();
  /** @type {{box: HTMLInputElement, count: HTMLElement}[]} */
  rows = [];

  /** @param {() => void} changed */
  constructor(changed) {
    this.changed = changed;
    element("all").onclick = () => this.hide([]);
    element("none").onclick = () => this.hide(this.names);
  }

  /** @param {string[]} names */
  hide(names) {
    this.hidden = new Set(names);
    this.rows.forEach(({ box }, group) => (box.checked = !this.hidden.has(this.names[group])));
    this.changed();
  }

  /** @param {import("./scene.js").Frame} frame */
  show({ names, groups }) {
    // Rows stay while their names do, so that a click is not lost between two frames.
    if (names.length !== this.names.length || names.some((name, group) => name !== this.names[group])) {
      [this.names, this.rows] = [names, []];
      const more = names.length > MOST_ROWS ? [`and ${counted(names.length - MOST_ROWS)} more`] : [];
      element("legend").replaceChildren(...names.slice(0, MOST_ROWS).map(this.row, this), ...more);
      element("groups").hidden = names.length < 2;
    }
    const counts = new Uint32Array(names.length);
    for (let i = 0; i < groups.length; i++) counts[groups[i]]++;
    this.rows.forEach(({ count }, group) => (count.textContent = counted(counts[group])));
  }

  /** @type {(name: string, group: number) => HTMLElement} */
  row(name, group) {
    const [row, mark, text, count] = ["label", "i", "span", "small"].map((tag) => document.createElement(tag));
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: !this.hidden.has(name) });
    box.onchange = () => this.hide(box.checked ? [...this.hidden].filter((other) => other !== name) : [...this.hidden, name]);
    mark.className = `shape${Math.floor(group / COLOURS) % SHAPES}`;
    mark.style.background = `var(--c${group % COLOURS})`;
    text.textContent = text.title = name || "(none)";
    row.append(box, mark, text, count);
    this.rows.push({ box, count });
    return row;
  }
}
