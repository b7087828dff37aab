// Names, lines and inline chains for binaries as compilers, linkers and packagers leave them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { HOTLINE, NEEDS_ROOT, PROGRAMS, diagnosis, share, test, through } from "../support/hotline.js";
import {
  SOURCES, assertLayered, buildIdPath, buildLayered, compareWithLlvm, functionsOf, hottest, lookUp, markedLine, topFunction,
} from "../support/symbols.js";

const splitOff = (scratch, debugFile = "layered.debug") => {
  scratch.run(["objcopy", "--only-keep-debug", "layered", debugFile]);
  scratch.run(["objcopy", "--strip-all", `--add-gnu-debuglink=${debugFile}`, "layered"]);
};

const pack = (scratch) => scratch.run(["sh", "-c", "llvm-dwp layered*.dwo -o layered.dwp && rm layered*.dwo"]);

const BUILDS = {
  "gcc, DWARF 5": { flags: ["-gdwarf-5"] },
  "gcc, DWARF 4, not PIE, gold": { flags: ["-gdwarf-4", "-no-pie", "-fuse-ld=gold"] },
  "gcc, LTO, static": { flags: ["-g", "-flto", "-static"] },
  "clang, lld": { flags: ["-g", "-fuse-ld=lld", "-ffunction-sections", "-Wl,--gc-sections"], compiler: "clang" },
  "sections compressed by zlib": { flags: ["-g", "-gz=zlib"] },
  "sections compressed the old way": { flags: ["-g", "-gz=zlib-gnu"] },
  "sections compressed by zstd": { flags: ["-g", "-Wl,--compress-debug-sections=zstd"] },
  "split DWARF 4 from gcc": { flags: ["-gdwarf-4", "-gsplit-dwarf"] },
  "split DWARF 5 from clang": { flags: ["-gdwarf-5", "-gsplit-dwarf"], compiler: "clang" },
  "a hidden build folder": { flags: ["-g", "-fdebug-prefix-map=FOLDER=."] },
  "split DWARF and a hidden build folder": { flags: ["-g", "-gsplit-dwarf", "-fdebug-prefix-map=FOLDER=."] },
  "a hidden build folder beside the sources": { flags: ["-g", "-fdebug-prefix-map=FOLDER=../LEAF"] },
  "a hidden project folder above the binary": { flags: ["-g", "-fdebug-prefix-map=FOLDER=./LEAF"] },
  "a DWARF 4 package": { flags: ["-gdwarf-4", "-gsplit-dwarf"], change: pack },
  "a DWARF 5 package": { flags: ["-gdwarf-5", "-gsplit-dwarf"], compiler: "clang", change: pack },
  "a debug link": { flags: ["-g"], change: splitOff },
  "a debug link and no build id": { flags: ["-g", "-Wl,--build-id=none"], change: splitOff },
  "a file shared by dwz": {
    flags: ["-g"],
    change(scratch) {
      fs.copyFileSync(scratch.path("layered"), scratch.path("twin"));
      scratch.run(["dwz", "-m", "shared.debug", "layered", "twin"]);
    },
  },
};

for (const [name, { flags, compiler, change }] of Object.entries(BUILDS)) {
  test(`lines and inline chains: ${name}`, (scratch) => {
    buildLayered(scratch, flags.map((flag) => flag.replace("FOLDER", scratch.folder).replace("LEAF", path.basename(scratch.folder))), { compiler });
    change?.(scratch);
    scratch.record(["--", "./layered"]);
    assert.ok(share(scratch.stacks(), through("main", "digest", "stir", "mix")) > 0.5);
    assert.ok(!assertLayered(scratch).diagnostics.some(({ code }) => /source|line|debug/.test(code)));
  });
}

for (const flags of [[], ["-g"]]) {
  test(`private functions of one name stay apart ${flags.length ? "with" : "without"} debug info`, (scratch) => {
    for (const name of ["one", "two"])
      fs.writeFileSync(scratch.path(`${name}.c`), `#include "work.h"\nKEEP_FRAME static void step(void) { WORK_FOR(0.04); }\nvoid ${name}(void) { step(); }\n`);
    fs.writeFileSync(scratch.path("main.c"), "void one(void), two(void);\nint main(void) { one(); two(); }\n");
    scratch.run(["gcc", "-O2", ...flags, `-I${PROGRAMS}`, "main.c", "one.c", "two.c", "-o", "twins"]);
    scratch.record(["--", "./twins"]);
    const steps = scratch.view("hotspots").rows.filter((row) => row.function === "step");
    assert.deepEqual(steps.map((row) => `${row.function_full} ${row.file}`.match(/\w+\.c/)[0]).sort(), ["one.c", "two.c"]);
  });
}

for (const linker of ["lld", "gold"]) {
  test(`functions that ${linker} has folded have the name and the lines of one of them`, (scratch) => {
    const names = ["middle_name", "a", "the_longest_name"];
    const functions = names.map((name) => `__attribute__((noinline)) int ${name}(int n) {\n  return n * n + 7;\n}\n`);
    fs.writeFileSync(scratch.path("same.c"), `${functions.join("")}int main(int n, char **v) { return ${names.join("(n) + ")}(n); }\n`);
    scratch.run(["gcc", "-O1", "-g", "-ffunction-sections", `-fuse-ld=${linker}`, "-Wl,--icf=all", "same.c", "-o", "same"]);
    const starts = new Set(functionsOf(scratch, "same").filter(({ name }) => names.includes(name)).map(({ start }) => start));
    assert.equal(starts.size, 1);
    const [[{ name, line }]] = lookUp(scratch, "same", [...starts]);
    assert.equal(name, names[Math.floor((line - 1) / 3)]);
  });
}

// The linker moves the lines of what it discards to address 0, from where they reach into real code.
test("a large discarded function leaves the lines of others alone", (scratch) => {
  const statements = Array.from({ length: 2000 }, (_, n) => `*v = ${n};\n`).join("");
  fs.writeFileSync(scratch.path("unused.h"), `void unused(volatile int *v) {\n${statements}}\n`);
  scratch.record(["--", buildLayered(scratch, ["-g", "-include", "unused.h", "-ffunction-sections", "-Wl,--gc-sections"])]);
  assertLayered(scratch);
  assert.ok(scratch.view("asm", ["--function", "digest"]).rows.every((row) => row.file.endsWith("layered.c")));
});

test("MiniDebugInfo names a stripped binary", (scratch) => {
  buildLayered(scratch, []);
  scratch.run(["objcopy", "--only-keep-debug", "layered", "mini"]);
  scratch.run(["xz", "mini"]);
  scratch.run(["objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "layered"]);
  scratch.record(["--", "./layered"]);
  assert.equal(topFunction(scratch), "digest");
  assert.equal(scratch.view("modules").rows[0].symbols_from, "MiniDebugInfo");
});

for (const [name, flags] of [["unwind data", []], ["calls", ["-fno-asynchronous-unwind-tables"]]]) {
  test(`stripped code has one name for each function, found by ${name}`, (scratch) => {
    scratch.build("shares", flags);
    scratch.run(["strip", "shares", "-o", "bare"]);
    for (const { start, size } of functionsOf(scratch, "shares").filter((each) => /^(parse|compress|checksum)$/.test(each.name))) {
      const names = lookUp(scratch, "bare", [start, start + (size >> 1), start + size - 1]).map(([link]) => link.name);
      assert.deepEqual(names, Array(3).fill(`[bare]+0x${start.toString(16)}`));
    }
  });
}

for (const flags of [[], ["-fuse-ld=lld"], ["-fuse-ld=gold"], ["-fcf-protection", "-Wl,-z,ibtplt,-z,now"]]) {
  test(`calls and stubs are named through the PLT: ${flags.join(" ") || "ld"}`, (scratch) => {
    scratch.record(["--", buildLayered(scratch, ["-g", ...flags])]);
    const call = scratch.view("asm", ["--function", "digest"]).rows.find((row) => row.text.startsWith("call"));
    assert.match(call.text, /<clock_gettime@plt>$/);
    assert.equal(lookUp(scratch, "layered", [Number(call.target) + 5])[0][0].name, "clock_gettime@plt");
  });
}

for (const compiler of ["g++", "clang++"]) {
  test(`C++ from ${compiler} is demangled, and agrees with llvm-symbolizer`, (scratch) => {
    scratch.run([compiler, "-O2", "-g", path.join(SOURCES, "shapes.cc"), "-o", "shapes"]);
    scratch.record(["--", "./shapes"]);
    const rows = scratch.view("hotspots", ["--module", "shapes"]).rows.slice(0, 6);
    const overloads = rows.filter((row) => row.function === "geometry::area").map((row) => row.function_full);
    assert.equal(overloads.length, 2);
    assert.ok(overloads.includes("geometry::area(int)"));
    for (const wanted of [/^geometry::Grid<long>::fill$/, /^geometry::\(anonymous namespace\)::hidden$/, /^main::.*::operator\(\)$/])
      assert.ok(rows.some((row) => wanted.test(row.function)), `no ${wanted} among ${rows.map((row) => row.function)}`);
    const inlinedOverloads = rows.filter((row) => row.function.endsWith("::hidden")).map((row) => row.function_full.split("hidden")[1]);
    assert.deepEqual(inlinedOverloads.sort(), ["()", "(char const*, long&)"].map((list) => (compiler === "g++" ? list.replace("long", "long int") : list)));
    assert.equal(rows.find((row) => row.function.endsWith("operator()")).line, markedLine("shapes.cc", "the lambda"));
    assert.match(diagnosis(scratch.view("source", ["--function", "fill"]), "filter-empty").message, /'geometry::Grid<long>::fill\(long\)'/);
    const { inlined, differences } = compareWithLlvm(scratch, "shapes", 2000);
    assert.ok(inlined > 500);
    assert.deepEqual(differences.slice(0, 3), []);
  });
}

test("the C library's installed debug file agrees with llvm-symbolizer", (scratch) => {
  const libc = fs.realpathSync(scratch.run(["gcc", "-print-file-name=libc.so.6"]).stdout.trim());
  const { inlined, differences } = compareWithLlvm(scratch, libc, 3000, buildIdPath(scratch, libc));
  assert.ok(inlined > 200);
  assert.deepEqual(differences.slice(0, 3), []);
});

function assertHottestLine(scratch, name, file) {
  const { rows } = scratch.view("source", ["--function", name]);
  assert.equal(hottest(rows, "total").line, markedLine(file, "the hottest line"));
  assert.match(hottest(rows, "total").text, /the hottest line/);
}

test("a Fortran module procedure in a parallel region", (scratch) => {
  scratch.run(["gfortran", "-O1", "-g", "-fopenmp", "-fno-inline", path.join(SOURCES, "relax.f90"), "-o", "relax"]);
  scratch.record(["--", "./relax"], { env: { ...process.env, OMP_WAIT_POLICY: "passive" } });
  assert.ok(share(scratch.stacks(), through("MAIN__ [parallel region]", "field::relax")) > 0.5);
  assertHottestLine(scratch, "field::relax", "relax.f90");
});

for (const compiler of ["gcc", "clang"]) {
  test(`an OpenMP region from ${compiler} has its parent's name`, (scratch) => {
    scratch.run([compiler, "-O2", "-g", "-fopenmp", path.join(SOURCES, "regions.c"), "-o", "regions"]);
    scratch.record(["--", "./regions"]);
    assert.equal(scratch.view("hotspots", ["--module", "regions"]).rows[0].function, "sweep [parallel region]");
  });
}

test("Rust is demangled", (scratch) => {
  scratch.run(["rustc", "-O", "-g", path.join(SOURCES, "orbit.rs")]);
  scratch.record(["--", "./orbit"]);
  assert.ok(share(scratch.stacks(), through("orbit::main", "orbit::physics::Orbit::advance")) > 0.5);
  assertHottestLine(scratch, "orbit::physics::Orbit::advance", "orbit.rs");
});

test("Go has the same names, lines and inline chains when stripped", (scratch) => {
  scratch.run(["go", "build", "-o", "whole", path.join(SOURCES, "ledger.go")], { env: { ...process.env, GOCACHE: scratch.path("cache") } });
  scratch.run(["strip", "whole", "-o", "ledger"]);
  scratch.record(["--", "./ledger"]);
  assert.equal(topFunction(scratch), "main.(*Ledger).Settle");
  assertHottestLine(scratch, "main.(*Ledger).Settle", "ledger.go");

  assert.deepEqual(compareWithLlvm(scratch, "whole", 1000).differences.slice(0, 3), []);
  const addresses = functionsOf(scratch, "whole").map(({ start, size }) => start + (size >> 1));
  const [byDwarf, byTable] = ["whole", "ledger"].map((file) => lookUp(scratch, file, addresses));
  const inlined = addresses.map((_, i) => i).filter((i) => byDwarf[i].length > 1);
  const differing = inlined.filter((i) => JSON.stringify(byDwarf[i]) !== JSON.stringify(byTable[i]));
  assert.ok(inlined.length > 50 && differing.length < inlined.length / 20, `${differing.length} of ${inlined.length} differ`);
});

test("kernel functions are named as /proc/kallsyms names them", NEEDS_ROOT, (scratch) => {
  scratch.record(["--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=400"]);
  const listed = new Set(fs.readFileSync("/proc/kallsyms", "utf8").split(/[\s.]+/));
  const { rows } = scratch.view("hotspots", ["--module", "[kernel]", "--limit", 0]);
  assert.ok(rows.some((row) => /random/.test(row.function)));
  assert.deepEqual(rows.filter((row) => row.self_share > 0.05 && !listed.has(row.function)), []);
  assert.match(diagnosis(scratch.view("source", ["--function", rows[0].function]), "no-line-info").message, /kernel/);
});

test("with BPF, kernel names come without reading /proc/kallsyms", NEEDS_ROOT, (scratch) => {
  const record = `${HOTLINE} record -o r.hotline --capture bpf -- dd if=/dev/urandom of=/dev/null bs=64k count=400`;
  scratch.run(["unshare", "--mount", "sh", "-c", `mount --bind /dev/null /proc/kallsyms && exec ${record}`]);
  assert.ok(Object.keys(scratch.hotspots(["--module", "[kernel]"])).some((name) => /random/.test(name)));
});
