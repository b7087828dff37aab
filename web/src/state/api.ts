// Requests to the agent. Addresses are relative to the page, so that a path prefix needs no setting.
import { encode, type Changes } from "../logic/place";
import type { Diagnosis } from "../logic/replies";
import { token } from "./address";
import { Atom } from "./atom";
import { exported, exportedReply } from "./exported";

/** A request that did not succeed, in the shape of a diagnosis. The status is 0 if nobody answered. */
export class Failure extends Error implements Diagnosis {
  readonly severity = "error";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly fix: string,
  ) {
    super(message);
  }
}

/** The token that the agent last refused. */
export const refusedToken = new Atom<string | null>(null);
/** Why the user's last action failed. */
export const lastFailure = new Atom<Failure | null>(null);

export const apiUrl = (path: string) => new URL(`api/v1/${path}`, location.href);
export const resultPath = (id: string, rest?: string) => `results/${encodeURIComponent(id)}${rest ? `/${rest}` : ""}`;
export const withQuery = (path: string, query: Changes) => [path, encode(query)].filter(Boolean).join("?");

export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  return new Failure(
    0,
    "unreachable",
    "The agent does not answer.",
    "check that hotline serve is running, and that any SSH tunnel to it is up",
  );
}

async function refusal(response: Response): Promise<Failure> {
  const { error } = (await response.json().catch(() => ({}))) as { error?: Diagnosis };
  if (error) return new Failure(response.status, error.code, error.message, error.fix);
  return new Failure(
    response.status,
    "proxy",
    `A proxy answered with status ${response.status}.`,
    "check that it can reach hotline serve",
  );
}

export async function request<T>(method: string, path: string, body?: object, signal?: AbortSignal): Promise<T> {
  if (exported) {
    const reply = exportedReply(exported, path);
    if (reply) return reply as T;
    throw new Failure(
      404,
      "not-exported",
      "This export leaves that out, to stay small.",
      "open the result itself with: hotline serve",
    );
  }
  const sent = token.value;
  const isFile = body instanceof Blob;
  const response = await fetch(apiUrl(path), {
    method,
    signal,
    headers: {
      Authorization: `Bearer ${sent}`,
      ...(body && { "Content-Type": isFile ? "application/octet-stream" : "application/json" }),
    },
    body: isFile ? body : JSON.stringify(body),
  });
  if (response.status === 401) refusedToken.value = sent;
  if (!response.ok) throw await refusal(response);
  return (response.status === 204 ? undefined : await response.json()) as T;
}

/** An address that works once without a header, for a websocket or a download. */
export async function ticketed(path: string): Promise<URL> {
  const url = apiUrl(path);
  url.searchParams.set("ticket", (await request<{ ticket: string }>("POST", "tickets")).ticket);
  return url;
}

export async function download(path: string, name = ""): Promise<void> {
  Object.assign(document.createElement("a"), { href: await ticketed(path), download: name }).click();
}

/** Runs what the user asked for, and shows why if it fails. */
export async function attempt(action: () => Promise<unknown>): Promise<void> {
  lastFailure.value = null;
  await action().catch((error) => (lastFailure.value = asFailure(error)));
}
