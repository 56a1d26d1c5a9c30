// The dialogs that pick a game: one of a record, or one that this tab has shown.

import { get, recall, upload } from "./api.js";
import { byId, element } from "./dom.js";
import { keptGames } from "./history.js";
import { displayName, outcome, playedBy } from "./narration.js";
import { playRival } from "./rival.js";
import { about, learn, whole } from "./session.js";
import { waitFor } from "./status.js";

const GAMES_A_PAGE = 50;
const LARGEST_UPLOAD = 16 << 20;
const NONE = "Make one with: plyground match GAME A B --record runs/games.jsonl";

function gameRow(number, players, result, choose, note = "") {
  const names = element("span", {}, players.join(" v "), element("small", { className: "note" }, note));
  const onclick = ({ currentTarget }) => {
    currentTarget.closest("dialog").close();
    choose();
  };
  return element("button", { className: "quiet", onclick }, element("i", {}, number), names, element("b", {}, result));
}

async function keptRow(session, open) {
  const { game, forfeit, trunk, actions } = session;
  const end = await recall("position", whole(session));
  const rival = session.rival ? await playRival(session, false) : null;
  const players = session.seats.map((_, seat) => playedBy(session, end, seat));
  if (rival) players.push(displayName(session.rival));
  const result = outcome(game, { returns: end.returns, finished: !end.movers.length, forfeit, rival });
  const moves = `${actions.length} ${actions.length === 1 ? "move" : "moves"}`;
  const note = `${about(game).title}, ${moves}${trunk ? `, a side line from move ${trunk.step}` : ""}`;
  return gameRow("", players, result, () => open(session), note);
}

export function setUpKept(open) {
  byId("open-kept").onclick = async () => {
    byId("kept-games").replaceChildren();
    byId("kept-note").textContent = "Reading…";
    byId("kept").showModal();
    const rows = await Promise.allSettled(keptGames().map((session) => keptRow(session, open)));
    const failed = rows.filter((row) => row.reason);
    const summary = rows.length ? "This tab keeps them until you close it." : "No moves have been made in this tab.";
    byId("kept-games").replaceChildren(...rows.flatMap((row) => row.value ?? []));
    byId("kept-note").textContent = failed.length ? `${failed.length} cannot be shown now: ${failed[0].reason.message}` : summary;
  };
}

export function setUpRecords(open) {
  const [dialog, names, note] = ["records", "record-names", "record-note"].map(byId);
  let read = null;
  let reads = 0;

  function row(game, recorded) {
    const players = [...recorded.players, ...(recorded.rival?.players ?? [])];
    return gameRow(recorded.number, players, outcome(game, recorded), () => open(game, recorded));
  }

  async function turnTo(first) {
    const ticket = ++reads;
    note.textContent = "Reading…";
    const page = await waitFor(read(first)).catch((error) => ({ games: [], error }));
    if (ticket !== reads) return;
    learn(page);
    const title = () => `${about(page.game).title}${page.games.length ? "" : ": no games here"}`;
    note.textContent = page.error?.message ?? title();
    byId("record-games").replaceChildren(...page.games.map((each) => row(page.game, each)));
    byId("record-games").scrollTop = 0;
    byId("record-first").value = first;
    byId("earlier").disabled = first === 1;
    byId("later").disabled = !page.more;
    byId("record-pages").hidden = first === 1 && !page.more;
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

  byId("browse").onclick = () => byId("record-file").click();
  byId("record-file").onchange = ({ target }) => {
    const [file] = target.files;
    target.value = "";
    names.selectedIndex = -1;
    read = async (first) => {
      if (file.size <= LARGEST_UPLOAD) return upload(file, first);
      throw new Error("That file is over 16 MB; open it with: plyground serve FILE");
    };
    turnTo(1);
  };

  byId("open-records").onclick = async () => {
    dialog.showModal();
    try {
      const [{ records }, chosen] = [await get("menu"), names.value];
      names.replaceChildren(...records.map((name) => new Option(name, name)));
      names.hidden = !records.length;
      if (read) names.value = chosen;
      else if (records.length) names.onchange();
      else note.textContent = `The server found no records. ${NONE}`;
    } catch (error) {
      note.textContent = error.message;
    }
  };
}
