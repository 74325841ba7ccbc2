// Makes the npm packages in target/npm: the launcher, and a package for each platform that has a wheel in target/wheels.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const top = join(import.meta.dirname, "../..");
const out = join(top, "target/npm");
const PLATFORMS = [
  { target: "x86_64-unknown-linux-gnu", os: "linux", cpu: "x64", libc: ["glibc"] },
  { target: "aarch64-unknown-linux-gnu", os: "linux", cpu: "arm64", libc: ["glibc"] },
  { target: "x86_64-apple-darwin", os: "darwin", cpu: "x64" },
  { target: "aarch64-apple-darwin", os: "darwin", cpu: "arm64" },
];
const NO_WHEEL = 3;

const release = readFileSync(join(top, "packaging/dist.toml"), "utf8");
const field = (key) => release.match(new RegExp(`^${key} = "(.*)"$`, "m"))[1];
const shared = Object.fromEntries(["version", "description", "license", "repository"].map((key) => [key, field(key)]));
const nameOf = ({ os, cpu }) => `@planproof/${os}-${cpu}`;

function newFolder() {
  const folder = join(out, "package");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return folder;
}

function pack(folder, manifest) {
  for (const file of ["README.md", "LICENSE-APACHE", "LICENSE-MIT"]) cpSync(join(top, file), join(folder, file));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ ...manifest, ...shared }, null, 2));
  execFileSync("npm", ["pack", "--silent", "--pack-destination", out], { cwd: folder, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

rmSync(out, { recursive: true, force: true });
for (const platform of PLATFORMS) {
  const folder = newFolder();
  const { status } = spawnSync(join(top, "packaging/unpack-wheel"), [platform.target], { cwd: folder, stdio: "inherit" });
  if (status === NO_WHEEL) continue;
  if (status !== 0) throw new Error(`the wheel for ${platform.target} could not be unpacked`);
  pack(folder, { name: nameOf(platform), os: [platform.os], cpu: [platform.cpu], libc: platform.libc });
}
const folder = newFolder();
cpSync(join(import.meta.dirname, "planproof"), join(folder, "planproof"));
pack(folder, {
  name: "planproof",
  bin: { planproof: "planproof" },
  optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [nameOf(platform), shared.version])),
});
