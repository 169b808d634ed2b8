// Where the Wine prefix is. It lies in node_modules, which no tool searches: its Z: drive is a link to /.
import { join, resolve } from "node:path"

export const FOLDER = resolve(import.meta.dirname, "../../../node_modules/.cache/c3-windows")
export const DRIVE = join(FOLDER, "prefix", "drive_c")
export const NODE = join(DRIVE, "Program Files", "nodejs")
export const C3 = join(NODE, "node_modules", "c3-broker")

export const WINE_ENV = {
  PATH: "/usr/local/bin:/usr/bin:/bin",
  HOME: join(FOLDER, "home"),
  LANG: "C.UTF-8",
  WINEPREFIX: join(FOLDER, "prefix"),
  WINEDEBUG: "-all",
  // No downloads of .NET or Gecko, and no entries in the desktop's menus.
  WINEDLLOVERRIDES: "mscoree,mshtml,winemenubuilder.exe=",
}

export const toWindows = (path) =>
  (path.startsWith(DRIVE) ? `C:${path.slice(DRIVE.length)}` : `Z:${path}`).replaceAll("/", "\\")
