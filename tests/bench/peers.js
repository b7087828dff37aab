// perf and Hotline behind one interface, and the stock programs that they are compared on.
import fs from "node:fs";
import { HOTLINE, PROGRAMS, sleep, waitFor } from "../support/hotline.js";

export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** The words that run a command under tests/programs/measure.c, and a way to read its figures. */
export function metered(scratch, command) {
  if (!fs.existsSync(scratch.path("measure"))) scratch.build("measure");
  const file = scratch.path(`measured-${Math.random()}`);
  return { words: ["./measure", file, ...command], read: () => JSON.parse(fs.readFileSync(file, "utf8")) };
}

/** Runs a command with its output thrown away, and gives { wall, cpu, megabytes }. */
export function measure(scratch, command) {
  const meter = metered(scratch, command);
  scratch.run(meter.words, { stdio: ["ignore", "ignore", "pipe"], timeout: 900_000 });
  return meter.read();
}

export const PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock"];

export const perf = {
  file: "perf.data",
  record: (rate, stackBytes = 8192) => [...PERF_RECORD, "--call-graph", `dwarf,${stackBytes}`, "-z", "-F", rate, "-o", "perf.data"],
  report: ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline"],
  counts(scratch) {
    const stats = scratch.run(["perf", "report", "-i", "perf.data", "--stats"]).stdout;
    const lost = scratch.run(["sh", "-c", "perf script -i perf.data --show-lost-events -G -F tid | grep LOST"], { ok: false }).stdout;
    return {
      samples: Number(stats.match(/SAMPLE events:\s+(\d+)/)[1]),
      lost: [...lost.matchAll(/lost (\d+)/g)].reduce((sum, found) => sum + Number(found[1]), 0),
    };
  },
  wholeShare(scratch) {
    const stacks = scratch.run(["perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym"]).stdout.trim().split("\n\n");
    const ofUser = stacks.filter((stack) => /^\s+[0-9a-f]{1,12} /m.test(stack));
    return ofUser.filter((stack) => /\b(_start|__libc_start_\w+|start_thread|_dl_start\w*)\b/.test(stack)).length / ofUser.length;
  },
};

export const hotline = {
  file: "r.hotline",
  record: (rate) => [HOTLINE, "record", "-q", "-e", "cpu-clock", "-F", rate, "-o", "r.hotline"],
  report: [HOTLINE, "report", "r.hotline", "--view", "bottom-up"],
  counts(scratch) {
    const { samples, lost_samples } = scratch.view("summary");
    return { samples, lost: lost_samples };
  },
  wholeShare: (scratch) => scratch.view("summary").complete_stacks,
};

/** Calls `work` while the profiler is attached. Gives its value, and the profiler's own figures. */
export async function attached(scratch, profiler, record, pid, work) {
  fs.rmSync(scratch.path(profiler.file), { force: true });
  const meter = metered(scratch, [...record, "-p", pid]);
  const process = scratch.start(meter.words);
  await sleep(700);
  const value = await work();
  process.kill("SIGINT");
  await process.exited;
  return { value, ...meter.read(), bytes: fs.statSync(scratch.path(profiler.file)).size };
}

/** Records a shell job, attached so that the profiler's CPU time is its own. The value is the job's seconds. */
export async function recordJob(scratch, profiler, record, job) {
  const shell = scratch.start(["sh", "-c", `read go; ${job}`], { stdio: ["pipe", "ignore", "ignore"] });
  return attached(scratch, profiler, record, shell.pid, async () => {
    const start = performance.now();
    shell.stdin.end("\n");
    await shell.exited;
    return (performance.now() - start) / 1000;
  });
}

/** Redis and one client, both on CPU 0, so that every request is two context switches. */
export async function startRedis(scratch) {
  const port = 20000 + (process.pid % 10000);
  const server = scratch.start(["taskset", "-c", 0, "redis-server", "--port", port, "--bind", "127.0.0.1", "--save", ""]);
  await waitFor("Redis", () => scratch.run(["redis-cli", "-p", port, "ping"], { ok: false }).stdout.includes("PONG"));
  const throughput = (requests) => {
    const { stdout } = scratch.run(["taskset", "-c", 0, "redis-benchmark", "-p", port, "-c", 1, "-n", requests, "-t", "get", "--csv"]);
    return Number(stdout.trim().split("\n").at(-1).split('"')[3]);
  };
  return { pid: server.pid, throughput };
}

/** A shell job that keeps gcc busy for about `rounds` times a few seconds. */
export function compilerJob(scratch, rounds) {
  const body = (n) => `double g${n}(const double *v, int n) { double t = ${n}; while (n-- > ${n % 5})` +
    ` for (int k = 0; k < ${(n % 6) + 2}; k++) t += v[n + k] < t ? v[k] * ${n + 2} : t / (v[n] + k); return t; }\n`;
  fs.writeFileSync(scratch.path("many.c"), Array.from({ length: 500 }, (_, n) => body(n)).join(""));
  return `for round in $(seq ${rounds}); do gcc -O2 -c many.c; done`;
}

export const SQLITE_JOB = `sqlite3 :memory: <${PROGRAMS}/visits.sql`;
export const PYTHON_JOB = `/usr/bin/python3 -c "import json, re
for _ in range(60): re.findall(r'\\\\d+', json.dumps(sorted(json.loads(json.dumps([{'n': str(i * 7919 % 10007)} for i in range(30000)])), key=str)))"`;
