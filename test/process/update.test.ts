import { CHECKOUT } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { execFileSync } from "node:child_process"
import { createHash, generateKeyPairSync, sign } from "node:crypto"
import { once } from "node:events"
import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const { version: current } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"))
const keys = generateKeyPairSync("ed25519")
const publicKey = Buffer.from(keys.publicKey.export({ format: "jwk" }).x!, "base64url").toString("base64")

/** An installed copy of this build, and a release server that has later ones. */
const start = async (settings = {}) => {
  const files = new Map<string, string | Buffer>()
  const server = createServer(({ url = "" }, response) => {
    if (url === "/insecure/SHA256SUMS")
      return void response.writeHead(302, { location: "ftp://127.0.0.1/" }).end()
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url))
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const world = await World.start({
    daemon: false,
    configure: (config) => Object.assign(config, { update_url: address, ...settings }),
  })
  onTestFinished(async () => {
    await world.close()
    server.close()
  })

  const copyBuild = (folder: string, version: string) => {
    for (const name of ["bin", "dist", "package.json"])
      cpSync(join(CHECKOUT, name), join(folder, name), { recursive: true })
    const scripts = readdirSync(join(folder, "dist")).filter((name) => name.endsWith(".cjs"))
    for (const path of [join(folder, "package.json"), ...scripts.map((name) => join(folder, "dist", name))])
      writeFileSync(
        path,
        readFileSync(path, "utf8").replace(
          new RegExp(`(version(?:"|\\$\\d+)?(?::| =) ")${current}"`, "gi"),
          `$1${version}"`,
        ),
      )
    return folder
  }
  const installed = copyBuild(world.folder("installed"), current)
  symlinkSync(join(CHECKOUT, "node_modules"), join(installed, "node_modules"))

  const publish = (version: string, firstLine = "") => {
    world.folder("next/package/node_modules/file-uri-to-path")
    const launcher = join(copyBuild(world.folder("next/package"), version), "bin", "c3.cjs")
    writeFileSync(launcher, readFileSync(launcher, "utf8").replace("\n", `\n${firstLine}\n`))
    const tarball = execFileSync("tar", ["-cz", "package"], {
      cwd: world.folder("next"),
      env: world.env,
      maxBuffer: 2 ** 26,
    })
    const sums = `${createHash("sha256").update(tarball).digest("hex")}  c3-broker-${version}.tgz\n`
    files.set(`/c3-broker-${version}.tgz`, tarball).set("/SHA256SUMS", sums)
    files.set("/SHA256SUMS.sig", sign(null, Buffer.from(sums), keys.privateKey).toString("base64"))
  }
  const c3 = (...args: Array<string>) =>
    world.spawn(process.execPath, [join(installed, "bin", "c3.cjs"), ...args]).finished
  return { world, files, address, publish, c3, installed }
}
const refusal = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) })

test("only a newer release that is whole, signed and able to start is installed", async () => {
  const { world, files, address, publish, c3, installed } = await start({ update_public_key: publicKey })
  expect(await world.run(["update"])).toMatchObject(refusal("git pull"))
  expect(await c3("update")).toMatchObject(refusal("SHA256SUMS: HTTP 404"))
  publish("0.0.1")
  expect((await c3("update")).stdout).toContain("up to date")

  publish("99.0.0", "process.exit(1)")
  expect((await c3("update", "--check")).stdout).toContain("99.0.0 is out")
  expect(await c3("update")).toMatchObject(refusal("does not start"))
  files.set("/c3-broker-99.0.0.tgz", "tampered")
  expect(await c3("update")).toMatchObject(refusal("does not match its checksum"))
  files.set("/SHA256SUMS", `${createHash("sha256").update("tampered").digest("hex")}  c3-broker-99.0.0.tgz\n`)
  expect(await c3("update")).toMatchObject(refusal("not signed by"))
  files.delete("/SHA256SUMS.sig")
  expect(await c3("update")).toMatchObject(refusal("SHA256SUMS.sig: HTTP 404"))

  await c3("start")
  // It starts on an empty home, but not on the real one.
  publish("99.0.1", "if (process.env.C3_STATE_DIR) process.exit(1)")
  expect(await c3("update")).toMatchObject(refusal(`so ${current} is back`))
  // Its database works on an empty home, but not on the real one.
  const refuseDatabase = `const sqlite = require("better-sqlite3").prototype, pragma = sqlite.pragma
    sqlite.pragma = function (text) {
      if (process.env.C3_STATE_DIR && this.name.endsWith("c3.db")) throw new Error("no such column")
      return pragma.call(this, text)
    }`
  publish("99.0.2", refuseDatabase)
  expect(await c3("update")).toMatchObject(refusal(`so ${current} is back. Cannot open the database`))
  expect([(await c3("version")).stdout, world.daemonPid]).toEqual([`${current}\n`, expect.any(Number)])
  expect(readdirSync(installed).sort()).toEqual(["bin", "dist", "node_modules", "package.json"])

  world.writeConfig({ ...world.config, update_url: `${address}/insecure` })
  expect(await c3("update")).toMatchObject(refusal("only over HTTPS"))
})

test("with auto_update the broker installs a release, restarts and says so", async () => {
  const { world, publish, c3 } = await start({ auto_update: true })
  publish("99.1.0")
  await c3("start")
  await world.dm.waitFor("updated itself to 99.1.0", { timeoutMs: 60_000 })
  expect(world.log).toContain("c3 99.1.0 started")
})
