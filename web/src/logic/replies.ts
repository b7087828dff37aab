// The replies of the views, as far as the viewer reads them. proto/views.schema.json is the authority.

export interface Diagnosis {
  code: string;
  severity: "info" | "warning" | "error";
  message: string;
  fix: string;
}

export type ResultState = "recording" | "paused" | "finished" | "interrupted" | "unreadable" | "deleted";
export type Unit = "seconds" | "events";
export type CodeKind = "user" | "system" | "kernel" | "jit" | "interpreted" | "unknown";

export interface Reply {
  state: ResultState;
  metric: "cpu" | "wait" | "wall";
  event: string;
  unit: Unit;
  total: number;
  total_samples: number;
  diagnostics: Diagnosis[];
}

export interface Page<Row> extends Reply {
  rows: Row[];
  row_count: number;
  offset: number;
}

export type TimeClass = "idle" | "poor" | "ok" | "ideal" | "over" | "spin" | "overhead" | "wait";

/** A row of the hotspots or of a tree. */
export interface Measured extends Partial<Record<`${TimeClass}_s`, number>> {
  name?: string;
  function?: string;
  function_full?: string;
  module?: string;
  file?: string;
  line?: number;
  kind?: CodeKind;
  inlined?: boolean;
  pid?: number;
  tid?: number;
  cpu?: number;
  process?: string;
  self: number;
  self_share: number;
  samples: number;
  margin: number | null;
  total: number;
  total_share: number;
  total_samples: number;
  total_margin: number | null;
  calls?: number | null;
  per_call_s?: number;
  events?: Record<string, number>;
}

/** A function, or at the top of a grouped tree a group, which has a name and no function. */
export interface TreeNode extends Measured {
  id: number | string;
  depth: number;
  more: boolean;
  relation?: "caller" | "callee";
}

export interface Tree extends Reply {
  rows: TreeNode[];
  row_count?: number;
  offset?: number;
  subject?: Measured | null;
}

export interface FlameNode {
  id: number;
  depth: number;
  function: string;
  module: string;
  kind: CodeKind;
  self: number;
  total: number;
  total_samples: number;
  inlined?: boolean;
  matched?: boolean;
}

export interface Flame extends Reply {
  inverted: boolean;
  ancestors: FlameNode[];
  rows: FlameNode[];
  matched_share?: number;
}

export interface Frame {
  function: string;
  module: string;
  file: string;
  line: number;
  kind: CodeKind;
  inlined: boolean;
}

export interface Stack {
  value: number;
  share: number;
  samples: number;
  frames: Frame[];
}

export interface Thread {
  pid: number;
  tid: number;
  name: string;
  process: string;
  start_s: number;
  end_s: number;
  value: number;
  share: number;
  samples: number;
  cpu_s: number | null;
  wait_s: number | null;
  running_s: number | null;
  runnable_s: number | null;
  blocked_s: number | null;
  switches: number | null;
}

export interface Series {
  running: number[];
  spin?: number[];
  runnable?: number[];
  waiting?: number[];
  samples?: number[];
}

export interface Interval {
  start_s: number;
  end_s: number;
}

export interface Lane extends Series, Interval {
  pid: number;
  tid: number;
  name: string;
  process: string;
  tasks?: (Interval & { name: string; count: number })[];
}

export interface Timeline extends Reply {
  row_count: number;
  offset: number;
  from_s: number;
  to_s: number;
  elapsed_s: number;
  bucket_s: number;
  usable_cpus: number;
  whole: Series;
  lanes: Lane[];
  pauses: Interval[];
  marks: { time_s: number; text: string }[];
  task_names: string[];
}

export interface Wait {
  object: string;
  kind: string;
  function: string;
  module: string;
  wait_s: number;
  count: number;
  mean_s: number;
  threads: number;
  stacks?: {
    wait_s: number;
    count: number;
    frames: Frame[];
    waker: { tid: number; name: string; frames: Frame[] } | null;
  }[];
}

export interface Metric {
  name: string;
  title: string;
  value: number | null;
  unit: string;
  poor: boolean;
  meaning: string;
  reason?: string;
}

export interface Counters extends Reply {
  rows: {
    event: string;
    count: number | null;
    per_s: number | null;
    counted_share: number | null;
    estimated: boolean;
  }[];
  metrics: Metric[];
  functions: {
    function: string;
    module: string;
    self_s: number | null;
    metrics?: Record<string, number | null>;
    poor?: string[];
  }[];
  series: { time_s: number[]; metrics: Record<string, (number | null)[]> };
  loads: { source: string; samples: number; share: number; mean_latency: number }[];
}

export interface Summary extends Reply {
  analysis: string;
  capture: string;
  target: string;
  stop_reason: string;
  finding?: string;
  elapsed_s: number;
  paused_s: number;
  cpu_s: number | null;
  cpu_margin_s: number | null;
  effective_s: number | null;
  spin_s: number | null;
  overhead_s: number | null;
  wait_s: number | null;
  samples: number;
  lost_samples: number;
  complete_stacks: number | null;
  threads: number;
  processes: number;
  usable_cpus: number;
  events: { name: string; period: number; samples: number; count: number; measures_time: boolean }[];
  has_waits: boolean;
  hotspots: Measured[];
  histogram: { cpus: number; elapsed_s: number; class: string }[];
  waits?: Wait[];
  /** In each cycle, a thread waits for an object that the next one holds. */
  deadlocks?: { tid: number; name: string; object: string; frames: Frame[] }[][];
  counters?: Pick<Counters, "rows" | "metrics">;
  openmp?: { serial_s: number; regions: { function: string; elapsed_s: number; imbalance_s: number }[] };
  platform: {
    command: string;
    cwd: string;
    os: string;
    kernel: string;
    architecture: string;
    host: string;
    cpu: string;
    frequency_hz: number;
    logical_cpus: number;
    started: string | null;
    started_unix_s: number;
    stopped: string | null;
    result_bytes: number;
  };
}

/** A source line, or with an address an instruction. */
export interface CodeRow {
  file: string | null;
  line: number | null;
  text: string | null;
  self: number;
  total: number;
  events?: Record<string, number>;
  address?: string;
  target?: string;
  inlined?: string[];
}

export interface Code extends Reply {
  function: string | null;
  function_full: string | null;
  module: string | null;
  rows: CodeRow[];
}

export interface Module {
  name: string;
  path: string;
  build_id: string;
  self: number;
  self_share: number;
  symbols_from: string;
  has_lines: boolean;
  has_source: boolean;
  debug_file: string;
  looked_in: string[];
  diagnostics: Diagnosis[];
}
