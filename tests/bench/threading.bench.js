// Two threads on one CPU pass a byte back and forth through pipes, so nearly all that they do is switch.
import fs from "node:fs";

import { HOTLINE } from "../support/hotline.js";
import { truthOf } from "../support/waits.js";
import { median } from "./peers.js";

const ROUNDS = 50_000;
const TURNS = 5;

export default async function (scratch) {
  const program = ["taskset", "-c", 0, scratch.build("waiter"), "ping-pong", ROUNDS];
  const perf = ["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "context-switches", "-c", 1, "--call-graph", "dwarf", "-o", "out", "--"];
  const hotline = [HOTLINE, "record", "-q", "-a", "threading", "-o", "out", "--"];
  const run = (profiler) => {
    fs.rmSync(scratch.path("out"), { force: true });
    const { cpu0, cpu1 } = truthOf(scratch.run([...profiler, ...program]).stdout);
    return { seconds: cpu0 + cpu1, bytes: profiler.length ? fs.statSync(scratch.path("out")).size : 0 };
  };
  const turns = Array.from({ length: TURNS }, () => ({ plain: run([]), perf: run(perf), hotline: run(hotline) }));
  const switches = scratch.view("threads", [], "out").rows.reduce((total, thread) => total + thread.switches, 0);
  const cost = (who) => median(turns.map((turn) => ((turn[who].seconds - turn.plain.seconds) * 1e6) / switches));
  const bytes = (who) => median(turns.map((turn) => turn[who].bytes / switches));
  return [
    { measure: "Cost of a context switch to the target, with wait stacks (pipe ping-pong)", hotline: cost("hotline"), peer: cost("perf"), unit: "µs", goal: "3x" },
    { measure: "Bytes recorded for each context switch (pipe ping-pong)", hotline: bytes("hotline"), peer: bytes("perf"), unit: "bytes" },
  ];
}
