// The dialog that picks one game of a record.

import { get, upload } from "./api.js";
import { byId, element, formatNumber } from "./dom.js";
import { about, learn, shownScore } from "./session.js";
import { waitFor } from "./status.js";

const GAMES_A_PAGE = 50;
const LARGEST_UPLOAD = 16 << 20;
const NONE = "Make one with: plyground match GAME A B --record runs/games.jsonl";

export function setUpRecords(open) {
  const [dialog, names, note] = ["records", "record-names", "record-note"].map(byId);
  let read = null;
  let reads = 0;

  function row(game, recorded) {
    const totals = recorded.returns.map((total) => formatNumber(shownScore(game, total)));
    const [first, second] = recorded.returns;
    const points = first > second ? "1–0" : first < second ? "0–1" : "½–½";
    const onclick = () => {
      dialog.close();
      open(game, recorded);
    };
    const cells = [
      element("i", {}, recorded.number),
      element("span", {}, recorded.players.join(" v ")),
      element("b", {}, about(game).score ? totals.join(" : ") : points),
    ];
    return element("button", { className: "quiet", onclick }, ...cells);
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
