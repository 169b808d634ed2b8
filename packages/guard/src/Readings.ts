// On Windows a host may run a command in bash, PowerShell or cmd.exe, and does not say which. So it is read twice.
import { SYSTEM, type SystemName } from "@c3/util/system/Platform"

const FOLDERS: Readonly<Record<string, string>> = {
  userprofile: "~",
  appdata: "~/AppData/Roaming",
  localappdata: "~/AppData/Local",
}
const FOLDER_VARIABLE = /(?:\$\{?env:|%|\$\{?)(userprofile|appdata|localappdata)\b[}%]?/gi

/**
 * The texts that a check must pass, each in bash's syntax. In the other two shells a backslash separates folders
 * and escapes nothing, and cmd.exe drops a caret.
 */
export const readingsOf = (command: string, system: SystemName = SYSTEM): ReadonlyArray<string> => {
  if (system !== "windows") return [command]
  const native = command
    .replace(FOLDER_VARIABLE, (whole, name: string) => FOLDERS[name.toLowerCase()] ?? whole)
    .replaceAll("\\", "/")
    .replaceAll("^", "")
    // PowerShell takes typographic quotes and dashes as the plain ones.
    .replace(/[“”„]/g, '"')
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[–—―]/g, "-")
    .replace(/\r\n?/g, "\n")
  return [...new Set([command, native])]
}
