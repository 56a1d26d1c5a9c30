// The values of the position that shows, and what masters played there.

import { ask, recall } from "./api.js";
import { drawValues, valueText } from "./board.js";
import { byId, element, setText } from "./dom.js";
import { drawGraph } from "./graph.js";
import { EFFORTS, addPoint, judge, nodesOf } from "./judging.js";
import { drawReview } from "./review.js";
import { about, upTo } from "./session.js";
import { waitFor } from "./status.js";

const MOST_NAMED = 3;
const MOST_MASTERS_MOVES = 4;

const percent = (share) => (share && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const gamesText = (count) => `${count.toLocaleString("en-GB")} ${count === 1 ? "game" : "games"}`;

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

// Estimates come at once, and the solver goes on to replace them.
async function valueMoves(session, view, seat, signal, onProof) {
  const position = upTo(session, session.step);
  for (const effort of EFFORTS) {
    const answer = await waitFor(recall("values", { ...position, seat, effort }, signal));
    if (signal.aborted) return;
    drawValues(answer.moves, session.actions[session.step]);
    const goesOn = answer.can_prove_more && effort < EFFORTS.at(-1);
    setText(byId("values-about"), describeMoves(view, answer));
    byId("solving").hidden = !goesOn;
    const [{ amount }, { unit, won_or_lost }] = [answer.moves.find((move) => move.best), answer];
    const isProven = about(session.game).duel && answer.moves.every((move) => move.exact);
    if (isProven) onProof({ amount: seat ? -amount : amount, exact: true, unit, won_or_lost });
    if (!goesOn) return;
  }
}

// The move that was played is listed however rare it is.
async function showMasters(session, signal) {
  const { source, games, moves } = await ask("masters", upTo(session, session.step), signal);
  if (signal.aborted) return;
  const played = session.actions[session.step];
  const row = ({ action, move, games: count, score }) => {
    const bar = element("meter", { value: count / games });
    const cells = [move, bar, percent(count / games), count.toLocaleString("en-GB"), score === null ? "" : percent(score)];
    return element("tr", { className: action === played ? "played" : "" }, ...cells.map((each) => element("td", {}, each)));
  };
  const shown = moves.filter(({ action }, index) => index < MOST_MASTERS_MOVES || action === played);
  byId("masters-moves").replaceChildren(...shown.map(row));
  for (const { action, games: count } of moves) {
    byId("spots").querySelector(`[data-action="${action}"] .mark`)?.setAttribute("data-share", percent(count / games));
  }
  byId("masters-table").hidden = !shown.length;
  const found = `${games ? gamesText(games) : "No game"} of ${source} went on from here.`;
  setText(byId("masters-note"), source ? found : "Open files of master games, such as WTHOR's, to see what they played.");
}

// With a `seat`, its moves get their values. While a game runs in real time, it is not reviewed.
export function analyse(session, [view, end], seat, mayReview, signal, goTo) {
  const [nodes, game] = [nodesOf(session), { ...about(session.game), seats: view.seats }];
  const line = structuredClone(session);
  function refuse(error) {
    if (signal.aborted) return;
    setText(byId("values-about"), `No values: ${error.message}`);
    byId("solving").hidden = true;
  }
  function onNews(error) {
    drawGraph(nodes, line.step, game, drawReview(line, end, nodes, mayReview && !error, goTo));
    if (error) refuse(error);
    else if (seat === undefined && nodes[0].refusal) refuse({ message: nodes[0].refusal });
  }
  setText(byId("values-about"), "");
  byId("solving").hidden = true;
  judge(session.values ? { session: line, nodes, mayReview, onNews } : null);
  if (!session.values) return drawReview(line, end, [], false, goTo);
  onNews();
  function onProof(point) {
    addPoint(nodes[line.step], point);
    onNews();
  }
  if (seat !== undefined) valueMoves(line, view, seat, signal, onProof).catch(refuse);
  if (game.masters) showMasters(line, signal).catch(refuse);
}
