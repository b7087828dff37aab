// 64 clients under wrk ask for a view of a recording while it runs, and then once it has finished.
import assert from "node:assert/strict";

import { Agent } from "../support/agent.js";
import { busyProcess } from "../support/serving.js";

const MS_PER = { us: 0.001, ms: 1, s: 1000 };

function load(scratch, agent, path) {
  const words = ["-t1", "-c64", "-d5s", "--latency", "-H", `Authorization: Bearer ${agent.token}`, agent.base + path];
  const { stdout } = scratch.run(["wrk", ...words]);
  assert.doesNotMatch(stdout, /Non-2xx|Socket errors/);
  const [, slowest, unit] = stdout.match(/99%\s+([\d.]+)(\w+)/);
  return { rate: Number(stdout.match(/Requests\/sec:\s+([\d.]+)/)[1]), slowest: slowest * MS_PER[unit] };
}

export default async function (scratch) {
  const target = busyProcess(scratch);
  const agent = await Agent.start(scratch);
  const id = await agent.record({ pid: target.pid });
  const live = load(scratch, agent, `/api/v1/results/${id}/hotspots`);
  const { lost_samples } = await agent.api("POST", `/results/${id}/stop`);
  target.kill();
  const finished = load(scratch, agent, `/api/v1/results/${id}/hotspots`);
  return [
    { measure: "64 clients, hotspots of a live recording", hotline: live.rate, unit: "requests/s" },
    { measure: "Their latency at the 99th percentile", hotline: live.slowest, unit: "ms" },
    { measure: "Samples that the recording lost meanwhile", hotline: lost_samples, unit: "samples", goal: "0" },
    { measure: "64 clients, hotspots of a finished result", hotline: finished.rate, unit: "requests/s" },
  ];
}
