// Runs the game: shows the current step, and lets whoever is to move go on.

import { analyse } from "./analysis.js";
import { ask, get, post, recall } from "./api.js";
import { drawControls, drawPicture, resumeAt } from "./board.js";
import { diceControls, spotControls, steeringControls } from "./controls.js";
import { byId, element } from "./dom.js";
import { holderName, lastMove, prompt, result, who } from "./narration.js";
import { drawGames, drawHistory, drawSeats, drawTurn } from "./panel.js";
import { playRival } from "./rival.js";
import { HUMAN, RECORDED, about, isAgent, learn, makeSession, store, upTo } from "./session.js";
import { complain, say, waitFor } from "./status.js";
import { forgetWishes, nextAction } from "./steering.js";

const MILLISECONDS_A_TICK = 280;
const MILLISECONDS_A_MOVE = 450;

const gameStyle = new CSSStyleSheet();
document.adoptedStyleSheets = [gameStyle];

let session, view, menu;
let isPaused = false;
let heldDice = 0;
let keyboardWasAt = null;
// Whatever the person does starts a new era, and answers to an older one are dropped.
let era = 0;
let shownEra = 0;

const isRealTime = () => about(session.game).controls === "steering";
const isAtEnd = () => session.step === session.actions.length;
const humansToMove = () => view.movers.filter((seat) => session.seats[seat] === HUMAN);

export const steeringSeats = () => (session && isRealTime() ? humansToMove() : []);
export const isReviewing = () => Boolean(session) && !isAtEnd();
export const takesDigits = () => ["digits", "holding"].includes(about(session?.game)?.controls);

function newEra() {
  const mine = ++era;
  return () => mine !== era;
}

function report(isStale) {
  return (error) => {
    if (isStale()) return;
    complain(error.message);
    isPaused = true;
    byId("pause").textContent = "Retry";
    byId("pause").disabled = false;
    say("Stopped.");
  };
}

function beat() {
  const milliseconds = isRealTime() ? MILLISECONDS_A_TICK : MILLISECONDS_A_MOVE;
  return new Promise((done) => setTimeout(done, milliseconds * byId("pace").value));
}

export function refresh() {
  if (!session) return;
  const isStale = newEra();
  complain("");
  advance(isStale).catch(report(isStale));
}

async function advance(isStale) {
  const steps = [session.step, session.actions.length];
  const views = steps.map((step) => recall("position", upTo(session, step)));
  const [now, end] = await waitFor(Promise.all(views));
  if (isStale()) return;
  [view, shownEra] = [now, era];
  const isOver = !view.movers.length;
  const canGoOn = !isAtEnd() || (!isOver && view.movers.every((at) => session.seats[at] !== RECORDED));
  const waitsForHuman = isAtEnd() && !isRealTime() && humansToMove().length > 0;
  const runs = canGoOn && !waitsForHuman && !isPaused;
  draw(end, canGoOn && !waitsForHuman, runs);

  if (byId("values").checked) {
    const seat = runs ? undefined : (humansToMove()[0] ?? view.movers[0]);
    analyse(session, view, seat, isStale).catch((error) => isStale() || complain(error.message));
  }
  if (isOver && session.rival && session.seats[0] !== RECORDED) {
    await playRival(session, view, isStale, (played) => openRecorded(session.game, played, false));
  }
  if (!runs) return;
  const [move] = await Promise.all([isAtEnd() ? agentsChoose() : null, beat()]);
  if (isStale()) return;
  if (move) append(isRealTime() ? move.map((each, seat) => each ?? nextAction(seat, view)) : move[0]);
  else session.step += 1;
  refresh();
}

// A person's place in the list is null.
function agentsChoose() {
  const choose = async (seat) => {
    const [agent, fields] = [session.seats[seat], upTo(session, session.step)];
    return isAgent(agent) ? (await ask("move", { ...fields, agent, seat })).action : null;
  };
  return waitFor(Promise.all(view.movers.map(choose)));
}

function append(move) {
  session.actions = [...session.actions.slice(0, session.step), move];
  Object.assign(session, { step: session.actions.length, forfeit: null });
  heldDice = 0;
}

function draw(end, canRun, runs) {
  drawPicture(view, about(session.game));
  drawControls(controls());
  if (keyboardWasAt !== null && humansToMove().length) resumeAt(keyboardWasAt);
  drawTurn(session, view);
  drawHistory(end.history, session.step, goTo);
  say(sentence(runs), runs && isAtEnd() && !isRealTime());
  byId("pause").textContent = runs ? "Pause" : "Play";
  byId("pause").disabled = !canRun;
  byId("first").disabled = byId("back").disabled = session.step === 0;
  byId("last").disabled = byId("forward").disabled = isAtEnd();
  byId("undo").disabled = undoneStep() < 0;
  byId("typed").hidden = isRealTime() || !session.seats.includes(HUMAN);
  byId("typed-move").placeholder = `Type a move${view.legal[0] ? `, like ${view.legal[0].name}` : ""}`;
  byId("analysis").hidden = !byId("values").checked;
  byId("rival-result").hidden = true;
  store(session);
}

function sentence(runs) {
  const { forfeit, step, actions } = session;
  if (!view.movers.length) return result(session, view);
  if (isAtEnd() && forfeit) return `${session.names[forfeit.seat]} forfeits: ${forfeit.reason}`;
  if (isRealTime() && humansToMove().length) {
    return runs ? "Steer with the arrows, or point at a cell." : "Press an arrow, or point, to go.";
  }
  const last = lastMove(session, view);
  if (humansToMove().length) return last + prompt(session, view);
  if (!isAtEnd()) return `${last}Move ${step} of ${actions.length}.`;
  if (view.movers.some((seat) => session.seats[seat] === RECORDED)) {
    return "The record ends here. To go on, choose who plays.";
  }
  if (!runs) return `${last}Paused.`;
  return isRealTime() ? "Playing." : `${who(session, view, view.movers[0])} is thinking…`;
}

function controls() {
  const [seat] = humansToMove();
  const isYours = seat !== undefined;
  if (!isYours && !byId("values").checked) return [];
  const kind = about(session.game).controls;
  if (kind === "steering") return steeringControls(view, seat, isYours && goOnFromHere);
  if (kind !== "holding") return spotControls(view, isYours && play);
  return diceControls(view, isYours && play, heldDice, (held) => {
    heldDice = held;
    refresh();
  });
}

// Of two quick clicks only the first counts: the second is for a position that is gone.
function play(action) {
  if (shownEra !== era) return;
  const focused = document.activeElement;
  keyboardWasAt = focused.matches("#game :focus-visible") ? focused.dataset.key : null;
  append(action);
  isPaused = false;
  refresh();
}

export function playTyped(text) {
  if (!view || !humansToMove().length) return complain("It is not your move.");
  const move = view.legal.find((each) => each.name === text.trim().toLowerCase());
  if (move) return play(move.action);
  complain(`“${text}” is not legal here. Try ${view.legal.map((each) => each.name).join(", ")}.`);
}

// Steering in the past gives up what came after.
export function goOnFromHere() {
  if (!isPaused && isAtEnd()) return;
  session.actions = session.actions.slice(0, session.step);
  setPaused(false);
}

export function setPaused(wanted = !isPaused) {
  isPaused = wanted;
  refresh();
}

export function goTo(step) {
  if (!session) return;
  session.step = Math.max(0, Math.min(step, session.actions.length));
  keyboardWasAt = null;
  heldDice = 0;
  forgetWishes();
  setPaused(true);
}

export const stepBy = (count) => goTo(session?.step + count);

const undoneStep = () =>
  view.history.findLastIndex((turns) => turns.some(({ seat }) => session.seats[seat] === HUMAN));

export function undo() {
  if (!view || shownEra !== era || undoneStep() < 0) return;
  session.actions = session.actions.slice(0, undoneStep());
  goTo(session.actions.length);
}

function showSeats() {
  const chooseSeat = (seat, holder) => {
    session.seats[seat] = holder;
    setPaused(isRealTime() || !isAtEnd());
  };
  const chooseRival = (rival) => {
    session.rival = rival;
    refresh();
  };
  drawSeats(session, view, menu.agents, chooseSeat, chooseRival);
}

// Nothing changes unless the server accepts the game. Seats that it cannot fill get its suggestion.
export async function open(wanted, paused = false) {
  const isStale = newEra();
  say("Loading…", true);
  try {
    const asked = [get("menu", { game: wanted.game }), recall("position", upTo(wanted, Infinity))];
    const [listed, end] = await waitFor(Promise.all(asked));
    if (isStale()) return true;
    learn(listed);
    const ids = listed.agents.map((agent) => agent.id);
    const seats = end.returns.map((_, seat) => {
      const known = [HUMAN, ...ids, ...(wanted.names[seat] ? [RECORDED] : [])];
      if (known.includes(wanted.seats[seat])) return wanted.seats[seat];
      return seat === 0 ? HUMAN : listed.suggested;
    });
    const rival = ["", ...ids].includes(wanted.rival) ? wanted.rival : listed.suggested;
    [session, view, menu] = [{ ...wanted, seats, rival: seats.length > 1 ? "" : rival }, end, listed];
  } catch (error) {
    if (isStale()) return true;
    setPaused(true);
    complain(error.message);
    if (!session) say("Stopped.");
    return false;
  }
  const { title, rules, style } = about(session.game);
  document.title = `${title} · Plyground`;
  gameStyle.replaceSync(style);
  byId("rules").textContent = rules;
  byId("swap").hidden = session.seats.length === 1;
  drawGames(menu.games, session.game, chooseGame);
  showSeats();
  heldDice = 0;
  forgetWishes();
  setPaused(paused || (isRealTime() && session.seats.includes(HUMAN)));
  return true;
}

export const chooseGame = (game) => open(makeSession(game, [], { rival: null }));

export function newGame() {
  if (session) open(makeSession(session.game, session.seats, { rival: session.rival }));
}

export function swapSides() {
  if (!session) return;
  session.seats.reverse();
  if (session.seats.includes(RECORDED)) return newGame();
  showSeats();
  setPaused(isRealTime() || !isAtEnd());
}

export function openRecorded(game, { seed, actions, players, forfeit = null }, paused = true) {
  byId("values").checked = true;
  const seats = players.map(() => RECORDED);
  const more = { seed, actions, names: players, forfeit, rival: session?.rival };
  return open(makeSession(game, seats, more), paused);
}

export async function save() {
  try {
    const players = session.seats.map((holder, seat) =>
      holder === HUMAN ? "human" : holderName(session, seat),
    );
    const response = await post("save", { ...upTo(session, Infinity), players });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `${about(session.game).name}.jsonl` }).click();
  } catch (error) {
    complain(error.message);
  }
}
