// From the start of a recording to a table with stacks, on stock programs.
import {
  PYTHON_JOB, SQLITE_JOB, attached, compilerJob, hotline, measure, perf, recordJob, startRedis,
} from "./peers.js";

/** Rows from figures that `measureOne` gives for each profiler: { key: [measure, unit, goal] }. */
async function compare(rows, measureOne) {
  const ours = await measureOne(hotline);
  const theirs = await measureOne(perf);
  return Object.entries(rows).map(([key, [text, unit, goal]]) => ({
    measure: text, hotline: ours[key], peer: theirs[key], unit, goal, ...(unit === "%" && { ratio: NaN }),
  }));
}

// perf is timed with its default copy of 8 KB, and judged on stacks with its largest.
function onProgram(scratch, name, record) {
  const rows = {
    cpu: [`${name}: profiler CPU from the start to a table`, "s", "5x"],
    size: [`${name}: bytes a sample, all told`, "B"],
    whole: [`${name}: whole stacks (perf with 64 KB copies)`, "%", "99.9%"],
  };
  return compare(rows, async (profiler) => {
    const recording = await record(profiler, profiler.record(1000));
    const cpu = recording.cpu + measure(scratch, profiler.report).cpu;
    const size = recording.bytes / profiler.counts(scratch).samples;
    if (profiler === perf) await record(perf, perf.record(1000, 65528));
    return { cpu, size, whole: 100 * profiler.wholeShare(scratch) };
  });
}

function addedSamples(scratch, redis) {
  const rows = {
    size: ["Redis: bytes for each added sample", "B", "20x"],
    memory: ["Redis: recorder memory, short run", "MB", "under 64 MB"],
    laterMemory: ["Redis: recorder memory, five times as long", "MB", "flat"],
  };
  return compare(rows, async (profiler) => {
    const runs = [];
    for (const requests of [600000, 3000000]) {
      const recording = await attached(scratch, profiler, profiler.record(1000), redis.pid, () => redis.throughput(requests));
      runs.push({ ...recording, ...profiler.counts(scratch) });
    }
    const [short, long] = runs;
    return { size: (long.bytes - short.bytes) / (long.samples - short.samples), memory: short.megabytes, laterMemory: long.megabytes };
  });
}

async function largeRecording(scratch) {
  const roundSeconds = measure(scratch, ["sh", "-c", compilerJob(scratch, 1)]).wall;
  const job = compilerJob(scratch, Math.round(20 / roundSeconds));
  const rows = {
    samples: ["gcc at 10 kHz: samples", "k"],
    wall: ["gcc at 10 kHz: from the end to a table", "s", "50x"],
    megabytes: ["gcc at 10 kHz: memory for that table", "MB", "40x"],
    size: ["gcc at 10 kHz: bytes a sample, all told", "B", "20x"],
    lost: ["gcc at 10 kHz: samples lost (perf with 64 KB copies)", "%", "under 0.1%"],
  };
  return compare(rows, async (profiler) => {
    const { bytes } = await recordJob(scratch, profiler, profiler.record(10000), job);
    const figures = { ...measure(scratch, profiler.report), ...profiler.counts(scratch) };
    if (profiler === perf) await recordJob(scratch, perf, perf.record(10000, 65528), compilerJob(scratch, 2));
    const { samples, lost } = profiler.counts(scratch);
    return { ...figures, samples: figures.samples / 1000, size: bytes / figures.samples, lost: (100 * lost) / (samples + lost) };
  });
}

export default async function (scratch) {
  const redis = await startRedis(scratch);
  const job = (text) => (profiler, record) => recordJob(scratch, profiler, record, text);
  const underLoad = (profiler, record) => attached(scratch, profiler, record, redis.pid, () => redis.throughput(600000));
  return [
    ...(await onProgram(scratch, "Redis", underLoad)),
    ...(await onProgram(scratch, "sqlite3", job(SQLITE_JOB))),
    ...(await onProgram(scratch, "python3", job(PYTHON_JOB))),
    ...(await onProgram(scratch, "gcc", job(compilerJob(scratch, 2)))),
    ...(await addedSamples(scratch, redis)),
    ...(await largeRecording(scratch)),
  ];
}
