import { installers } from "@c3/hosts/Hosts"
import { Sandbox } from "@c3/testkit/Sandbox"
import { linux } from "@c3/util/system/Linux"
import { macOS } from "@c3/util/system/MacOS"
import { windows } from "@c3/util/system/Windows"
import { Effect } from "effect"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const spec = {
  node: process.execPath,
  launcher: "/opt/my $apps/100%/bin/c3.cjs",
  env: { PATH: '/usr/bin:/opt/a "b" & <c>/100%' },
  home: "/home/user",
  configHome: "/home/user/.config",
  state: "C:\\Users\\Zoë\\c3",
  startLog: "/home/user/start.log",
  user: { name: "user", uid: 1000 },
  hasUsualFolders: false,
}
const filesOn = async (system: typeof linux) => (await Effect.runPromise(system.service(spec))).files

test("systemd accepts the unit, awkward paths included", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const verify = (text: string) => {
    writeFileSync(join(box.root, "c3.service"), text)
    return box.spawn("systemd-analyze", ["--user", "verify", join(box.root, "c3.service")]).finished
  }
  const { text } = (await filesOn(linux))[0]!
  expect(text).toContain('"/opt/my $$apps/100%%/bin/c3.cjs" daemon')
  expect(await verify(text)).toEqual({ code: 0, stdout: "", stderr: "" })
  expect((await verify(text.replace("on-failure", "sometimes"))).stderr).toContain("sometimes")
})

test("the launchd and Windows definitions keep paths as text", async () => {
  expect((await filesOn(macOS))[0]?.text).toContain("/opt/a &#34;b&#34; &#38; &#60;c&#62;/100%</string>")
  expect((await filesOn(windows))[0]?.text).toContain("Zo&#235;")
  expect((await filesOn(windows))[1]?.text).toContain('set "PATH=/usr/bin:/opt/a b & <c>/100%%"\r\n')
})

test("doctor's tested versions are the pinned ones", () => {
  const pins = Object.values(
    JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8")).dependencies,
  )
  expect(pins).toEqual(expect.arrayContaining(installers.flatMap(({ tested }) => tested ?? [])))
})
