// The page's elements and colours. Text from a scene is only ever set as `textContent`.

/** The colours of view.css. Each further set of groups takes the next shape. */
export const COLOURS = 8;
export const SHAPES = 4;

/** @type {(id: string) => HTMLElement} */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string, text: string) => void} */
export function write(id, text) {
  element(id).textContent = text;
}

/** @type {(count: number) => string} */
export const counted = (count) => count.toLocaleString("en");

/** @type {(value: number, digits: number) => string} */
export function rounded(value, digits) {
  const short = Number(value.toPrecision(Math.min(Math.max(digits, 1), 17)));
  return Math.abs(short) >= 10 ** Math.max(digits, 6) ? short.toExponential() : String(short);
}

/** @type {(name: string) => number[]} Red, green and blue, in the present theme. */
export function colour(name) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);
}
