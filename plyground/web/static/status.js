// The line above the board: whose move it is, or what the page is waiting for.

import { get } from "./api.js";
import { byId, setText } from "./dom.js";

const MILLISECONDS_BETWEEN_LOOKS = 500;
let message = { text: "Loading…", busy: true };
let serverWait = null;
let waits = 0;

function show() {
  const text = serverWait ? `${serverWait[0].toUpperCase()}${serverWait.slice(1)}…` : message.text;
  setText(byId("status-text"), text);
  byId("status").classList.toggle("busy", message.busy || Boolean(serverWait));
}

export function say(text, busy = false) {
  message = { text, busy };
  show();
}

export function complain(text) {
  byId("error").hidden = !text;
  setText(byId("error"), text);
}

// While a request is slow, the line says what holds the server up.
export async function waitFor(promise) {
  let isDone = false;
  let timer;
  async function look() {
    const { waiting } = await get("status").catch(() => ({}));
    if (isDone) return;
    // Between two kernels the server is briefly not compiling, which is not worth a flicker.
    if (!serverWait?.startsWith("compiling")) serverWait = waiting;
    show();
    timer = setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
  }
  timer = setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
  waits += 1;
  try {
    return await promise;
  } finally {
    isDone = true;
    clearTimeout(timer);
    if (--waits === 0) serverWait = null;
    show();
  }
}
