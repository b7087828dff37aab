import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import test from "node:test";
import { decode, encode, inView, selectedSpan, toggled, zoomedSpan } from "../src/logic/place";
import { commandLine, curlLine, quote, recordRequest, splitWords } from "../src/logic/request";
import { seeded } from "./random";

function awkwardTexts(count: number): string[] {
  const random = seeded(1);
  const pieces = [..." &=#%+,'\"\\$`;<>é名\n*~!", "%2C", "a"];
  const text = () =>
    Array.from({ length: 1 + random() * 8 }, () => pieces[Math.floor(random() * pieces.length)]).join("");
  return Array.from({ length: count }, text);
}

test("any text survives the address", () => {
  for (const text of awkwardTexts(500)) assert.deepEqual(decode(`#${encode({ function: text })}`), { function: text });
});

test("defaults stay out of the address", () => {
  assert.equal(encode({ a: false, b: "", c: undefined, d: 0, e: true, tid: "1,2" }), "d=0&e=true&tid=1,2");
});

test("another view keeps the filters and drops what belonged to the last one", () => {
  assert.equal(
    encode(inView({ result: "r", view: "flame", path: "1,2", tid: "7" }, "source")),
    "tid=7&result=r&view=source",
  );
});

test("a range that makes no sense is no range", () => {
  assert.deepEqual(selectedSpan({ from: "1.5" }, 4), { from: 1.5, to: 4 });
  for (const zoom of ["2,1", "x,y", "-1,1", "0,Infinity"]) assert.equal(zoomedSpan({ zoom }, 4), undefined);
  assert.deepEqual([toggled("1,2", "1"), toggled(undefined, "3")], ["2", "3"]);
});

test("a real shell reads quoted words back as they were, and so does the form", () => {
  const words = awkwardTexts(200);
  const line = words.map(quote).join(" ");
  assert.deepEqual(
    execFileSync("sh", ["-c", `printf '%s\\0' ${line}`], { encoding: "utf8" })
      .split("\0")
      .slice(0, -1),
    words,
  );
  assert.deepEqual(splitWords(line), words);
  assert.deepEqual(splitWords(String.raw`a\ b "c \"d\" \n" ''`), ["a b", String.raw`c "d" \n`, ""]);
  assert.equal(splitWords("echo 'open"), null);
});

test("the form gives one request in three spellings", () => {
  const request = recordRequest({ kind: "command", target: "./app 'a b'", duration: " 30s ", "start-paused": "true" });
  assert.deepEqual(request, { command: ["./app", "a b"], duration: "30s", "start-paused": true });
  assert.equal(commandLine(request), "hotline record --duration 30s --start-paused -- ./app 'a b'");
  assert.match(curlLine({ pid: "4" }, "http://h/api"), /\$HOTLINE_TOKEN.* -d '\{"pid":"4"\}' http:\/\/h\/api$/);
  assert.deepEqual(recordRequest({ target: "4, 5" }), { pid: "4,5" });
  assert.equal(typeof recordRequest({}), "string");
});
