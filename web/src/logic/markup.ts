// Highlighted source as plain tokens. The text of a target never passes through the browser's HTML parser.

export interface Token {
  text: string;
  kind: string;
}

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** Turns highlight.js's output into one list of tokens for each line. */
export function tokenLines(markup: string): Token[][] {
  const lines: Token[][] = [[]];
  const open: string[] = [];
  for (const [whole, kind, text] of markup.matchAll(/<span class="(?:hljs-)?([^" ]*)[^>]*>|<\/span>|([^<\n]+)|\n/g)) {
    if (kind !== undefined) open.push(kind);
    else if (whole === "\n") lines.push([]);
    else if (text === undefined) open.pop();
    else
      lines
        .at(-1)
        ?.push({ text: text.replace(/&[#\w]+;/g, (name) => ENTITIES[name] ?? name), kind: open.at(-1) ?? "" });
  }
  return lines;
}
