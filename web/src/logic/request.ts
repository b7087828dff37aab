// A new recording's form, as the API's request and as the lines that do the same in a shell.

export type TargetKind = "pid" | "name" | "cgroup" | "container" | "system" | "command";
export type RecordRequest = Record<string, string | boolean | string[]>;

const FORM_OPTIONS = ["analysis", "event", "rate", "duration", "resume-after", "data-limit", "count-calls"] as const;
export type RecordForm = Partial<Record<(typeof FORM_OPTIONS)[number] | "start-paused" | "target" | "kind", string>>;

/** Splits a command as a shell would, but expands nothing. Null if a quote is left open. */
export function splitWords(line: string): string[] | null {
  const word = /(?:[^\s'"\\]|\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*")+/g;
  if (line.replace(word, "").trim()) return null;
  const unquote = (_: string, escaped?: string, single?: string, double?: string) =>
    escaped ?? single ?? (double ?? "").replace(/\\(["\\$`])/g, "$1");
  return (line.match(word) ?? []).map((each) => each.replace(/\\([^])|'([^']*)'|"((?:[^"\\]|\\[^])*)"/g, unquote));
}

export function quote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function target(form: RecordForm): RecordRequest | string {
  const kind = form.kind ?? "pid";
  const text = form.target?.trim() ?? "";
  if (kind === "system") return { system: true };
  if (!text) return kind === "pid" ? "Pick a process to record." : `Enter the ${kind} to record.`;
  if (kind === "pid")
    return {
      pid: text
        .split(/[\s,]+/)
        .filter(Boolean)
        .join(","),
    };
  if (kind !== "command") return { [kind]: text };
  const command = splitWords(text);
  return command ? { command } : "The command has a quote that is not closed.";
}

/** The request, or a sentence on what the form still lacks. */
export function recordRequest(form: RecordForm): RecordRequest | string {
  const request = target(form);
  if (typeof request === "string") return request;
  for (const option of FORM_OPTIONS) {
    const value = form[option]?.trim();
    if (value) request[option] = value;
  }
  if (form["start-paused"]) request["start-paused"] = true;
  return request;
}

export function commandLine({ command, ...options }: RecordRequest): string {
  const words = Object.entries(options).flatMap(([name, value]) =>
    value === true ? [`--${name}`] : [`--${name}`, String(value)],
  );
  return ["hotline", "record", ...words, ...(Array.isArray(command) ? ["--", ...command] : [])].map(quote).join(" ");
}

/** The token is named and not written out, so that the line is safe to paste anywhere. */
export function curlLine(request: RecordRequest, url: string): string {
  const headers = `-H "Authorization: Bearer $HOTLINE_TOKEN" -H 'Content-Type: application/json'`;
  return `curl ${headers} -d ${quote(JSON.stringify(request))} ${quote(url)}`;
}
