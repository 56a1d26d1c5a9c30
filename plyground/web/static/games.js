// What the page says of each game, and how it is played: by "spots", "dice" or "steering".

const GAMES = {
  othello: {
    title: "Othello",
    rules: "Trap a line of the other's discs between two of yours to turn it over. Most discs wins.",
  },
  connect_four: {
    title: "Connect Four",
    rules: "Drop stones into the columns. Four in a line wins.",
    digits: true,
  },
  tic_tac_toe: { title: "Tic-tac-toe", rules: "Three in a line wins." },
  isolation: {
    title: "Isolation",
    rules: "Start anywhere, then jump as a knight. No square serves twice. Whoever is stuck loses.",
  },
  dice: {
    title: "Dice",
    rules: "Hold some dice and pay to roll the rest, or stop and score. Equal dice turn over.",
    controls: "dice",
    digits: true,
    score: "score",
  },
  coin_arena: {
    title: "Coin arena",
    rules: "Collect coins. Sharing a cell costs you both dearly, except on the tinted edges.",
    controls: "steering",
    score: "score",
  },
  tsp: {
    title: "Salesman",
    rules: "Visit every city and come home, by the shortest tour.",
    score: "length",
  },
};

export function about(spec) {
  const [name, options] = spec.split(/:(.*)/);
  const known = { name, title: name, rules: "", controls: "spots", ...GAMES[name] };
  return options ? { ...known, title: `${known.title} (${options})` } : known;
}

// A tour's return is minus its length.
export const shownScore = (spec, total) => (about(spec).score === "length" ? -total : total);
