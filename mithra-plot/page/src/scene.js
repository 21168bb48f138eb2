// What view.rs and watch/mod.rs send.

/**
 * @typedef {object} Sent
 * @property {string} title
 * @property {number} dimensions
 * @property {number} total The points of which these may be a sample.
 * @property {number[]} origin
 * @property {number} scale
 * @property {string} places In base64, three f32 for each point.
 * @property {string} groups In base64, the place of each one's group among the names, as a u32.
 * @property {string[]} names
 */
/** @typedef {Omit<Sent, "places" | "groups"> & {places: Float32Array, groups: Uint32Array}} Frame */
/** @typedef {{name: string, values: [number, number][]}} Objective */
/**
 * @typedef {object} Scene A live one leaves out what the tab has already.
 * @property {Sent} [frame]
 * @property {string[] | null} [labels]
 * @property {Objective | null} objective
 * @property {{number: number, ended: boolean}} [live]
 */

/** @type {(base64: string) => ArrayBuffer} */
function bytes(base64) {
  const text = atob(base64);
  const all = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) all[i] = text.charCodeAt(i);
  return all.buffer;
}

/** @type {(sent: Sent) => Frame} */
export const decoded = (sent) => ({
  ...sent,
  places: new Float32Array(bytes(sent.places)),
  groups: new Uint32Array(bytes(sent.groups)),
});
