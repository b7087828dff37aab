// Runs shell commands as root in a QEMU guest with Debian's kernel, BusyBox and Hotline.
//
//   const guest = new Guest(scratch, "amd64");
//   guest.build("shares");
//   const { first } = guest.run({ first: "hotline record -o first.hotline -- ./shares 1" });
//   scratch.hotspots([], "first.hotline");
//
// Files that the commands leave in their folder come back to the scratch folder. `as_nobody COMMAND`
// drops privileges. The arm64 guest has an emulated PMU, and one instruction takes a nanosecond.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { HOTLINE, PROGRAMS, ROOT } from "./hotline.js";

const GUESTS = process.env.GUESTS ?? path.join(ROOT, "build/guest");
export const NEEDS_X86 = { skip: process.arch !== "x64" && "the amd64 guest runs this machine's own build" };

const MACHINES = {
  amd64: {
    qemu: ["qemu-system-x86_64", "-accel", "tcg", "-smp", 2],
    console: "ttyS0",
    hotline: HOTLINE,
    compiler: ["gcc"],
    libraryRoot: "/",
    triplet: "x86_64-linux-gnu",
    loader: "lib64/ld-linux-x86-64.so.2",
  },
  arm64: {
    qemu: ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57,pmu=on", "-icount", "shift=0,sleep=off"],
    console: "ttyAMA0",
    hotline: path.join(GUESTS, "cross/hotline"),
    compiler: ["aarch64-linux-gnu-gcc", `--sysroot=${path.join(GUESTS, "arm64/root")}`],
    libraryRoot: path.join(GUESTS, "arm64/root"),
    triplet: "aarch64-linux-gnu",
    loader: "lib/ld-linux-aarch64.so.1",
  },
};

const INIT = `#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup /sys/fs/cgroup
chmod 755 /
chmod 1777 /tmp /work
cd /work
for step in /steps/*; do
  name=\${step##*-}
  echo "$name begins at $(cut -d' ' -f1 /proc/uptime) s"
  timeout 300 sh -e $step >$name.stdout 2>$name.stderr
  echo $? >$name.status
done
tar -czf /tmp/files $(find . -type f ! -perm -100)
# Not even the kernel's emergencies may come between the lines.
echo 0 >/proc/sys/kernel/printk
echo FILES
base64 /tmp/files
echo END
reboot -f
`;

export class Guest {
  #scratch;
  #architecture;
  #machine;
  #root;

  constructor(scratch, architecture) {
    this.#scratch = scratch;
    this.#architecture = architecture;
    this.#machine = MACHINES[architecture];
    this.#root = scratch.path("guest");
    for (const folder of ["proc", "sys", "dev", "tmp", "work"]) fs.mkdirSync(path.join(this.#root, folder), { recursive: true });
    this.#write("init", INIT);
    this.#write("etc/passwd", "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n");
    this.#write("usr/bin/as_nobody", `#!/bin/sh\nexec su nobody -c 'PATH=/usr/bin:/bin exec "$0" "$@"' -- "$@"\n`);
    this.#copy(path.join(GUESTS, architecture, "root/bin/busybox"), "bin/busybox");
    this.#copy(path.join(this.#machine.libraryRoot, this.#machine.loader), this.#machine.loader);
    this.#copy(this.#machine.hotline, "usr/bin/hotline");
    this.#addLibrariesOf(this.#machine.hotline);
    this.addLibrary("libgcc_s.so.1");
  }

  #write(name, contents) {
    const file = path.join(this.#root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o755 });
    fs.writeFileSync(file, contents, { mode: 0o755 });
  }

  #copy(source, name) {
    this.#write(name, fs.readFileSync(source));
  }

  #addLibrariesOf(file) {
    const { stdout } = this.#scratch.run(["readelf", "--dynamic", file]);
    for (const [, name] of stdout.matchAll(/\(NEEDED\).*\[(.+)\]/g)) this.addLibrary(name);
  }

  /** Adds a shared library, such as one that Hotline loads on demand, and those that it needs. */
  addLibrary(name) {
    const { libraryRoot, triplet } = this.#machine;
    const inGuest = path.join("lib", triplet, name);
    if (fs.existsSync(path.join(this.#root, inGuest))) return;
    const source = [".", "usr"].map((top) => path.join(libraryRoot, top, inGuest)).find(fs.existsSync);
    assert.ok(source, `no ${name} below ${libraryRoot}`);
    this.#copy(source, inGuest);
    this.#addLibrariesOf(source);
  }

  /** Compiles tests/programs/NAME.c into the guest's folder, as Scratch.build() does. */
  build(name, flags = [], output = name) {
    const file = path.join(this.#root, "work", output);
    const options = ["-D_GNU_SOURCE", "-O2", "-g", "-fomit-frame-pointer", "-pthread"];
    this.#scratch.run([...this.#machine.compiler, ...options, path.join(PROGRAMS, `${name}.c`), "-o", file, ...flags]);
    this.#addLibrariesOf(file);
    return `./${output}`;
  }

  /** Boots, runs each step in order with `sh -e`, and gives each one's { status, stdout, stderr }. */
  run(steps) {
    const scratch = this.#scratch;
    Object.entries(steps).forEach(([name, script], index) => this.#write(`steps/${100 + index}-${name}`, script));
    scratch.run(["sh", "-c", "chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0 >../initramfs"], { cwd: this.#root });
    // The console is a file, since QEMU's serial port drops what a full pipe does not take.
    scratch.run([
      ...this.#machine.qemu, "-m", 1024, "-nodefaults", "-display", "none", "-serial", "file:console", "-no-reboot",
      "-kernel", path.join(GUESTS, this.#architecture, "vmlinuz"), "-initrd", "initramfs",
      "-append", `console=${this.#machine.console} loglevel=1 panic=-1 no_timer_check cryptomgr.notests`,
    ], { timeout: 600_000, stdio: ["ignore", "pipe", "pipe"] });
    const read = (name) => fs.readFileSync(scratch.path(name), "utf8");
    const files = /^FILES\r?\n(.*)^END/ms.exec(read("console"));
    assert.ok(files, `the guest did not finish:\n${read("console").slice(-4000)}`);
    scratch.run(["tar", "-xz", "--no-same-owner"], { input: Buffer.from(files[1], "base64") });
    return Object.fromEntries(Object.keys(steps).map((name) => [
      name,
      { status: Number(read(`${name}.status`)), stdout: read(`${name}.stdout`), stderr: read(`${name}.stderr`) },
    ]));
  }
}

/** The step, which must have succeeded. */
export function succeeded(step) {
  assert.equal(step.status, 0, step.stderr);
  return step;
}
