// What the agent says about its machine and its recordings. proto/openapi.json is the authority.
import type { Diagnosis, ResultState } from "./replies";

export interface Host {
  host: string;
  os: string;
  kernel: string;
  architecture: string;
  cpu: string;
  logical_cpus: number;
  version: string;
  user: string;
  read_only: boolean;
  allow_launch: boolean;
  continuous: boolean;
  record_defaults: { analysis: string; rate: number; "data-limit": number };
}

export interface Process {
  pid: number;
  user: string;
  name: string;
  command: string;
  cpu: number;
  container: string | null;
}

export interface Result {
  id: string;
  state: ResultState;
  bytes: number;
  error?: string;
  analysis?: string;
  target?: string | null;
  command?: string | null;
  started?: string | null;
  elapsed_s?: number;
}

export interface Events {
  rows: { name: string; kind: string; description: string; available: boolean; reason?: string | null }[];
  analyses: { name: string; summary: string }[];
}

export interface Doctor {
  rows: { name: string; title: string; status: "ok" | "limited" | "failed"; detail: string; fix?: string | null }[];
}

export interface Segment {
  since: number;
  until: number;
  target: string;
  cpu_s: number;
}

export interface Progress {
  elapsed_s: number;
  samples: number;
  lost_samples: number;
  bytes: number;
  data_limit_bytes: number;
  percent?: number;
}

export type LiveMessage = { result: string } & (
  { type: "state"; state: ResultState } | ({ type: "progress" } & Progress) | ({ type: "diagnostic" } & Diagnosis)
);

/** The id under which a range of the continuous recording is a result. */
export const CONTINUOUS = "continuous";

export const isLive = (state: ResultState | undefined) => state === "recording" || state === "paused";

/** Whether every word of `search` occurs in one of the texts, in any letter case. */
export function matches(search: string, ...texts: (string | number | null | undefined)[]): boolean {
  const all = texts.join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/** An id for an uploaded file that the agent accepts and that no result has yet. */
export function freeId(fileName: string, taken: string[]): string {
  const stem =
    fileName
      .replace(/\.hotline$/i, "")
      .replace(/[^\w.-]+/g, "-")
      .replace(/^[.-]+/, "")
      .slice(0, 100) || "upload";
  let id = stem;
  for (let turn = 2; taken.includes(id) || id === CONTINUOUS; turn++) id = `${stem}-${turn}`;
  return id;
}
