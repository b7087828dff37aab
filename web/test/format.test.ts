import assert from "node:assert/strict";
import test from "node:test";
import { freeId, matches } from "../src/logic/agent";
import { bytes, duration, moment, percent, seconds, signed } from "../src/logic/format";

test("a duration takes the unit that suits it, also where rounding carries over", () => {
  const cases = { "0 s": 0, "12 µs": 12e-6, "1 ms": 0.0009999, "1 s": 0.9999, "2 min 0 s": 119.7, "2 h 0 min": 7199 };
  for (const [text, value] of Object.entries(cases)) assert.equal(duration(value), text);
});

test("what is small is never shown as nothing", () => {
  assert.deepEqual([seconds(0.0001), seconds(0), seconds(1234.5)], ["<0.001 s", "0.000 s", "1,234.500 s"]);
  assert.deepEqual([percent(0.0001), percent(0), percent(0.256)], ["<0.1%", "0.0%", "25.6%"]);
});

test("sizes, signs and moments", () => {
  assert.deepEqual([0, 999, 999_999, 500e6].map(bytes), ["0 B", "999 B", "1 MB", "500 MB"]);
  assert.deepEqual([signed(-0.5, percent), signed(0.5, percent), signed(0, percent)], ["−50.0%", "+50.0%", "0.0%"]);
  assert.deepEqual([moment(1.25, 0.05), moment(20, 10), moment(0.3, 0.1)], ["1.25 s", "20 s", "0.3 s"]);
});

test("a search needs each of its words", () => {
  assert.ok(matches(" REDIS  63 ", "redis-server", 6379, null));
  assert.ok(!matches("redis root", "redis-server", "nobody"));
});

test("an upload gets an id that is plain and free", () => {
  assert.equal(freeId("../night run (1).HOTLINE", []), "night-run-1-");
  assert.equal(freeId("r.hotline", ["r", "r-2"]), "r-3");
  assert.equal(freeId("continuous.hotline", []), "continuous-2");
  assert.equal(freeId("结果.hotline", []), "upload");
});
