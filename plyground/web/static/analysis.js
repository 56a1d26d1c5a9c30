// Asks the server about the position that is shown, and then about the rest of the game.

import { recall } from "./api.js";
import { drawValues } from "./board.js";
import { byId } from "./dom.js";
import { drawGraph } from "./graph.js";
import { about, upTo } from "./session.js";
import { waitFor } from "./status.js";

let judged = { start: "", actions: [], points: [] };

// The points of the graph that hold for this game too.
function keptPoints({ game, seed, actions }) {
  const start = `${game} ${seed}`;
  const parting = actions.findIndex((move, at) => `${move}` !== `${judged.actions[at]}`);
  const shared = start !== judged.start ? -1 : parting < 0 ? actions.length : parting;
  const kept = (_, at) => (at <= shared ? judged.points[at] : undefined);
  judged = { start, actions, points: Array.from({ length: actions.length + 1 }, kept) };
  return judged.points;
}

function describeMoves(view, { about: meaning, moves }) {
  const best = moves.reduce((first, each) => (each.value > first.value ? each : first));
  const { name } = view.legal.find((move) => move.action === best.action);
  return `Best is ${name} (${best.text}). ${meaning}.`;
}

// With a `seat`, its moves get their values first.
export async function analyse(session, view, seat, isStale) {
  const { step } = session;
  const points = keptPoints(session);
  const game = { ...about(session.game), players: session.seats.length, seats: view.seats };
  drawGraph(points, step, game);
  byId("values-about").textContent = "";
  if (seat !== undefined) {
    const answer = await waitFor(recall("values", { ...upTo(session, step), seat }));
    if (isStale()) return;
    drawValues(answer.moves);
    byId("values-about").textContent = describeMoves(view, answer);
  }
  for (const at of [step, ...points.keys()]) {
    if (points[at]) continue;
    points[at] = await waitFor(recall("values", upTo(session, at)));
    if (isStale()) return;
    drawGraph(points, step, game);
  }
}
