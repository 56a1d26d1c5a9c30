// Has the server value and review a game in the background, one question at a time.

import { ask } from "./api.js";
import { about, upTo } from "./session.js";
import { waitFor } from "./status.js";

// How hard the solver tries, until an estimate is replaced by a proof.
export const EFFORTS = [1, 10, 100];

// A tree of all the positions seen, so that a side line or a longer game keeps what is known. A
// node has its `point` on the graph, and the `review` of the move that led to it.
const roots = new Map();
// { session, nodes, mayReview, onNews } for the game that shows, and the question being asked.
let wanted = null;
let asking = null;

function child(children, key) {
  if (!children.has(key)) children.set(key, { children: new Map() });
  return children.get(key);
}

// One for each position of the game.
export function nodesOf({ game, seed, start, opening, actions }) {
  const nodes = [child(roots, `${game} ${seed} ${opening} ${start}`)];
  for (const move of actions) nodes.push(child(nodes.at(-1).children, `${move}`));
  return nodes;
}

// No estimate replaces a proof.
export function addPoint(node, point) {
  if (point.exact || !node.point?.exact) node.point = point;
}

function addReview(nodes, at, review) {
  const { unit, won_or_lost, before, after } = (nodes[at].review = review);
  if (before && (at === 1 || before.exact)) addPoint(nodes[at - 1], { unit, won_or_lost, ...before });
  if (after) addPoint(nodes[at], { unit, won_or_lost, ...after });
  // A forced pass changes nothing.
  for (const pass of [at, at + 1].filter((each) => nodes[each]?.review?.moves.length === 0)) {
    if (nodes[pass - 1].review?.after) addPoint(nodes[pass], nodes[pass - 1].point);
  }
}

// What is proven of the position after a move, by its own values or by the next move's review.
function laterProof(nodes, at) {
  const { point } = nodes[at];
  return point?.exact ? [point.amount, point.amount] : nodes[at + 1]?.review?.proven;
}

// The latest move whose estimate was made without that proof.
function outdated(nodes) {
  const at = nodes.findLastIndex(({ review }, each) => {
    const later = review && !review.after?.exact && laterProof(nodes, each);
    return later && `${later}` !== `${review.later}`;
  });
  return at > 0 && { route: "review", at, effort: EFFORTS[0] };
}

// The latest move that is still an estimate. If its solver fails, earlier ones' would too.
function unproven(nodes) {
  const at = nodes.findLastIndex(({ review }) => review?.can_prove_more);
  const effort = EFFORTS.find((each) => each > nodes[at]?.review.effort);
  return effort && { route: "review", at, effort };
}

function nextQuestion({ session, nodes, mayReview }) {
  const first = (route, isMissing) => {
    const at = [session.step, ...nodes.keys()].find((each) => isMissing(nodes[each], each));
    return at === undefined ? null : { route, at, effort: EFFORTS[0] };
  };
  const point = first("values", (node) => !node.point);
  const [{ duel, transcripts }, reviews] = [about(session.game), mayReview && !nodes[0].refusal];
  const review = reviews && (first("review", (node, at) => at && !node.review) || (duel && transcripts && outdated(nodes)));
  // In a duel the review brings the graph with it.
  const isUrgent = !duel || point?.at === session.step;
  return (isUrgent && point) || review || point || (reviews && unproven(nodes));
}

async function work() {
  for (let question; wanted && !asking && (question = nextQuestion(wanted)); ) {
    const [{ route, at, effort }, { session, nodes }] = [question, wanted];
    const [node, controller] = [nodes[at], new AbortController()];
    asking = { ...question, node, controller };
    wanted.onNews();
    try {
      const fields = route === "review" ? { effort, later: laterProof(nodes, at), opening: session.opening } : { effort };
      const answer = await waitFor(ask(route, { ...upTo(session, at), ...fields }, controller.signal));
      if (route === "review") addReview(nodes, at, { ...answer, ...fields });
      else node.point ??= answer;
    } catch (error) {
      if (controller.signal.aborted) continue;
      if (route !== "review" || !error.isAnswer) {
        asking = null;
        return wanted.onNews(error);
      }
      nodes[0].refusal = error.message;
    } finally {
      asking = null;
    }
  }
  if (!asking) wanted?.onNews();
}

export const isProving = () => asking?.effort > EFFORTS[0];

// Work on this game from now on, or with null on none. A question that it shares goes on.
export function judge(game) {
  wanted = game;
  const next = game && nextQuestion(game);
  const givesWay = isProving() && next?.effort === EFFORTS[0];
  if (asking && (!game?.nodes.includes(asking.node) || givesWay || (asking.route === "review" && !game.mayReview))) {
    asking.controller.abort();
  }
  work();
}
