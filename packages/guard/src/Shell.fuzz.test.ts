// The real bash is the judge of what a command runs. Its PATH holds only stubs and launchers, and no case has a slash.
import { scraps, seeded } from "@c3/testkit/Fuzz"
import { shellWord } from "@c3/util/Programs"
import { FastCheck as fc } from "effect"
import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { dangerIn } from "./Guard.ts"
import { isCoveredBy } from "./Prefixes.ts"

const LAUNCHERS = ["bash", "sh", "env", "nice", "nohup", "timeout", "xargs", "stdbuf"]
/** `cat` waits for the stubs that a case leaves in the background. */
const RUN_EACH = String.raw`while IFS= read -rd '' code; do
  printf '\0'; (ulimit -t 2; eval "$code") 3>&1 </dev/null >/dev/null 2>&1 | /bin/cat; done`

/** For each command, the stubs that bash ran, with their first argument. Also the files that any of them left. */
const runInBash = (commands) => {
  const root = mkdtempSync(join(tmpdir(), "c3-guard-"))
  onTestFinished(() => rmSync(root, { recursive: true }))
  const [bin, cwd] = [join(root, "bin"), join(root, "work")]
  for (const folder of [bin, cwd]) mkdirSync(folder)
  for (const name of ["regedit", "npm", "other"])
    writeFileSync(join(bin, name), `#!/bin/sh\necho ${name} "$1" >&3\n`, { mode: 0o700 })
  for (const name of LAUNCHERS) {
    const found = ["/usr/bin", "/bin"].map((folder) => join(folder, name)).find((it) => existsSync(it))
    if (found) symlinkSync(found, join(bin, name))
  }
  expect(commands.filter((it) => it.includes("/"))).toEqual([])
  const input = commands.map((it) => `${it}\0`).join("")
  const env = { PATH: bin, HOME: cwd, FUNCNEST: "3" }
  const { stdout } = spawnSync("/bin/bash", ["--norc", "-c", RUN_EACH], {
    input,
    cwd,
    env,
    encoding: "utf8",
    maxBuffer: 2 ** 26,
  })
  const ran = stdout.split("\0").slice(1)
  expect(ran).toHaveLength(commands.length)
  return { ran: ran.map((it) => it.split("\n").filter(Boolean)), files: readdirSync(cwd) }
}

const hex = (letter) => letter.charCodeAt(0).toString(16).padStart(2, "0")
const SPELLINGS = [
  (it) => `'${it}'`,
  (it) => `"${it}"`,
  (it) => `\\${it}`,
  (it) => `${it}\\\n`,
  (it) => `"${it}\\\n"`,
  (it) => `''${it}`,
  (it) => `$"${it}"`,
  (it) => `$'\\x${hex(it)}'`,
  (it) => `$'\\u00${hex(it)}'`,
  (it) => `$'\\${it.charCodeAt(0).toString(8)}'`,
  (it) => `$'${it}\\0ignored'`,
  (it) => `${it}$NOTHING''`,
  (it) => `{${it},}`,
]
/** Each letter may be quoted in its own way. */
const spelled = (word) =>
  fc
    .tuple(
      ...Array.from(word, (letter) =>
        fc.oneof(
          { weight: 9, arbitrary: fc.constant(letter) },
          fc.constantFrom(...SPELLINGS).map((spell) => spell(letter)),
        ),
      ),
    )
    .map((letters) => letters.join(""))

const doubleQuoted = (text) => `"${text.replace(/["$`\\]/g, "\\$&")}"`
const inBackticks = (text) => `\`${text.replace(/[`\\]/g, "\\$&")}\``
const BEFORE = String.raw`A=1|! |time|time -p|command|command --|exec|exec -a a|builtin command|env|env -u A --|env -S|nice -n5|nice -5|nohup|timeout -k1 9|stdbuf -oL|xargs|xargs -l|xargs -e|xargs -0r|2>&1|<<<a|coproc|eval|eval --`
const AROUND = [
  "(§)",
  "{ §\n}",
  "a=$(§\n)",
  ': "$(§\n)"',
  ": ${a:-$(§\n)}",
  `: "\${a:-'$(§\n)'}"`,
  ": ${a[$(§\n)]}",
  ": ${HOME:$(§\n)}",
  ": ${HOME#$(§\n)}",
  ": $(($(§\n)))",
  ": $[$(§\n)]",
  "(($(§\n)))",
  "[[ $(§\n) ]]",
  "[[ a =~ $(§\n) ]]",
  "a=($(§\n))",
  "a[$(§\n)]=1",
  "declare a=$(§\n)",
  ": {a,$(§\n)}",
  ": <(§\n)",
  ": <<<$(§\n)",
  ": <<A\n$(§\n)\nA",
  ": <<A\n${a:-'$(§\n)'}\nA",
  ": $(('$(§\n)'))",
  ": ${a['$(§\n)']}",
  ": ${HOME:'$(§\n)'}",
  "a['$(§\n)']=1",
  "(('$(§\n)'))",
  "a=(['$(§\n)']=1)",
  "for (('$(§\n)';0;)); do :; done",
  ": <<-A\n\tA\n§",
  ": <<A\nA\\\n\n§\nA",
  ": <<'A'\na\\\nA\n§",
  "bash <<'B'\n§\nB",
  ": # \\\n§",
  ": a#b; §",
  ": $#; §",
  "if §\nthen :; fi",
  "for a in 1; do §\ndone",
  "case a in (a) §\nesac",
  "case $(§\n) in a) esac",
  ": $(case a in a) §\nesac)",
  ": $((§\n) )",
  "((§\n) )",
  "f() { §\n}; f",
  ": | §",
  ": |& §",
  "§ &",
  ": &&\n§",
  "npm test; §",
]
const WRAPPINGS = [
  ...BEFORE.split("|").map((words) => (it) => `${words} ${it}`),
  ...AROUND.map((form) => (it) => form.replace("§", () => it)),
  ...["bash -c", "sh -ec", "bash -c --", "bash -o pipefail +e -c", "eval", "bash <<<", "env -S"].flatMap(
    (words) => [shellWord, doubleQuoted].map((quote) => (it) => `${words} ${quote(it)}`),
  ),
  (it) => `trap ${shellWord(it)} EXIT`,
  (it) => `: ${inBackticks(it)}`,
  (it) => `: "${inBackticks(it)}"`,
]
const MARKS = [
  ..."'\"`\\$(){}[]#;&|<=!*,\n\t\r ".split(""),
  "\\\n",
  "$'",
  "$(",
  "${",
  "<<",
  "\\'",
  "\u00A0",
  "\f",
]

const withTypos = (text) =>
  fc
    .tuple(text, fc.array(fc.tuple(fc.nat(), scraps(MARKS, 2), fc.nat(1)), { maxLength: 2 }))
    .map(([start, typos]) =>
      typos.reduce((it, [place, mark, dropped]) => {
        const at = place % (it.length + 1)
        return it.slice(0, at) + mark + it.slice(at + dropped)
      }, start),
    )

const wrapped = (word) =>
  fc
    .tuple(
      spelled(word),
      fc.constantFrom("", " a", "\ta", " \\\n a"),
      fc.array(fc.constantFrom(...WRAPPINGS), { maxLength: 3 }),
    )
    .map(([name, args, layers]) => layers.reduce((it, wrap) => wrap(it), name + args))

const shortest = (commands) => commands.toSorted((one, other) => one.length - other.length).slice(0, 40)
const hasBash = existsSync("/bin/bash")

test.runIf(hasBash)(
  "a command that passes the guard never runs a dangerous program",
  () => {
    const cases = fc.sample(withTypos(wrapped("regedit")), seeded(1, 3000))
    const passed = cases.filter((it) => dangerIn(it, { cwd: "/srv/orchard", patterns: [] }) === undefined)
    const { ran } = runInBash(["regedit a", ...passed])
    expect(ran.shift()).toEqual(["regedit a"])
    expect(passed.length).toBeGreaterThan(cases.length / 30)
    expect(shortest(passed.filter((_, at) => ran[at].some((it) => it.startsWith("regedit"))))).toEqual([])
  },
  300_000,
)

test.runIf(hasBash)(
  "a command that a prefix covers runs nothing else, and writes no file",
  () => {
    const tail = fc.oneof(
      wrapped("other"),
      scraps([...MARKS, "other", " other ", "a", ">", "2>&1", "npm test"], 8),
    )
    const command = fc
      .tuple(spelled("npm"), spelled("test"), scraps([...MARKS, " ", " "], 3), tail)
      .map(([name, action, ...rest]) => `${name} ${action} ${rest.join("")}`)
    const cases = fc.sample(withTypos(command), seeded(2, 3000))
    const covered = cases.filter((it) => isCoveredBy(["npm test"], it))
    const { ran, files } = runInBash(covered)
    expect(ran.flat().length).toBeGreaterThan(cases.length / 30)
    expect(shortest(covered.filter((_, at) => ran[at].some((it) => it !== "npm test")))).toEqual([])
    expect(files).toEqual([])
  },
  300_000,
)
