// Runs the game: shows the current step, and lets whoever is to move go on.
//
// At the end of an unfinished game the page is playing. Anywhere else it is reviewing: the arrows
// step, agents wait, and a move starts a side line.

import { analyse } from "./analysis.js";
import { ask, get, post, recall } from "./api.js";
import { drawControls, drawPicture, resumeAt } from "./board.js";
import { diceControls, mapControls, spotControls, steeringControls } from "./controls.js";
import { byId, element } from "./dom.js";
import { forget, keep, keptGame, keptGames, store } from "./history.js";
import { judge } from "./judging.js";
import { lastMove, moveNumber, mover, prompt, result } from "./narration.js";
import { drawGames, drawHistory, drawSeats, drawTurn, drawWayBack } from "./panel.js";
import { playRival, showRival } from "./rival.js";
import {
  HUMAN, RECORDED, about, holderAt, isAgent, learn, lineToPlay, makeSession, playersOf,
  recordName, recordedSession, sideLine, takeBack, upTo, whole, withMove,
} from "./session.js";
import { complain, say, waitFor } from "./status.js";
import { forgetWishes, nextAction } from "./steering.js";
import { resetZoom } from "./zoom.js";

const MILLISECONDS_A_TICK = 280;
const MILLISECONDS_A_MOVE = 450;
const MILLISECONDS_TO_LET_GO = 1200;

const gameStyle = new CSSStyleSheet();
document.adoptedStyleSheets = [gameStyle];

// `view` is the server's view of the present step, and `end` of the last.
let session, view, end, menu;
// The id of the last other game that is worth going back to.
let lastGame;
let isOpening = true;
let heldDice = 0;
// In a simultaneous game, by seat: what people have chosen so far.
let chosen = [];
let keyboardWasAt = null;
// Whatever the person does starts a new era, and what an older one asked for is abandoned.
let era = new AbortController();
let shownEra;
// The session as it was before a move that the server has yet to accept.
let beforeMove = null;
// The step that an agent reached on a shorter clock than its own.
let hurriedStep = null;
// When the last tick or arrow of a game in real time came. Infinity until that tick shows.
let steeredAt = 0;

// While a game is being opened, the address may already be that game's, so the old one rests.
const command = (action) => (...given) => (isOpening ? undefined : action(...given));

const isRealTime = () => about(session.game).controls === "steering";
const isAtEnd = () => session.step === session.actions.length;
const isFinished = () => !end.movers.length;
const isWaitedFor = (seat) => session.seats[seat] === HUMAN && chosen[seat] === undefined;
const humansToMove = () => view.movers.filter(isWaitedFor);
// In a record, a move on the board takes that player's seat.
const seatToPlay = () => humansToMove()[0] ?? view.movers.find((seat) => session.seats[seat] === RECORDED);
const isOffered = (id) => menu.agents.some((agent) => agent.id === id);

export const shownGame = () => session?.game;
export const offeredGames = () => menu?.games ?? [];
export const isReviewing = command(() => !isAtEnd() || isFinished());
export function steeringSeats() {
  if (isOpening || !isRealTime() || seatToPlay() === undefined) return [];
  return humansToMove().length ? humansToMove() : [seatToPlay()];
}

// A hand goes on steering after the last tick. Its arrows step only once it has come to rest.
export const isStillSteering = command(() => {
  const isSteering = isFinished() && Date.now() - steeredAt < MILLISECONDS_TO_LET_GO;
  if (isSteering) steeredAt = Date.now();
  return isSteering;
});

export const takesDigits = command(() => ["digits", "holding"].includes(about(session.game).controls));

function newEra() {
  era.abort();
  era = new AbortController();
  byId("board").ariaBusy = true;
  return era.signal;
}

function report(signal) {
  return (error) => {
    if (signal.aborted) return;
    // A move on which the game's own code fails is taken back, so that the game is not stuck.
    if (beforeMove && error.isAnswer) {
      if (beforeMove.id !== session.id) forget(session.id);
      [session, beforeMove] = [beforeMove, null];
      showSeats();
      setPaused(true);
      return complain(error.message);
    }
    complain(error.message);
    session.paused = true;
    byId("pause").textContent = "Retry";
    byId("pause").disabled = false;
    say("Stopped.");
  };
}

function beat() {
  const milliseconds = isRealTime() ? MILLISECONDS_A_TICK : MILLISECONDS_A_MOVE;
  return new Promise((done) => setTimeout(done, milliseconds * byId("pace").value));
}

export const refresh = command(() => {
  const signal = newEra();
  store(session);
  complain("");
  advance(signal).catch(report(signal));
});

// A game that hides information is shown as the people at the page may see it.
function look(line, step) {
  const viewers = [...line.seats.keys()].filter((seat) => line.seats[seat] === HUMAN && !(seat in chosen));
  const fields = step < line.actions.length ? { ...upTo(line, step), forfeit: null } : whole(line);
  return recall("position", { ...fields, viewers });
}

async function advance(signal) {
  const views = await waitFor(Promise.all([look(session, session.step), look(session, Infinity)]));
  if (signal.aborted) return;
  [view, end, shownEra, beforeMove, steeredAt] = [...views, era, null, Math.min(steeredAt, Date.now())];
  const isHeld = view.movers.every((seat) => session.seats[seat] !== RECORDED);
  const waitsForHuman = !isRealTime() && humansToMove().length > 0;
  const canRun = !isAtEnd() || (!isFinished() && isHeld && !waitsForHuman);
  const runs = canRun && !session.paused && !document.querySelector("dialog[open]");
  draw(canRun, runs);

  analyse(session, views, runs ? undefined : (seatToPlay() ?? view.movers[0]), !(runs && isRealTime()), signal, goTo);
  if (isFinished() && session.rival) {
    await showRival(session, end, isOffered(session.rival), signal, watchRival);
  }
  if (!runs || signal.aborted) return;
  const [actions] = await Promise.all([isAtEnd() ? agentsChoose(signal) : null, beat()]);
  if (signal.aborted) return;
  if (actions) append(actions);
  else session.step += 1;
  refresh();
}

// For each seat that is to move. A person's place in the list is null.
function agentsChoose(signal) {
  const choose = async (seat) => {
    const [agent, fields] = [session.seats[seat], upTo(session, session.step)];
    if (!isAgent(agent)) return null;
    const { action, hurried } = await ask("move", { ...fields, agent, seat }, signal);
    hurriedStep = hurried ? fields.actions.length + 1 : null;
    return action;
  };
  return waitFor(Promise.all(view.movers.map(choose)));
}

function append(actions) {
  const choice = (seat) => (isRealTime() ? nextAction(seat, view) : chosen[seat]);
  const move = about(session.game).simultaneous ? actions.map((each, seat) => each ?? choice(seat)) : actions[0];
  if (isRealTime() && humansToMove().length) steeredAt = Infinity;
  beforeMove ??= structuredClone(session);
  session = withMove(session, move);
  [heldDice, chosen] = [0, []];
}

function draw(canRun, runs) {
  drawPicture(view, about(session.game));
  drawControls(controls());
  if (keyboardWasAt !== null && humansToMove().length) resumeAt(keyboardWasAt);
  byId("rules").textContent = `${about(session.game).rules} ${view.choices}`.trim();
  drawTurn(session, view, end);
  drawHistory(session, end, goTo);
  drawWayBack(...wayBack());
  say(sentence(runs), runs && isAtEnd() && !isRealTime());
  byId("pause").textContent = runs ? "Pause" : "Play";
  byId("pause").disabled = !canRun;
  byId("first").disabled = byId("back").disabled = session.step === 0;
  byId("last").disabled = byId("forward").disabled = isAtEnd();
  byId("undo").disabled = undoneStep() < 0;
  byId("typed").hidden = isRealTime() || session.seats.every(isAgent);
  byId("typed-move").placeholder = `Type a move${view.legal[0] ? `, like ${view.legal[0].name}` : ""}`;
  byId("analysis").hidden = !session.values;
  byId("masters").hidden = !(session.values && about(session.game).masters);
  byId("rival-result").hidden = true;
  byId("board").ariaBusy = false;
}

function wayBack() {
  const [trunk, undone, last] = [session.trunk?.id, session.undone, lastGame].map(keptGame);
  if (trunk) return [`A side line from move ${moveNumber(end, session.trunk.step)}.`, "Back to the game", () => open(trunk)];
  if (undone) return ["What you took back is kept.", "Redo", () => redo(undone)];
  return last ? ["Your last game is kept.", "Back to it", () => open(last)] : [];
}

function sentence(runs) {
  const [seat] = humansToMove();
  const last = session.isResumed && isAtEnd() ? "This game is unfinished. " : lastMove(session, view, hurriedStep === session.step);
  if (!isAtEnd()) {
    const offer = seatToPlay() === undefined ? "" : " A move starts a side line.";
    return `${last}At move ${moveNumber(end, session.step)} of ${moveNumber(end, Infinity)}.${offer}`;
  }
  if (isFinished()) return result(session, end);
  if (seat === undefined && seatToPlay() !== undefined) return `${last}Move for ${view.seats[seatToPlay()].name}, or choose who plays.`;
  if (seat !== undefined) {
    if (!isRealTime()) return last + prompt(session, view, seat);
    return runs ? "Steer with the arrows, or point at a cell." : `${last}Press an arrow, or point, to go.`;
  }
  if (!runs) return `${last}Paused.`;
  if (isRealTime()) return "Playing.";
  const thinker = view.movers.find((each) => isAgent(session.seats[each]));
  return thinker === undefined ? "Playing." : `${mover(session, view, thinker)} is thinking…`;
}

function controls() {
  const seat = seatToPlay();
  const [isYours, kind] = [seat !== undefined, about(session.game).controls];
  if (kind === "map") return mapControls(view, isYours && play);
  if (!isYours && !session.values) return [];
  if (kind === "steering") return steeringControls(view, seat, isYours && goOnFromHere);
  if (kind !== "holding") return spotControls(view, isYours && play);
  return diceControls(view, isYours && play, heldDice, (held) => {
    heldDice = held;
    refresh();
  });
}

// Recorded players cannot play on. An agent of the same name can, and any other seat is yours too,
// unless the game runs in real time.
function takeSeat(seat) {
  if (!(isRealTime() ? session.seats : [session.seats[seat]]).includes(RECORDED)) return;
  const standIn = (name) => (isOffered(name) ? name : isRealTime() ? menu.suggested : HUMAN);
  const holder = (each, at) => (at === seat ? HUMAN : each === RECORDED ? standIn(session.names[at]) : each);
  session = lineToPlay(session);
  session.seats = session.seats.map(holder);
  showSeats();
}

// Of two quick presses only the first counts: the second is for a position that is gone.
function play(action) {
  if (shownEra !== era) return;
  const focused = document.activeElement;
  keyboardWasAt = focused.matches("#game :focus-visible") ? focused.dataset.key : null;
  beforeMove = structuredClone(session);
  takeSeat(seatToPlay());
  if (about(session.game).simultaneous) {
    session = lineToPlay(session);
    chosen[humansToMove()[0]] = action;
  } else {
    append([action]);
  }
  setPaused(false);
}

export const playTyped = command((text) => {
  if (seatToPlay() === undefined) return complain("It is not your move.");
  const move = view.legal.find((each) => each.name.toLowerCase() === text.trim().toLowerCase());
  if (move) return play(move.action);
  complain(`“${text}” is not legal here. Try ${view.legal.map((each) => each.name).join(", ")}.`);
});

// Steering sets the clock going. It waits for the view, since a tick may just have ended the game.
export const goOnFromHere = command(() => {
  if (shownEra !== era || !(session.paused || isReviewing() || session.seats.includes(RECORDED))) return;
  takeSeat(seatToPlay());
  session = lineToPlay(session);
  setPaused(false);
});

export const setPaused = command((paused = !session.paused) => {
  session.paused = paused;
  refresh();
});

export const setPace = command((pace) => {
  session.pace = pace;
  store(session);
});

export const setValues = command((values) => {
  session.values = values;
  if (!session.seats.includes(RECORDED)) session.liveValues = values;
  refresh();
});

// A person's arena does not run on while they are elsewhere.
export const lookAway = () => steeringSeats().length && !session.paused && !isReviewing() && setPaused(true);

function dropChoices() {
  [keyboardWasAt, heldDice, chosen, hurriedStep, steeredAt] = [null, 0, [], null, 0];
  forgetWishes();
}

export const goTo = command((step) => {
  session.step = Math.max(0, Math.min(step, session.actions.length));
  dropChoices();
  setPaused(true);
});

export const stepBy = command((count) => goTo(session.step + count));

// A forced pass was no choice, so Undo goes past it.
function undoneStep() {
  const wasChosen = (turn, step) => !turn.forced_pass && holderAt(session, turn.seat, step) === HUMAN;
  return view.history.findLastIndex((turns, step) => turns.some((turn) => wasChosen(turn, step)));
}

// At its last move, the game itself goes back. Anywhere else it stays as it is.
export const undo = command(() => {
  if (shownEra !== era || undoneStep() < 0) return;
  if (isAtEnd() && !session.trunk) {
    const [game, dropped] = takeBack(session, undoneStep(), keptGame(session.undone));
    keep(dropped);
    session = game;
  } else {
    session = sideLine(session, undoneStep());
  }
  goTo(session.step);
});

const redo = command(async (undone) => {
  if ((await open({ ...undone, id: session.id, trunk: null })) && !session.undone) forget(undone.id);
});

function changeSeats(seats) {
  session.seats = seats;
  dropChoices();
  setPaused(isRealTime() || !isAtEnd());
}

function showSeats() {
  const chooseSeat = command((seat, holder) => changeSeats(session.seats.with(seat, holder)));
  // The rival that a finished game had stays a fact of it, so another one makes another game.
  const chooseRival = command((rival) => {
    const copy = () => makeSession(session.game, [], structuredClone(session));
    session = Object.assign(isFinished() || session.rivalGame ? copy() : session, { rival, rivalGame: null });
    refresh();
  });
  drawSeats(session, view, menu.agents, chooseSeat, chooseRival);
}

// Nothing changes unless the server accepts the game. Seats that it cannot fill get its suggestion.
export async function open(wanted) {
  const signal = newEra();
  [isOpening, beforeMove] = [true, null];
  dropChoices();
  judge(null);
  say("Loading…", true);
  try {
    const asked = [get("menu", { game: wanted.game }), recall("position", whole(wanted))];
    const [listed, last] = await waitFor(Promise.all(asked));
    if (signal.aborted) return true;
    learn(listed);
    [view, end, menu] = [last, last, listed];
  } catch (error) {
    if (signal.aborted) return true;
    isOpening = !session;
    if (session) setPaused(true);
    else say("Stopped.");
    complain(error.message);
    return false;
  }
  const seats = end.returns.map((_, seat) => {
    const holder = wanted.seats[seat];
    if (holder === HUMAN || isOffered(holder)) return holder;
    if (wanted.names[seat] && [RECORDED, wanted.names[seat]].includes(holder)) return RECORDED;
    return seat === 0 ? HUMAN : menu.suggested;
  });
  const keepsRival = wanted.rival === "" || wanted.rivalGame || isOffered(wanted.rival);
  session = { ...wanted, seats, rival: seats.length > 1 ? "" : keepsRival ? wanted.rival : menu.suggested };
  lastGame = keptGames().find((each) => each.id !== session.id && each.trunk?.id !== session.id)?.id;
  isOpening = false;
  showSession();
  setPaused(Boolean(session.paused) || (isRealTime() && seats.includes(HUMAN)));
  return true;
}

function showSession() {
  const { title, style } = about(session.game);
  document.title = `${title} · Plyground`;
  gameStyle.replaceSync(style);
  document.body.classList.toggle("recorded", session.seats.includes(RECORDED));
  byId("swap").hidden = session.seats.length === 1;
  byId("values").checked = session.values;
  byId("pace").value = session.pace;
  byId("pace").value ||= 1;
  drawGames(menu.games, session.game, chooseGame);
  resetZoom();
  showSeats();
}

const settings = () => (session ? { pace: session.pace, liveValues: session.liveValues } : {});

function start(game, seats, rival) {
  return open(makeSession(game, seats, { rival, ...settings(), values: session?.liveValues ?? false }));
}

export const chooseGame = (game) => start(game, [], null);

// A record's players cannot play again, so a new game after it gets the suggested ones.
export const newGame = command((seats = session.seats) =>
  start(session.game, seats, seats.includes(RECORDED) ? null : session.rival),
);

export const swapSides = command(() => {
  const seats = [...session.seats.slice(1), session.seats[0]];
  if (seats.includes(RECORDED)) return newGame(seats);
  changeSeats(seats);
  showSeats();
});

export function openRecorded(game, recorded, more = {}) {
  return open({ ...recordedSession(game, recorded), ...settings(), ...more });
}

const watchRival = command((played) => openRecorded(session.game, played, { step: 0, paused: false }));

export const save = command(async () => {
  const [live, line] = [session, structuredClone(session)];
  try {
    const { history, movers } = await recall("position", whole(line));
    const players = line.seats.map((_, seat) => playersOf(line, history, seat).map(recordName));
    const holders = line.holders.map((each) => ({ ...each, name: recordName(each.name) }));
    const response = await post("save", {
      ...whole(line),
      opening: line.opening,
      players: players.map((names) => names.join(", then ")),
      holders: players.some((names) => names.length > 1) ? holders : [],
      rival: live.rival ? await playRival(live, !movers.length && isOffered(live.rival)) : null,
    });
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: `${about(line.game).name}.jsonl` }).click();
  } catch (error) {
    complain(error.message);
  }
});
