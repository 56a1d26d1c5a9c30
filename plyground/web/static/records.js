// The dialogs that pick a game: one that is pasted, one in a file, or one that this tab has shown.

import { ask, get, recall, upload, uploadMasters } from "./api.js";
import { byId, element } from "./dom.js";
import { keptGames } from "./history.js";
import { displayName, moveNumber, outcome, playedBy } from "./narration.js";
import { offeredGames, open, openRecorded, refresh, shownGame } from "./play.js";
import { playRival } from "./rival.js";
import { about, learn, whole } from "./session.js";
import { complain, waitFor } from "./status.js";

const GAMES_A_PAGE = 50;
const NONE = "Make one with: plyground match GAME A B --record runs/games.jsonl";

function gameRow(number, players, result, choose, note = "") {
  const names = element("span", {}, players.join(" v "), element("small", { className: "note" }, note));
  const onclick = ({ currentTarget }) => {
    currentTarget.closest("dialog").close();
    choose();
  };
  return element("button", { className: "quiet", onclick }, element("i", {}, number), names, element("b", {}, result));
}

async function keptRow(session) {
  const { game, forfeit, trunk, actions } = session;
  const end = await recall("position", whole(session));
  const rival = session.rival ? await playRival(session, false) : null;
  const players = session.seats.map((_, seat) => playedBy(session, end, seat));
  if (rival) players.push(displayName(session.rival));
  const result = outcome(game, { returns: end.returns, finished: !end.movers.length, forfeit, rival });
  const count = moveNumber(end, actions.length);
  const moves = `${count} ${count === 1 ? "move" : "moves"}`;
  const note = `${about(game).title}, ${moves}${trunk ? `, a side line from move ${moveNumber(end, trunk.step)}` : ""}`;
  return gameRow("", players, result, () => open(session), note);
}

export function setUpKept() {
  byId("open-kept").onclick = async () => {
    byId("kept-games").replaceChildren();
    byId("kept-note").textContent = "Reading…";
    byId("kept").showModal();
    const rows = await Promise.allSettled(keptGames().map(keptRow));
    const failed = rows.filter((row) => row.reason);
    const summary = rows.length ? "This tab keeps them until you close it." : "No moves have been made in this tab.";
    byId("kept-games").replaceChildren(...rows.flatMap((row) => row.value ?? []));
    byId("kept-note").textContent = failed.length ? `${failed.length} cannot be shown now: ${failed[0].reason.message}` : summary;
  };
}

export function setUpRecords() {
  const [dialog, names, note, games] = ["records", "record-names", "record-note", "review-game"].map(byId);
  // Gives a page of the games in the file or the text that was chosen last.
  let read = null;
  let [reads, shownFirst] = [0, 1];

  function row(game, recorded) {
    const { number, players, rival, event, error } = recorded;
    const names = [...players, ...(rival?.players ?? [])];
    if (error) return Object.assign(gameRow(number, names, "", null, error), { disabled: true });
    return gameRow(number, names, outcome(game, recorded), () => openRecorded(game, recorded), event);
  }

  function clear(text, isAlarm = false) {
    byId("record-games").replaceChildren();
    byId("record-pages").hidden = true;
    note.classList.toggle("alarm", isAlarm);
    note.textContent = text;
    return ++reads;
  }

  // Returns the page, unless a later one has been asked for.
  async function turnTo(first) {
    const ticket = ++reads;
    note.textContent = "Reading…";
    const page = await waitFor(read(first)).catch((error) => ({ games: [], error }));
    if (ticket !== reads) return null;
    learn(page);
    const title = () => `${about(page.game).title}${page.games.length ? "" : ": no games here"}`;
    note.textContent = page.error?.message ?? title();
    note.classList.toggle("alarm", Boolean(page.error));
    byId("record-games").replaceChildren(...page.games.map((each) => row(page.game, each)));
    byId("record-games").scrollTop = 0;
    byId("record-first").value = shownFirst = first;
    byId("earlier").disabled = first === 1;
    byId("later").disabled = !page.more;
    byId("record-pages").hidden = first === 1 && !page.more;
    return page;
  }

  const shift = (by) => turnTo(Math.max(Math.trunc(byId("record-first").value) + by, 1));
  byId("earlier").onclick = () => shift(-GAMES_A_PAGE);
  byId("later").onclick = () => shift(GAMES_A_PAGE);
  byId("record-pages").onsubmit = (event) => {
    event.preventDefault();
    shift(0);
  };

  names.onchange = () => {
    const name = names.value;
    read = (first) => get("record", { name, first });
    turnTo(1);
  };

  // For a review, a game that is alone opens at once.
  async function list(file) {
    names.selectedIndex = -1;
    const game = games.value;
    read = (first) => upload(file, { game, first });
    const page = await turnTo(1);
    const isAlone = page?.games.length === 1 && dialog.open && dialog.dataset.mode === "review";
    if (isAlone) byId("record-games").firstChild.click();
    if (isAlone && page.games[0].error) clear(page.games[0].error, true);
    if (!page?.games.length || !/\.wtb$/i.test(file.name)) return;
    // A WTHOR file stands for the masters too, unless there are some already.
    const { source } = await ask("masters", { game: page.game, seed: 0, actions: [] });
    if (!source) await countMasters(page.game, [file]);
  }

  async function countMasters(game, files) {
    try {
      await waitFor(uploadMasters(game, files));
      refresh();
    } catch (error) {
      complain(error.message);
    }
  }

  function onFiles(button, input, take) {
    byId(button).onclick = () => byId(input).click();
    byId(input).onchange = ({ target }) => {
      const files = [...target.files];
      target.value = "";
      if (files.length) take(files);
    };
  }
  onFiles("browse", "record-file", ([file]) => {
    byId("transcript").value = "";
    list(file);
  });
  onFiles("browse-masters", "masters-files", (files) => countMasters(shownGame(), files));

  const listText = () => list(new File([byId("transcript").value], "the text"));
  byId("review-text").onclick = listText;
  byId("transcript").onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    listText();
  };

  // A game with chance has no transcripts, so from its tab the first other game is meant.
  function show(mode, text) {
    const specs = offeredGames().filter((spec) => about(spec).transcripts);
    games.replaceChildren(...specs.map((spec) => new Option(about(spec).title, spec, false, spec === shownGame())));
    dialog.dataset.mode = mode;
    byId("records-title").textContent = mode === "review" ? "Review a game" : "Recorded games";
    if (!dialog.open) dialog.showModal();
    return clear(text);
  }

  // A file may have been rewritten since it was listed, so it is read again.
  async function listAgain() {
    const page = await turnTo(shownFirst);
    if (page?.games.length === 0 && !page.error && shownFirst > 1) turnTo(1);
  }

  byId("open-review").onclick = () => {
    show("review", "");
    if (read && !names.value && !byId("transcript").value) listAgain();
    byId("transcript").focus();
    byId("transcript").select();
  };

  addEventListener("paste", ({ target, clipboardData }) => {
    const text = clipboardData.getData("text");
    if (!text.trim() || target.closest?.("input, textarea") || document.querySelector("dialog[open]")) return;
    show("review", "");
    byId("transcript").value = text;
    listText();
  });

  byId("open-records").onclick = async () => {
    const ticket = show("records", "Reading…");
    try {
      const [{ records }, chosen] = [await get("menu"), names.value];
      names.replaceChildren(...records.map((name) => new Option(name, name)));
      names.hidden = !records.length;
      const isKept = read && (!chosen || records.includes(chosen));
      if (isKept) names.value = chosen;
      if (ticket !== reads) return;
      if (isKept) listAgain();
      else if (records.length) names.onchange();
      else clear(`The server found no records. ${NONE}`);
    } catch (error) {
      note.textContent = error.message;
    }
  };
}
