// What each move lost: in the list of moves, and by player with their worst moves.

import { byId, element, keyed, refill, setText } from "./dom.js";
import { isProving } from "./judging.js";
import { playedBy } from "./narration.js";
import { swatch } from "./panel.js";
import { say } from "./status.js";

const WORST_SHOWN = 3;
const RESULTS = { 1: "a win", 0: "a draw", "-1": "a loss" };

// The move whose button was pressed. The board then shows the position in which it was chosen.
let pointedAt = null;

// A loss that would show as 0 is none.
const amount = ({ loss, exact }) => Number(loss.toFixed(exact ? 2 : loss < 10 ? 1 : 0));

const lossText = (move, sign = "-") => `${move.exact ? "" : "≈"}${sign}${amount(move)}`;
const isLoss = (move) => amount(move) > 0;

function verdict(move, { unit, won_or_lost: isWonOrLost }) {
  const { exact, value, best_value: bestValue, best_move: best } = move;
  const name = `Move ${move.number}, ${move.move},${move.given ? " of the match's opening," : ""}`;
  if (!isLoss(move)) return `${name} ${exact ? "loses" : "seems to lose"} nothing.`;
  const units = isWonOrLost ? "" : ` ${amount(move) === 1 ? unit.replace(/^(\w+)s$/, "$1") : unit}`;
  const isTurned = isWonOrLost && exact && value in RESULTS && bestValue in RESULTS;
  const cost = isTurned ? `turns ${RESULTS[bestValue]} into ${RESULTS[value]}` : `loses ${exact ? "" : "about "}${amount(move)}${units}`;
  return `${name} ${cost}; ${best} ${exact ? "is" : "seems"} best.`;
}

function playerRow(name, colour, moves, worst, goTo) {
  const total = { loss: moves.reduce((sum, move) => sum + move.loss, 0), exact: moves.every((move) => move.exact) };
  const button = (move) => {
    const onclick = () => {
      goTo((pointedAt = move).step);
      if (byId("status").getBoundingClientRect().top < 0) byId("game").scrollIntoView();
    };
    const parts = [element("i", {}, `${move.number}.`), ` ${move.move} `, element("b", {}, lossText(move))];
    return keyed(`${move.step} ${move.player}`, element("button", { onclick, ariaCurrent: move === pointedAt }, ...parts));
  };
  const sum = element("b", {}, lossText(total, ""));
  const heading = element("p", { className: "row" }, swatch(colour), element("span", { title: name }, name), sum);
  return element("div", {}, heading, element("p", { className: "row worst" }, ...worst.map(button)));
}

// Returns the worst moves. `end` is the server's view of the last position.
export function drawReview(session, end, nodes, isAtWork, goTo) {
  const reviews = nodes.slice(1).map((node) => node.review);
  const [any, moves] = [reviews.find(Boolean), reviews.flatMap((review) => review?.moves ?? [])];
  const bySeat = end.seats.map((_, seat) => moves.filter((move) => move.player === seat && !move.given));
  const worst = bySeat.map((own) => own.filter(isLoss).toSorted((a, b) => b.loss - a.loss).slice(0, WORST_SHOWN));
  if (pointedAt?.step !== session.step || !session.paused || !moves.includes(pointedAt)) pointedAt = null;

  [...byId("history").querySelectorAll("button")].forEach((button, step) => {
    const lost = (reviews[step]?.moves ?? []).filter(isLoss);
    button.dataset.loss = lost.length ? reviews[step].moves.map((move) => (isLoss(move) ? lossText(move) : "0")).join(" / ") : "";
    button.classList.toggle("worst", lost.some((move) => worst[move.player].includes(move)));
    button.classList.toggle("pending", isAtWork && Boolean(end.numbers[step]) && !reviews[step] && !nodes[0].refusal);
  });

  byId("review").hidden = !reviews.length || Boolean(nodes[0].refusal);
  const names = end.seats.map((_, seat) => playedBy(session, end, seat));
  const label = (seat) => (new Set(names).size < names.length ? end.seats[seat].name : names[seat]);
  // A button that was replaced between press and release would lose the click.
  const rows = end.seats.map(({ colour }, seat) => playerRow(label(seat), colour, bySeat[seat], worst[seat], goTo));
  const old = [...byId("losses").children];
  const isSame = (row, seat) => old[seat]?.lastChild.isEqualNode(row.lastChild);
  if (old.length === rows.length && rows.every(isSame)) {
    rows.forEach((row, seat) => {
      old[seat].firstChild.replaceWith(row.firstChild);
      [...old[seat].lastChild.children].forEach((button, at) => (button.onclick = row.lastChild.children[at].onclick));
    });
  } else {
    refill(byId("losses"), rows);
  }

  const [done, all] = [reviews.filter((review, step) => review && end.numbers[step]).length, end.numbers.filter(Boolean).length];
  const state = done < all ? `${done} of ${all} moves${isAtWork ? "…" : ""}` : isProving() ? "Solving…" : "";
  setText(byId("review-title"), `Lost ${session.opening ? "after the opening" : "in all"}${!any ? "" : any.won_or_lost ? "; a win to a loss is 2" : `, in ${any.unit}`}`);
  setText(byId("review-progress"), state);
  const told = pointedAt ? [pointedAt] : (reviews[session.step - 1]?.moves ?? []);
  setText(byId("verdict"), told.map((move) => verdict(move, any)).join(" "));
  if (pointedAt) say(byId("verdict").textContent);
  return worst.flat();
}
