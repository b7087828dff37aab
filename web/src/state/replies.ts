// Views ask for replies here. A reply stays on show until the next one is in, and is asked for again
// whenever its pulse beats, but never while the last request is still under way.
import { useEffect, useState } from "preact/hooks";
import { filters, type Changes } from "../logic/place";
import { place } from "./address";
import { asFailure, lastFailure, request, resultPath, withQuery, type Failure } from "./api";
import { Atom } from "./atom";
import { resultPulse } from "./live";

export interface Loading<T> {
  reply?: T;
  failure?: Failure;
  /** What there is belongs to an earlier request. */
  stale: boolean;
}

const REMEMBERED = 40;
const remembered = new Map<string, unknown>();
const retries = new Atom(0);

export const retry = () => void retries.value++;

function remember(path: string, reply: unknown): void {
  remembered.delete(path);
  remembered.set(path, reply);
  if (remembered.size > REMEMBERED) remembered.delete(remembered.keys().next().value ?? "");
}

function nextBeat(pulses: Atom<number>[], signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = () => {
      for (const end of ends) end();
      signal.removeEventListener("abort", done);
      resolve();
    };
    const ends = pulses.map((pulse) => pulse.watch(done));
    signal.addEventListener("abort", done);
  });
}

/** Hands over each answer to a request, until the signal ends it. */
async function follow<T>(
  path: string,
  pulse: Atom<number>,
  signal: AbortSignal,
  take: (reply?: T, failure?: Failure) => void,
) {
  while (!signal.aborted) {
    const beat = nextBeat([pulse, retries], signal);
    try {
      const reply = await request<T>("GET", path, undefined, signal);
      if (!signal.aborted) take(reply);
    } catch (error) {
      if (!signal.aborted) take(undefined, asFailure(error));
    }
    await beat;
  }
}

/** Nothing is asked for while `path` is undefined. */
export function useReply<T>(path: string | undefined, pulse = retries): Loading<T> {
  const [last, setLast] = useState<{ path?: string; reply?: T; failure?: Failure }>({});
  useEffect(() => {
    if (!path) return;
    const controller = new AbortController();
    void follow<T>(path, pulse, controller.signal, (reply, failure) => {
      if (reply) remember(path, reply);
      // A dropped link leaves the figures that are there in place.
      setLast((before) =>
        failure?.status === 0 && before.path === path && before.reply ? before : { path, reply, failure },
      );
    });
    return () => controller.abort();
  }, [path, pulse]);
  if (!path) return { stale: false };
  if (last.path === path) return { ...last, stale: false };
  const known = remembered.get(path) as T | undefined;
  return { reply: known ?? last.reply, stale: !known };
}

/** A view of the result on show, under the place's filters. */
export function viewPath(view: string, query: Changes = {}): string {
  return withQuery(resultPath(place.value.result ?? "", view), { ...filters(place.value), ...query });
}

/** Nothing is asked for while `query` is null. */
export function useView<T>(view: string, query: Changes | null = {}): Loading<T> {
  return useReply<T>(query ? viewPath(view, query) : undefined, resultPulse);
}

/** One reply for each path, as they come in. Those of an earlier `family` of requests are dropped. */
export function useReplies<T>(family: string, paths: Map<string, string>): Map<string, T> {
  const [known, setKnown] = useState({ family, replies: new Map<string, T>() });
  const [following] = useState(() => new Map<string, AbortController>());
  useEffect(() => {
    const wanted = new Set(paths.values());
    for (const [path, controller] of following) {
      if (!wanted.has(path) && following.delete(path)) controller.abort();
    }
    for (const [key, path] of paths) {
      if (following.has(path)) continue;
      const controller = new AbortController();
      following.set(path, controller);
      void follow<T>(path, resultPulse, controller.signal, (reply, failure) => {
        if (!reply) return void (failure?.status && (lastFailure.value = failure));
        setKnown((before) => ({
          family,
          replies: new Map(before.family === family ? before.replies : []).set(key, reply),
        }));
      });
    }
  });
  useEffect(() => () => following.forEach((controller) => controller.abort()), [following]);
  return known.family === family ? known.replies : NONE;
}

const NONE = new Map<string, never>();
