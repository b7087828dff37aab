import fs from "node:fs";
import path from "node:path";

import { HOTLINE, PROGRAMS } from "./hotline.js";

/** The folder that has Intel's header and static library, or why there is none. */
function findIttApi(scratch) {
  const prefix = path.join(path.dirname(HOTLINE), "ittapi");
  if (fs.existsSync(path.join(prefix, "lib/libittnotify.a"))) return { prefix };
  if (scratch.run(["sh", "-c", "command -v micromamba"], { ok: false }).status !== 0) return { why: "needs micromamba, to fetch conda-forge's ittapi" };
  const { status } = scratch.run(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "ittapi-static"], { ok: false });
  return status === 0 ? { prefix } : { why: "conda-forge's ittapi could not be fetched" };
}

/** Builds tests/programs/annotated.cc, which uses the ITT API. Gives the program, or why it cannot be built. */
export function buildAnnotated(scratch) {
  const { prefix, why } = findIttApi(scratch);
  if (why) return { why };
  scratch.run(["g++", "-O2", "-g", "-pthread", `-I${prefix}/include`, `${PROGRAMS}/annotated.cc`, `${prefix}/lib/libittnotify.a`, "-o", "annotated"]);
  return { program: "./annotated" };
}
