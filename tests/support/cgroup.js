import fs from "node:fs";
import path from "node:path";

/** Runs `body` with the folder of a new cgroup, and a way to move a process into it or out. */
export async function withCgroup(name, context, body) {
  const root = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"].find((each) => fs.existsSync(`${each}/cgroup.controllers`));
  if (!root) return context.skip("needs cgroup version 2");
  const parent = path.join(root, fs.readFileSync("/proc/self/cgroup", "utf8").match(/^0::(.*)$/m)[1]);
  const folder = path.join(parent, name);
  try {
    fs.mkdirSync(folder);
  } catch (error) {
    return context.skip(`cannot make a cgroup: ${error.code}`);
  }
  const move = (pid, inside) => fs.writeFileSync(path.join(inside ? folder : parent, "cgroup.procs"), String(pid));
  try {
    await body(folder, move);
  } finally {
    for (const pid of fs.readFileSync(`${folder}/cgroup.procs`, "utf8").split("\n").filter(Boolean)) move(pid, false);
    fs.rmdirSync(folder);
  }
}
