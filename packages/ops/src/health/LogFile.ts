import { type Folders, logFile } from "@c3/core/runtime/Paths"
import { existsSync, readFileSync } from "node:fs"

/** The log's entries, oldest first, from the current file and the one before it. An entry may span lines. */
export const readLog = (folders: Folders): ReadonlyArray<string> =>
  [`${logFile(folders)}.1`, logFile(folders)]
    .filter((path) => existsSync(path))
    .flatMap((path) => readFileSync(path, "utf8").split(/\n(?=\d{4}-\d\d-\d\dT)/))
    .map((entry) => entry.trimEnd())
    .filter((entry) => entry !== "")

export const isTrouble = (entry: string): boolean => /^\S+ (WARN|ERROR|FATAL) /.test(entry)
