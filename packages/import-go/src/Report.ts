// Describes the result of an import.
import { count } from "@c3/util/Text"
import type { Imported } from "./Api.ts"

const MAX_LISTED = 20

const listed = (title: string, items: ReadonlyArray<string>) => [
  items.length > 0 && `\n${title}`,
  ...items.slice(0, MAX_LISTED).map((item) => `  ${item}`),
  items.length > MAX_LISTED && `  and ${items.length - MAX_LISTED} more; --json lists them all`,
]

export const describeImport = (report: Imported, dryRun: boolean): ReadonlyArray<string> => {
  const { topics, resumes, mappings, messages, pendingVoice, setAside, alreadyHere, offset } = report
  const added = [
    topics > 0 && count(topics, "topic"),
    resumes > 0 && count(resumes, "resume record"),
    mappings > 0 && count(mappings, "folder mapping"),
    messages > 0 && count(messages, "message"),
    offset !== null && "the Telegram offset",
  ].filter(Boolean)
  return [
    added.length > 0
      ? `${dryRun ? "Would import" : "Imported"} ${added.join(", ")}.`
      : "There is nothing new to import.",
    alreadyHere > 0 && `Already here: ${count(alreadyHere, "message")}.`,
    pendingVoice > 0 && `Still to be transcribed: ${count(pendingVoice, "voice note")}.`,
    setAside > 0 &&
      `Set aside, as not from an operator: ${count(setAside, "message")}. Read them with \`c3 queue show\`; \`c3 queue restore\` queues them.`,
    ...listed(
      "Could not be read, and not imported:",
      report.unreadable.map(({ file, line, reason }) => `${file}${line ? `, line ${line}` : ""}: ${reason}`),
    ),
    ...listed(
      "Config keys that are not in the Go C3's format, and that the import ignored:",
      report.unknownKeys,
    ),
    ...report.notes.map((note) => `\n${note}`),
  ].filter((line) => line !== false)
}
