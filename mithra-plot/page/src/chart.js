// The objective by round.

import { counted, element, rounded, write } from "./page.js";

/** A positive objective that spans more than this factor is on a logarithmic scale. */
const WIDE = 30;

/** @param {import("./scene.js").Objective | null} objective */
export function showObjective(objective) {
  element("objective").hidden = !objective?.values.length;
  if (!objective?.values.length) return;
  const { name, values } = objective;
  const [[first], [last, latest]] = [values[0], values[values.length - 1]];
  const [low, high] = [Math.min, Math.max].map((pick) => pick(...values.map(([, value]) => value)));
  const isWide = low > 0 && high > WIDE * low;
  const scaled = isWide ? Math.log : Number;
  const x = (/** @type {number} */ round) => (100 * (round - first)) / (last - first || 1);
  const y = (/** @type {number} */ value) => (100 * (scaled(high) - scaled(value))) / (scaled(high) - scaled(low) || 1);
  const line = [values[0], ...values].map(([round, value]) => `${x(round)},${y(value)}`);
  element("curve").setAttribute("points", line.join(" "));
  const digits = high > low ? 4 + Math.max(0, Math.floor(Math.log10(Math.abs(high) / (high - low)))) : 3;
  write("high", rounded(high, digits));
  write("low", rounded(low, digits));
  write("latest", `${name} ${rounded(latest, 6)}`);
  write("rounds", `rounds ${counted(first)} to ${counted(last)}${isWide ? ", log scale" : ""}`);
}
