// The value of each position of the game, for the first seat.

import { valueText } from "./board.js";
import { byId } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [320, 96, 6];
const FEWEST_STEPS = 8;
let steps = FEWEST_STEPS;

function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function extent(values, { players, score }) {
  if (!score && players === 2) return [-1, 1];
  const largest = Math.max(1, ...values.map(Math.abs));
  if (players === 2) return [-largest, largest];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = 0.1 * (high - low) || 1;
  return [low - room, high + room];
}

// `points` has an entry for each position, empty until the server has answered.
export function drawGraph(points, step, game) {
  steps = Math.max(points.length - 1, FEWEST_STEPS);
  const known = [...points.entries()].filter(([, point]) => point);
  const [low, high] = extent(known.map(([, point]) => point.value), game);
  const x = (at) => MARGIN + ((WIDTH - 2 * MARGIN) * at) / steps;
  const y = (value) => MARGIN + ((HEIGHT - 2 * MARGIN) * (high - value)) / (high - low);
  const shapes = [shape("path", { class: "cursor", d: `M${x(step)} 0V${HEIGHT}` })];
  if (known.length) {
    const base = game.players === 2 ? y(0) : HEIGHT;
    const line = known.map(([at, point]) => `${x(at)},${y(point.value)}`).join(" ");
    const area = `${x(known[0][0])},${base} ${line} ${x(known.at(-1)[0])},${base}`;
    shapes.push(
      shape("path", { class: "axis", d: `M0 ${base}H${WIDTH}` }),
      shape("polygon", { class: "area", points: area }),
      shape("polyline", { class: "line", points: line }),
    );
  }
  if (points[step]) shapes.push(shape("circle", { cx: x(step), cy: y(points[step].value), r: 3.5 }));
  byId("graph").replaceChildren(...shapes);
  [byId("graph-title").textContent, byId("graph-value").textContent] = caption(points[step], game);
}

function caption(point, { seats }) {
  if (!point) return ["", "…"];
  const verdict = { win: `${seats[0].name} wins`, loss: `${seats[1]?.name} wins`, draw: "draw" }[point.text];
  if (verdict) return ["With perfect play: ", verdict];
  return [`${point.about.replace("The first player", seats[0].name)}: `, valueText(point)];
}

export function stepAt({ clientX }) {
  const { left, width } = byId("graph").getBoundingClientRect();
  return Math.round(((((clientX - left) / width) * WIDTH - MARGIN) * steps) / (WIDTH - 2 * MARGIN));
}
