// The place on show, kept in step with the address bar. A token in the address moves to this tab's
// storage at once, so that no link, bookmark or history entry keeps it.
import { decode, encode, type Changes, type Place } from "../logic/place";
import { Atom, useAtom } from "./atom";

const TOKEN_KEY = "hotline-token";
/** Browsers refuse a flood of history changes, such as a wheel would cause. */
const ADJUST_DELAY_MS = 150;

export const place = new Atom<Place>({});
export const token = new Atom("");
let adjusting: number | undefined;

export const usePlace = () => useAtom(place);
export const href = (target: Changes) => `#${encode(target)}`;

export function setToken(value: string): void {
  sessionStorage.setItem(TOKEN_KEY, value);
  token.value = value;
}

function rewriteAddress(): void {
  clearTimeout(adjusting);
  adjusting = undefined;
  history.replaceState(null, "", href(place.value));
}

function readAddress(): void {
  clearTimeout(adjusting);
  adjusting = undefined;
  const { token: given, ...rest } = decode(location.hash);
  place.value = rest;
  if (!given) return;
  setToken(given);
  rewriteAddress();
}

export function followAddress(): void {
  token.value = sessionStorage.getItem(TOKEN_KEY) ?? "";
  addEventListener("hashchange", readAddress);
  // A link must leave the latest adjustment behind it for Back.
  addEventListener("click", () => adjusting && rewriteAddress(), { capture: true });
  readAddress();
}

/** Goes to another place, as a link does. */
export function go(target: Changes): void {
  if (encode(target) === encode(place.value)) return;
  if (adjusting) rewriteAddress();
  history.pushState(null, "", href(target));
  readAddress();
}

/** A step that Back undoes, such as a filter. */
export function change(changes: Changes): void {
  go({ ...place.value, ...changes });
}

/** A step too small for Back, such as a moved selection or a typed letter. */
export function adjust(changes: Changes): void {
  place.value = decode(encode({ ...place.value, ...changes }));
  adjusting ??= window.setTimeout(rewriteAddress, ADJUST_DELAY_MS);
}
