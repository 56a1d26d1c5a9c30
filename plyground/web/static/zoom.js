// A crowded board: zooming into it, and finding room for the labels of a map.

import { byId } from "./dom.js";

const MOST_ZOOM = 16;
// Pixels: a label's height, a character's width, and half of what a dot keeps clear.
const [LINE, CHARACTER, DOT] = [14, 6.6, 6];
const GRAIN = 2;
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];

let zoom = 1;

export function centre(part) {
  const { x, y, width, height } = part.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

// The first zoom goes to the last move, or else to the middle of the crowd.
function focus() {
  const [board, spots] = [byId("board"), [...byId("spots").children].map(centre)];
  if (zoom > 1 || !spots.length) return centre(board);
  const median = (axis) => spots.map((spot) => spot[axis]).sort((a, b) => a - b)[spots.length >> 1];
  return byId("last-move") ? centre(byId("last-move")) : [median(0), median(1)];
}

export function zoomBy(factor) {
  if (factor > 1 && byId("zoom").hidden) return;
  const [board, before, [x, y]] = [byId("board"), byId("canvas").getBoundingClientRect(), focus()];
  zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
  board.style.setProperty("--zoom", zoom);
  board.classList.toggle("zoomed", zoom > 1);
  byId("zoom-in").disabled = zoom === MOST_ZOOM;
  byId("zoom-out").disabled = zoom === 1;
  const scale = byId("canvas").getBoundingClientRect().width / before.width;
  board.scrollTo((x - before.x) * scale - board.clientWidth / 2, (y - before.y) * scale - board.clientHeight / 2);
  placeLabels();
}

export const resetZoom = () => zoomBy(0);

function* cells(left, top, width, height) {
  for (let x = Math.floor(left / GRAIN); x * GRAIN < left + width; x++) {
    for (let y = Math.floor(top / GRAIN); y * GRAIN < top + height; y++) yield x * 1e5 + y;
  }
}

// Each label goes beside its dot, where it covers no dot and no other label. Without such a place
// it stays hidden until the map is zoomed. The best move chooses first, and visited cities last.
export function placeLabels() {
  const frame = byId("canvas").getBoundingClientRect();
  const rank = ({ parentNode }) => (parentNode.matches(".best") ? 0 : parentNode.dataset.action ? 1 : 2);
  const labels = [...byId("spots").querySelectorAll(".label")].sort((a, b) => rank(a) - rank(b));
  const dots = labels.map((label) => centre(label.parentNode)).map(([x, y]) => [x - frame.x, y - frame.y]);
  const taken = new Set(dots.flatMap(([x, y]) => [...cells(x - DOT, y - DOT, 2 * DOT, 2 * DOT)]));
  const isFree = ([left, top, width]) =>
    Math.min(left, top, frame.width - left - width, frame.height - top - LINE) >= 0 &&
    ![...cells(left, top, width, LINE)].some((cell) => taken.has(cell));
  labels.forEach((label, index) => {
    const [[x, y], width] = [dots[index], CHARACTER * label.textContent.length + (label.lastChild.textContent ? 10 : 2)];
    const [across, down] = [DOT + GRAIN + width / 2, DOT + GRAIN + LINE / 2];
    const boxes = SIDES.map(([right, below]) => [x + right * across - width / 2, y + below * down - LINE / 2, width]);
    const box = boxes.find(isFree);
    const [left, top] = box ?? boxes[0];
    if (box) for (const cell of cells(left, top, width, LINE)) taken.add(cell);
    label.classList.toggle("crowded", !box);
    Object.assign(label.style, { width: `${width}px`, translate: `${left - x}px ${top - y}px` });
  });
}

new ResizeObserver(placeLabels).observe(byId("board"));
