// Tells which files a program wrote, so that they are named and not shown.
import { Effect } from "effect"
import type { ChangedFile } from "../Api.ts"
import { fieldsIn, listOf } from "./Names.ts"
import type { Repository } from "./Repository.ts"

const LOCKFILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum|Package\.resolved)$|\.lock(file|\.hcl)?$/
const BUILT = /\.(min\.(m?js|css)|(m?js|css)\.map|pb\.go)$|_pb2\.py$/
const MINIFIABLE = /\.([cm]?js|css|json|svg|html)$/
const MINIFIED_LINE = 500

/** `linguist-generated` decides where it is set or unset, and the name decides elsewhere. */
export const markGenerated = Effect.fnUntraced(function* (
  { read }: Repository,
  files: ReadonlyArray<ChangedFile>,
) {
  if (files.length === 0) return files
  const input = listOf(files.map(({ path }) => path))
  const answers = yield* Effect.orElseSucceed(
    read(["check-attr", "-z", "--stdin", "linguist-generated"], { input }),
    () => Buffer.alloc(0),
  )
  // Each answer is the path, the attribute and its value.
  const fields = [...fieldsIn(answers)]
  return files.map((file, index): ChangedFile => {
    const value = fields[3 * index + 2]?.toString() ?? "unspecified"
    const isGenerated =
      value === "unspecified" ? LOCKFILE.test(file.path) || BUILT.test(file.path) : /^(set|true)$/.test(value)
    return isGenerated && !file.kind ? { ...file, kind: "generated" } : file
  })
})

export const looksMinified = (path: string, hunks: string): boolean =>
  MINIFIABLE.test(path) && hunks.length / hunks.split("\n").length > MINIFIED_LINE
