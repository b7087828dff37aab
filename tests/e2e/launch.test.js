// A launched command cannot tell, and whatever goes wrong with it is named.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { AS_NOBODY, HOTLINE, NEEDS_ROOT, diagnosis, sleep, test, waitFor } from "../support/hotline.js";
import { awaitFile, buildPlugin, startActs, startNappers, startRecorder, touch } from "../support/recorder.js";

function assertRefused(scratch, done, status, code, evidence) {
  assert.equal(done.status, status, done.stderr);
  assert.match(done.stderr, new RegExp(`^hotline: ${code}: .*\\n  fix: .+\\n$`));
  assert.match(done.stderr, evidence);
  assert.ok(!fs.existsSync(scratch.path("r.hotline")), "an empty result was left");
}

test("the command sees what it would without us, and its status is ours", (scratch) => {
  const look = "pwd; env | sort; ls /proc/$$/fd; grep -E '^(Sig[BI]|Umask)' /proc/self/status; cat /proc/self/limits; exit 7";
  const setting = "ulimit -Sn 300; ulimit -Sl 100; trap '' HUP USR1; umask 27; exec 7</dev/null <&-; exec \"$@\"";
  const under = (...words) => scratch.run(["sh", "-c", setting, "sh", ...words, "sh", "-c", look], { ok: false });
  const profiled = under(HOTLINE, "record", "--");
  assert.equal(profiled.status, 7);
  assert.equal(profiled.stdout, under().stdout);
  assert.equal(scratch.record(["--", "cat"], { input: "typed" }).stdout, "typed");
});

test("--cwd and --env apply to the command alone", (scratch) => {
  const { stdout } = scratch.record(["--cwd", "/usr", "--env", "A=b c", "--env", "D=", "sh", "-c", 'echo "$(pwd -P) $A.$D."']);
  assert.equal(stdout, "/usr b c..\n");
  assert.equal(scratch.view("summary").state, "finished");
});

test("--user runs the command as someone else, and sudo leaves the result to its caller", NEEDS_ROOT, (scratch) => {
  const env = { ...process.env, SUDO_UID: "4321", SUDO_GID: "4322" };
  assert.equal(scratch.record(["--user", "nobody", "--", "id", "-u"], { env }).stdout, "65534\n");
  const { uid, gid } = fs.statSync(scratch.path("r.hotline"));
  assert.deepEqual([uid, gid], [4321, 4322]);
});

test("each way in which a command cannot be run is told apart", (scratch) => {
  const script = (name, text, mode = 0o755) => fs.writeFileSync(scratch.path(name), text, { mode });
  script("no-interpreter", "#!/no/such/shell -e\n");
  script("windows", "#!/bin/sh\r\necho\r\n");
  script("not-executable", "#!/bin/sh\n", 0o644);
  scratch.build("shares", ["-Wl,--dynamic-linker=/lib/ld-elsewhere.so.1"], "no-loader");
  scratch.build("shares", ["-c"], "object.o");
  for (const [words, status, evidence] of [
    [["./absent"], 127, /\.\/absent from \//],
    [["windows"], 127, /write \.\/windows/],
    [["./no-interpreter"], 127, /interpreter \/no\/such\/shell does not/],
    [["./windows"], 127, /CRLF/],
    [["./no-loader"], 127, /loader \/lib\/ld-elsewhere\.so\.1/],
    [["./not-executable"], 126, /chmod \+x/],
    [["./object.o"], 126, /an object/],
    [["/usr"], 126, /folder/],
    [["--cwd", "/no/such/folder", "true"], 126, /\/no\/such\/folder/],
  ]) {
    assertRefused(scratch, scratch.record(words, { ok: false }), status, "target-exec-failed", evidence);
  }
});

test("a library that the loader cannot find is named", (scratch) => {
  buildPlugin(scratch, "gone");
  scratch.build("shares", ["-Wl,--no-as-needed", "-L.", "-lgone"]);
  assert.equal(scratch.record(["./shares"], { ok: false }).status, 127);
  assert.match(diagnosis(scratch.view("summary"), "target-exec-failed").message, /libgone\.so/);
});

test("a crash is reported with its signal, command, folder and last stack", (scratch) => {
  assert.equal(scratch.record([scratch.build("acts"), "crash"], { ok: false }).status, 139);
  const { message } = diagnosis(scratch.view("summary"), "target-failed");
  for (const part of ["SEGV", "acts crash", scratch.folder, "fall_over"]) assert.ok(message.includes(part), message);
});

test("a command that leaves its work running is pointed out", async (scratch) => {
  const job = `${scratch.build("acts")} touch=up await=never & ./acts await=up`;
  assert.equal(await (await startRecorder(scratch, ["sh", "-c", job])).exited, 0);
  assert.match(diagnosis(scratch.view("summary"), "target-detached").fix, /--pid \d+/);
});

test("a setuid program that drops the events is reported", NEEDS_ROOT, (scratch, context) => {
  fs.copyFileSync("/usr/bin/id", scratch.path("id"));
  scratch.run(["sh", "-c", `chown 4321 id ${scratch.build("acts")} && chmod u+s id acts`]);
  if (scratch.run([...AS_NOBODY, "./id", "-u"]).stdout !== "4321\n") return context.skip("setuid has no effect here");
  scratch.run([...scratch.unprivileged(), "record", "-o", "r.hotline", "./acts", "late=0.3"]);
  assert.equal(diagnosis(scratch.view("summary"), "target-detached").severity, "warning");
});

test("so is a program that may be run but not read, whether launched or attached to", NEEDS_ROOT, async (scratch) => {
  fs.chmodSync(scratch.path(scratch.build("acts")), 0o711);
  const nobody = scratch.unprivileged();
  const job = "./acts touch=up await=go";
  const recorder = await startRecorder(scratch, ["sh", "-c", `echo $$ >pid; exec ${job}`], { hotline: nobody });
  await awaitFile(scratch, "up");
  const pid = fs.readFileSync(scratch.path("pid"), "utf8").trim();
  assert.match(scratch.run([...nobody, "record", "--pid", pid], { ok: false }).stderr, /no-permission.*not dumpable/);
  touch(scratch, "go");
  assert.equal(await recorder.exited, 0);
  assert.match(diagnosis(scratch.view("summary"), "target-detached").message, /ran acts, .*may not be read/);
});

test("a signal that comes before the recording has begun keeps the command from running", (scratch) => {
  const pending = ["env", "--block-signal=TERM", "bash", "-c", 'kill -TERM $$; exec "$@"', "sh"];
  const done = scratch.run([...pending, HOTLINE, "record", "-o", "r.hotline", "touch", "ran"], { ok: false });
  assert.equal(done.signal, "SIGTERM", done.stderr);
  assert.deepEqual(fs.readdirSync(scratch.folder), []);
});

test("a result on standard output ends with the recording, not with the command", async (scratch) => {
  const words = [HOTLINE, "record", "-o", "-", "-d", "0.1s", scratch.build("acts"), "await=go"];
  const recorder = scratch.start(words, { stdio: ["ignore", "pipe", "ignore"] });
  await once(recorder.stdout.resume(), "end");
  touch(scratch, "go");
  assert.equal(await recorder.exited, 0);
});

test("a further SIGTERM ends a recorder whose output nobody reads", async (scratch) => {
  const target = await startActs(scratch, ["late=60"]);
  scratch.run(["mkfifo", "pipe"]);
  const job = `exec 4<>pipe; dd if=/dev/zero of=pipe bs=4k oflag=nonblock; exec ${HOTLINE} record -o - --pid ${target.pid} >pipe`;
  const recorder = scratch.start(["sh", "-c", job]);
  const threads = () => scratch.run(["sh", "-c", `cat /proc/${recorder.pid}/task/*/comm`], { ok: false }).stdout;
  await waitFor("the recorder's start", () => /signals/.test(threads()));
  while (recorder.kill("SIGTERM")) await sleep(100);
  assert.equal(await recorder.exited, "SIGTERM");
});

test("signals that are meant for the command leave the recording alone", async (scratch) => {
  const recorder = await startRecorder(scratch, [scratch.build("acts"), "await=go", "late=0.1"]);
  for (const signal of ["SIGQUIT", "SIGUSR1", "SIGUSR2"]) recorder.kill(signal);
  touch(scratch, "go");
  assert.equal(await recorder.exited, 0);
  assert.ok(scratch.hotspots().late);
});

for (const stop of ["duration", "SIGINT", "SIGTERM"]) {
  test(`after ${stop} the result is finished, and the command is waited for`, async (scratch) => {
    const command = ["sh", "-c", `${scratch.build("acts")} touch=up await=go; exit 9`];
    const recorder = await startRecorder(scratch, [...(stop === "duration" ? ["-d", "0.2s"] : []), ...command]);
    await awaitFile(scratch, "up");
    if (stop !== "duration") recorder.kill(stop);
    await waitFor("finished result", () => scratch.view("summary").state === "finished");
    touch(scratch, "go");
    assert.equal(await recorder.exited, 9);
  });
}

test("a missing target or a bad option gives one message and no result", (scratch) => {
  const record = (...words) => scratch.record(words, { ok: false });
  assertRefused(scratch, record("--pid", 4194304), 1, "target-not-found", /4194304/);
  assertRefused(scratch, record("--name", "no-such-program"), 1, "target-not-found", /no-such-program/);
  assertRefused(scratch, record("--duraton", 1, "true"), 2, "usage", /did you mean 'duration'/);
  assertRefused(scratch, record(), 2, "usage", /no target/);
});

test("each refusal by the kernel names its own cause", NEEDS_ROOT, async (scratch) => {
  const record = (before, ...words) => scratch.run([...before, "record", "-o", "r.hotline", ...words], { ok: false });
  const target = await startActs(scratch, ["await=never"]);
  const nobody = scratch.unprivileged();
  assertRefused(scratch, record(nobody, "--pid", target.pid), 1, "no-permission", /root/);
  assertRefused(scratch, record(nobody, "--capture", "bpf", "true"), 125, "no-permission", /paranoid|CAP_/);
  assertRefused(scratch, record([scratch.build("confined"), HOTLINE], "true"), 125, "no-permission", /seccomp/);

  const attach = ["--capture", "perf", "--pid", (await startNappers(scratch)).pid, "-d", "0.1s"];
  const cramped = record(["prlimit", "--nofile=32:32", HOTLINE], ...attach);
  assertRefused(scratch, cramped, 1, "resource-limit", /descriptors|open files/);
  assert.equal(record(["prlimit", "--nofile=32:16384", HOTLINE], ...attach).status, 0);
});

test("a /proc or a clock that is not the kernel's view of us is named, with a fix that works", NEEDS_ROOT, (scratch) => {
  const under = (...words) => scratch.run([...words, HOTLINE, "record", "-o", "r.hotline", "true"], { ok: false });
  const [pids, time] = [["unshare", "--pid", "--fork"], ["unshare", "--time", "--monotonic=1000", "--fork"]];
  assertRefused(scratch, under(...pids), 125, "no-permission", /another pid namespace[^]*unshare --mount-proc/);
  if (fs.existsSync("/proc/self/timens_offsets")) {
    assertRefused(scratch, under(...time), 125, "no-permission", /by 1000 s[^]*--monotonic=0/);
    assert.equal(under(...time, "unshare", "--time", "--monotonic=0", "--fork").status, 0);
    fs.rmSync(scratch.path("r.hotline"));
  }
  assert.equal(under(...pids, "unshare", "--mount-proc").status, 0);
});

/** The words that run Hotline as this user, within a limit. */
function asUser(scratch, id, limit) {
  return ["setpriv", `--reuid=${id}`, `--regid=${id}`, "--clear-groups", "prlimit", limit, scratch.unprivileged().at(-1)];
}

test("too few threads or descriptors are named, wherever they run out", NEEDS_ROOT, (scratch) => {
  const record = (limit) => scratch.run([...asUser(scratch, 5000000 + process.pid, limit), "record", "-o", "r.hotline", "true"], { ok: false });
  for (const most of [1, 2, 3, 4]) assertRefused(scratch, record(`--nproc=${most}`), 125, "resource-limit", /ulimit -u/);
  let descriptors = 8;
  for (let done; (done = record(`--nofile=${descriptors}`)).status; descriptors += 8)
    assertRefused(scratch, done, 125, "resource-limit", /ulimit -n/);
  assert.match(diagnosis(scratch.view("summary"), "resource-limit").message, new RegExp(`of the ${descriptors} file`));
});

test("when a user's locked memory is used up, the refusal says so", NEEDS_ROOT, async (scratch) => {
  // The allowance is each user's, so this one is nobody else's.
  const id = 100000 + process.pid;
  const cramped = asUser(scratch, id, "--memlock=0:0");
  for (let held = 0; held < 20; held++) {
    const done = scratch.run([...cramped, "record", "-o", "r.hotline", "true"], { ok: false });
    if (done.status) return assertRefused(scratch, done, 125, "resource-limit", /locked memory/);
    fs.rmSync(scratch.path("r.hotline"));
    await startRecorder(scratch, ["sleep", 100], { output: `${held}.hotline`, hotline: cramped });
  }
  assert.fail("locked memory never ran out");
});

test("little locked memory means smaller rings, not a refusal", (scratch) => {
  const cramped = ["prlimit", "--memlock=0:0", ...scratch.unprivileged()];
  scratch.run([...cramped, "record", "-o", "r.hotline", scratch.build("shares"), 0.25]);
  assert.ok(scratch.hotspots().parse.samples > 20);
});
