// Runs the named benchmarks and prints a Markdown table for each. A benchmark's default export takes
// a Scratch and gives rows of { measure, hotline, peer, unit, goal }; `peer` and `goal` are optional.
import path from "node:path";
import { Scratch } from "../support/hotline.js";

function figure(value, unit) {
  if (typeof value !== "number") return value ?? "";
  const digits = unit === "%" && value > 99 ? 5 : 3;
  return `${Number(value.toPrecision(digits)).toLocaleString("en", { maximumFractionDigits: 4 })}${unit === "%" ? "" : " "}${unit}`;
}

function line({ measure, hotline, peer, unit, goal, ratio = peer / hotline }) {
  const times = Number.isFinite(ratio) && ratio > 0 ? `${Number(ratio.toPrecision(ratio < 10 ? 2 : 3))}x` : "";
  return `| ${measure} | ${figure(hotline, unit)} | ${figure(peer, unit)} | ${times} | ${goal ?? ""} |`;
}

for (const file of process.argv.slice(2)) {
  const scratch = new Scratch();
  console.log(`\n### ${path.basename(file, ".bench.js")}\n`);
  try {
    const rows = await (await import(path.resolve(file))).default(scratch);
    console.log(["| Measure | Hotline | Peer | Ratio | Goal |", "|---|--:|--:|--:|---|", ...rows.map(line)].join("\n"));
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    await scratch.remove();
  }
}
