// Import, each export and diff on one recording of gcc, beside what perf offers for each.
import { HOTLINE } from "../support/hotline.js";
import { compilerJob, measure, perf } from "./peers.js";

export default async function (scratch) {
  scratch.run([...perf.record(5000), "--", "sh", "-c", compilerJob(scratch, 2)]);
  const cpu = (...command) => measure(scratch, command).cpu;
  const row = (text, words, peer) => ({ measure: `gcc: CPU to ${text}`, hotline: cpu(HOTLINE, ...words), peer, unit: "s" });
  const script = cpu("perf", "script", "--no-inline");
  const exported = (format, peer) => row(`export ${format}${peer ? " (perf script)" : ""}`, ["export", "r", "-f", format, "-o", `out.${format}`], peer);
  return [
    row("import a perf.data (perf report)", ["import", "perf.data", "-q", "-o", "r.hotline"], cpu(...perf.report)),
    exported("folded", script),
    exported("perf-script", script),
    exported("pprof"),
    exported("speedscope"),
    exported("html"),
    row("import folded stacks", ["import", "out.folded", "-q"]),
    row("import pprof", ["import", "out.pprof", "-q"]),
    row("compare two recordings (perf diff)", ["diff", "r", "r"], cpu("perf", "diff", "perf.data", "perf.data")),
  ];
}
