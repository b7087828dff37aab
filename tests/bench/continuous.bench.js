// What `serve --continuous` costs, with all its children, in a PID namespace where one process is
// always busy and others come and go. Time in the sampling interrupt falls on the targets instead.
import fs from "node:fs";
import os from "node:os";

import { sleep } from "../support/hotline.js";
import { agentInNamespace, childrenOf, metric } from "../support/serving.js";

const SEGMENT_S = 15 * 60;
const CHURN = "while :; do ls -R /usr/include | sort | gzip >/dev/null; sleep 0.2; done";

function usage(agent) {
  const read = (pid, name) => fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
  const total = { seconds: 0, megabytes: 0 };
  const add = (pid) => {
    try {
      if (!read(pid, "cmdline").split("\0")[0].endsWith("hotline")) return;
      // Its own ticks, and those of the children that it has waited for.
      const ticks = read(pid, "stat").split(") ").at(-1).split(" ").slice(11, 15);
      total.seconds += ticks.reduce((sum, each) => sum + Number(each), 0) / 100;
      total.megabytes += read(pid, "smaps_rollup").match(/^Pss:\s+(\d+)/m)[1] * 1024e-6;
      childrenOf(pid).forEach(add);
    } catch {
      // It ended meanwhile.
    }
  };
  childrenOf(agent.process.pid).forEach(add);
  return total;
}

async function end(agent) {
  process.kill(childrenOf(agent.process.pid)[0], "SIGTERM");
  await agent.process.exited;
}

export default async function (scratch) {
  const [warmSeconds, steadySeconds] = [8, 20];
  const agent = await agentInNamespace(scratch, ["--continuous"], CHURN);
  await sleep(warmSeconds * 1000);
  const warm = usage(agent);
  await sleep(steadySeconds * 1000);
  const steady = usage(agent);
  await end(agent);
  const segmentSeconds = warm.seconds + ((steady.seconds - warm.seconds) / steadySeconds) * (SEGMENT_S - warmSeconds);

  // Many short segments stand for the days of a soak. Only the agent outlives a segment.
  const soaked = await agentInNamespace(scratch, ["--continuous", "--segment", "1s", "--keep", "5s"], CHURN);
  await sleep(5000);
  await metric(soaked, "process_resident_memory_bytes"); // The first request pages in its own code.
  const early = await metric(soaked, "process_resident_memory_bytes");
  await sleep(15_000);
  const late = await metric(soaked, "process_resident_memory_bytes");
  await end(soaked);
  return [
    { measure: "Continuous recording: share of the machine's CPU, 28 s extended to a 15-minute segment", hotline: (100 * segmentSeconds) / SEGMENT_S / os.cpus().length, unit: "%", goal: "under 0.3" },
    { measure: "Continuous recording: memory (PSS) of the agent and its children", hotline: steady.megabytes, unit: "MB", goal: "under 100" },
    { measure: "Continuous recording: growth of the agent over 15 segments", hotline: (late - early) / 1e6, unit: "MB", goal: "flat" },
  ];
}
