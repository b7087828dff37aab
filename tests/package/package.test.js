// The package and the image, on a minimal Debian that has neither a compiler nor Node.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, it } from "node:test";

import { assertNear, HOTLINE, NEEDS_ROOT, ROOT, Scratch, waitFor } from "../support/hotline.js";

const DEB = path.join(path.dirname(HOTLINE), "hotline.deb");
const UNIT = fs.readFileSync(path.join(ROOT, "agent/dist/debian/hotline.service"), "utf8");
const AGENT = "--agent=http://127.0.0.1:7420";
const MINUTES = { timeout: 900_000 };

const CAPABILITIES = UNIT.match(/^CapabilityBoundingSet=(.*)/m)[1].replaceAll("CAP_", "").split(" ");

function assertProfilesShares(summary) {
  assert.equal(summary.capture, "bpf");
  assert.equal(summary.hotspots[0].function, "parse");
  assertNear("parse's share", summary.hotspots[0].self_share, 0.6, 0.2);
  assert.ok(summary.complete_stacks > 0.99);
}

it("the unit, the compose file and the DaemonSet ask for the same capabilities", () => {
  for (const name of ["compose.yaml", "daemonset.yaml"]) {
    assert.ok(fs.readFileSync(path.join(ROOT, "docker", name), "utf8").includes(`add: [${CAPABILITIES.join(", ")}]`), name);
  }
});

describe("on a minimal Debian", NEEDS_ROOT, () => {
  let scratch;
  const engine = (tool) => [tool, "--root", scratch.path("images"), "--runroot", scratch.path("run"), "--storage-driver", "vfs"];
  const podman = (words, options) => scratch.run([...engine("podman"), "--cgroup-manager", "cgroupfs", "--runtime", "runc", ...words], options);
  const CONTAINER = ["--network", "none", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024"];

  before(() => {
    scratch = new Scratch();
    // This machine's own mirror and settings for it, less its other repositories.
    const mirror = scratch.run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).stdout.split("\n")[0];
    const settings = scratch.run(["apt-config", "dump", "--no-empty", "Acquire"]).stdout.split("\n").filter((line) => /Proxy|Check-/.test(line));
    scratch.run(["mmdebstrap", "--quiet", "--variant=apt", ...settings.map((line) => `--aptopt=${line}`), "bookworm", "base.tar", mirror], MINUTES);
    podman(["import", "base.tar", "localhost/base"], MINUTES);
    scratch.build("shares");
  });

  after(async () => {
    // In this order, because the agent is in the target's namespace.
    for (const name of ["agent", "target", "server"]) podman(["rm", "--force", "--ignore", "--time", 0, name]);
    await scratch.remove();
  });

  it("the package installs with a private token, serves under systemd, and purges", MINUTES, async () => {
    const root = scratch.path("root");
    fs.mkdirSync(root);
    scratch.run(["tar", "-xf", "base.tar", "-C", root]);
    fs.copyFileSync(DEB, `${root}/hotline.deb`);
    fs.copyFileSync(scratch.path("shares"), `${root}/shares`);
    // The masked services would try to configure the kernel, which is the host's.
    const install = `apt-get -qq update && apt-get -qq install --no-install-recommends /hotline.deb systemd &&
      systemctl mask systemd-sysctl systemd-binfmt systemd-modules-load systemd-pstore systemd-random-seed getty.target &&
      systemctl enable hotline`;
    scratch.run(["unshare", "--mount", "--pid", "--fork", `--root=${root}`, "--mount-proc", "sh", "-c", install], MINUTES);
    const token = `${root}/etc/hotline/token`;
    const secret = fs.readFileSync(token, "utf8");
    assert.match(secret, /^[0-9a-f]{48}\n$/);
    assert.equal(fs.statSync(token).mode & 0o777, 0o600);

    podman(["run", "--detach", "--name", "server", ...CONTAINER, "--systemd", "always", "--cap-add", [...CAPABILITIES, "NET_ADMIN", "MKNOD"].join(","), "--rootfs", root, "/lib/systemd/systemd"]);
    const shell = (script, options) => podman(["exec", "--env", `HOTLINE_TOKEN=${secret.trim()}`, "server", "sh", "-c", script], options);
    assert.equal(shell("command -v cc node make", { ok: false }).stdout, "");
    await waitFor("service", () => shell(`hotline list ${AGENT}`, { ok: false }).status === 0, 120);
    assert.equal(shell("systemd-analyze verify --recursive-errors=no --man=no hotline.service").stderr, "");
    shell(`systemd-run --service-type=exec --uid 65534 /shares 300 && hotline record ${AGENT} --name shares -d 1s`);
    assertProfilesShares(JSON.parse(shell(`hotline report ${AGENT} --format json`).stdout));

    shell("dpkg -i /hotline.deb && systemctl is-active hotline");
    assert.equal(fs.readFileSync(token, "utf8"), secret);
    shell("dpkg --purge hotline && ! systemctl is-active hotline");
    assert.ok(!fs.existsSync(`${root}/etc/hotline`) && !fs.existsSync(`${root}/usr/bin/hotline`));
    assert.ok(fs.existsSync(`${root}/var/lib/hotline/r000hs.hotline`));
    podman(["rm", "--force", "--time", 0, "server"]);
  });

  it("the image profiles another user's process in another container", MINUTES, async () => {
    const build = ["--build-arg", "BASE=localhost/base", "--build-arg", `PACKAGE=${process.env.IMAGE_PACKAGE ?? "prebuilt"}`];
    // Where npm is reached through a proxy, the build trusts the same authorities as this machine.
    const authorities = process.env.NODE_EXTRA_CA_CERTS;
    if (authorities) {
      fs.writeFileSync(scratch.path("npmrc"), "cafile=/authorities.pem\n");
      build.push("--volume", `${authorities}:/authorities.pem:ro`, "--volume", `${scratch.path("npmrc")}:/root/.npmrc:ro`);
    }
    scratch.run([...engine("buildah"), "bud", "--quiet", "--isolation", "chroot", "--pull-never", ...build, "-t", "hotline", "-f", path.join(ROOT, "docker/Dockerfile"), ROOT], MINUTES);

    podman(["run", "--detach", "--name", "target", ...CONTAINER, "--user", 65534, "-v", `${scratch.path("shares")}:/opt/shares:ro`, "base", "/opt/shares", 300]);
    const limits = ["--read-only", "--security-opt", "no-new-privileges", "--cap-drop", "ALL", "--cap-add", CAPABILITIES.join(",")];
    podman(["run", "--detach", "--name", "agent", ...CONTAINER, ...limits, "--pid", "container:target", "--tmpfs", "/results", "--env", `HOTLINE_TOKEN=${"t".repeat(32)}`, "hotline"]);
    const remote = (command, words, options) => podman(["exec", "agent", "hotline", command, AGENT, ...words], options);
    await waitFor("agent", () => remote("list", [], { ok: false }).status === 0);
    remote("record", ["--name", "shares", "-d", "1s"]);
    assertProfilesShares(JSON.parse(remote("report", ["--format", "json"]).stdout));
    assert.match(remote("report", ["--view", "asm", "--function", "parse"]).stdout, /mul/);
    assert.equal(podman(["exec", "agent", "test", "-e", "/etc/hotline/token"], { ok: false }).status, 1);
  });
});
