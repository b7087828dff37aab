import hljs from "highlight.js/lib/core";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import fortran from "highlight.js/lib/languages/fortran";
import go from "highlight.js/lib/languages/go";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import { baseName } from "./format";
import { tokenLines, type Token } from "./markup";

for (const [name, grammar] of Object.entries({ cpp, csharp, fortran, go, java, javascript, python, rust })) {
  hljs.registerLanguage(name, grammar);
}
// C++ library headers have no extension.
hljs.registerAliases(["c", "inc", "tcc", "ipp", "def", "cu", "bare"], { languageName: "cpp" });
hljs.registerAliases(["f", "for", "f77", "f03", "f08"], { languageName: "fortran" });
hljs.registerAliases(["ts"], { languageName: "javascript" });

/** Past these, as in generated code, a grammar could hold up the page, so the text is shown plain. */
const LONGEST_LINE = 1000;
const LONGEST_TEXT = 300_000;

export function highlight(path: string, lines: string[]): Token[][] {
  const language = /\.(\w+)$/.exec(baseName(path))?.[1] ?? "bare";
  const text = lines.join("\n");
  if (!hljs.getLanguage(language) || text.length > LONGEST_TEXT || lines.some((line) => line.length > LONGEST_LINE)) {
    return lines.map((line) => [{ text: line, kind: "" }]);
  }
  return tokenLines(hljs.highlight(text, { language, ignoreIllegals: true }).value);
}

/** A mnemonic, then operands among which numbers and named targets stand out. */
export function highlightInstruction(text: string): Token[] {
  const [, mnemonic = "", operands = ""] = /^(\S*)\s*([^]*)$/.exec(text) ?? [];
  const parts = operands.split(/(<.*>|(?<!\w)[#$]?-?(?:0x[\da-f]+|\d+)\b)/);
  const kind = (part: string, index: number) => (index % 2 === 0 ? "" : part.startsWith("<") ? "title" : "number");
  return [
    { text: `${mnemonic} `.padEnd(8), kind: "keyword" },
    ...parts.map((part, index) => ({ text: part, kind: kind(part, index) })),
  ];
}
