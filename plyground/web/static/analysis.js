// Asks the server about the position that is shown, and then about the rest of the game.

import { recall } from "./api.js";
import { drawValues, valueText } from "./board.js";
import { byId } from "./dom.js";
import { drawGraph } from "./graph.js";
import { about, upTo } from "./session.js";
import { waitFor } from "./status.js";

const MOST_NAMED = 3;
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
  const best = moves.filter((move) => move.best);
  const names = best.map(({ action }) => view.legal.find((move) => move.action === action).name);
  const more = names.length > MOST_NAMED ? [`${names.length - MOST_NAMED + 1} others`] : [];
  const listed = [...names.slice(0, MOST_NAMED - more.length), ...more];
  const choice = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(listed);
  const isSure = moves.every((move) => move.exact);
  const verb = isSure || (best[0].exact && best[0].text === "win") ? "Best is" : "Best seems";
  const note = isSure ? "Every value is exact." : "≈ marks an estimate.";
  // A win, a draw and a loss have no unit.
  const hasNumbers = moves.some((move) => /\d/.test(move.text));
  return `${verb} ${choice} (${valueText(best[0])}). ${hasNumbers ? meaning : "Values are for the player to move"}. ${note}`;
}

export function analyse(session, view, seat, isStale) {
  judge(session, view, seat, isStale).catch((error) => {
    if (!isStale()) byId("values-about").textContent = `No values: ${error.message}`;
  });
}

// With a `seat`, its moves get their values first.
async function judge(session, view, seat, isStale) {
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
