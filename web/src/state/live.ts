// Follows the agent's websocket, and turns its messages into pulses on which replies are refreshed.
import type { LiveMessage, Progress } from "../logic/agent";
import { place, token } from "./address";
import { refusedToken, ticketed } from "./api";
import { Atom } from "./atom";

const REFRESH_MS = 1000;
const POLL_MS = 2000;
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 5000;
/** Progress comes four times a second, so a recording that is silent for this long means a dead link. */
const SILENCE_MS = 10_000;

export const disconnected = new Atom(false);
/** Of each recording under way. */
export const progress = new Atom<ReadonlyMap<string, Progress>>(new Map());

/** These beat when the result on show has changed, when the list of results has, every two seconds and every minute. */
export const resultPulse = new Atom(0);
export const listPulse = new Atom(0);
export const steadyPulse = new Atom(0);
export const slowPulse = new Atom(0);

let refreshedAt = 0;

function receive(message: LiveMessage): void {
  const recordings = new Map(progress.value);
  if (message.type === "progress") recordings.set(message.result, message);
  if (message.type === "state") {
    if (message.state !== "recording" && message.state !== "paused") recordings.delete(message.result);
    listPulse.value++;
  }
  progress.value = recordings;
  if (message.result !== place.value.result) return;
  if (message.type === "progress" && (document.hidden || Date.now() - refreshedAt < REFRESH_MS)) return;
  refreshedAt = Date.now();
  resultPulse.value++;
}

function refreshAll(): void {
  listPulse.value++;
  resultPulse.value++;
}

/** Ends when the link does, and tells whether it had been up. */
async function listen(): Promise<boolean> {
  const url = await ticketed("live");
  url.protocol = url.protocol.replace("http", "ws");
  const socket = new WebSocket(url);
  let opened = false;
  let silence: number | undefined;
  await new Promise((ended) => {
    socket.onclose = ended;
    socket.onopen = () => {
      opened = true;
      progress.value = new Map();
      // Whatever happened before the link was up went unannounced.
      refreshAll();
      disconnected.value = false;
    };
    socket.onmessage = ({ data }) => {
      receive(JSON.parse(data) as LiveMessage);
      clearTimeout(silence);
      if (progress.value.size) silence = window.setTimeout(ended, SILENCE_MS);
    };
  });
  socket.close();
  return opened;
}

export async function followAgent(): Promise<never> {
  setInterval(() => {
    if (document.hidden) return;
    steadyPulse.value++;
    // Behind a proxy that passes no websockets, this keeps the page alive.
    if (disconnected.value) refreshAll();
  }, POLL_MS);
  setInterval(() => slowPulse.value++, 60_000);
  for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LONGEST_RETRY_MS)) {
    if (token.value && token.value !== refusedToken.value) {
      if (await listen().catch(() => false)) delay = FIRST_RETRY_MS;
      disconnected.value = token.value !== refusedToken.value;
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}
