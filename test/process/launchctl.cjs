// Stands in for macOS's launchctl, and really runs the job. Its wording and exit codes follow public reports.
const { spawn } = require("node:child_process")
const { readFileSync, writeFileSync } = require("node:fs")

const file = `${process.env.HOME}/launchd.json`
const state = JSON.parse(readFileSync(file, "utf8"))
const [verb, target, plist] = process.argv.slice(2)

const end = (code, text = "") => {
  writeFileSync(file, JSON.stringify(state))
  ;(code === 0 ? console.log : console.error)(text)
  process.exit(code)
}
const unescape = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code))
const isRunning = () => {
  try {
    return readFileSync(`/proc/${state.job.pid}/cmdline`, "utf8") !== ""
  } catch {
    return false
  }
}
const launch = () => {
  const text = readFileSync(state.job.plist, "utf8")
  const [, list] = /<array>(.*?)<\/array>/s.exec(text)
  const [program, ...args] = Array.from(list.matchAll(/<string>(.*?)</g), ([, word]) => unescape(word))
  const pairs = text.matchAll(/<key>([A-Z\d_]+)<\/key><string>(.*?)</g)
  const env = Object.fromEntries(Array.from(pairs, ([, name, value]) => [name, unescape(value)]))
  state.job.pid = spawn(program, args, { env, detached: true, stdio: "ignore" }).pid
}

const [kind, uid, label] = target.split("/")
if (kind === "gui" && !state.hasDesktop)
  end(
    125,
    `${verb === "bootstrap" ? "Bootstrap failed" : "Could not print domain"}: 125: Domain does not support specified action`,
  )

if (verb === "bootstrap") {
  const text = readFileSync(plist, "utf8")
  const session = /SessionType<\/key><string>(\w+)/.exec(text)?.[1] ?? "Aqua"
  if (state.job || state.refusals-- > 0 || session !== (kind === "gui" ? "Aqua" : "Background"))
    end(5, "Bootstrap failed: 5: Input/output error\nTry re-running the command as root for richer errors.")
  state.job = { target: `${target}/${/Label<\/key><string>(.*?)</.exec(text)[1]}`, plist }
  launch()
  end(0)
}
if (!label) end(0, `${target} = {\n\ttype = ${kind === "gui" ? "login" : "user"}\n}`)

// A job that was booted out stays listed for a few looks, and its name stays taken a little longer.
if (state.job?.target === target && state.job.isLeaving && state.job.looksLeft-- <= 0 && !isRunning())
  Object.assign(state, { job: undefined, refusals: 1 })
if (state.job?.target !== target)
  end(113, `Bad request.\nCould not find service "${label}" in domain for user ${kind}: ${uid}`)
if (verb === "kickstart" && !isRunning()) launch()
if (verb === "bootout") {
  if (isRunning()) process.kill(state.job.pid, "SIGTERM")
  Object.assign(state.job, { isLeaving: true, looksLeft: 2 })
}
const status = isRunning() ? "running" : "not running"
end(
  0,
  verb === "print"
    ? `${target} = {\n\ttype = LaunchAgent\n\tstate = ${status}\n\n\tendpoints = {\n\t\t"a" = {\n\t\t\tstate = running\n\t\t}\n\t}\n}`
    : "",
)
