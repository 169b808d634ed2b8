// Reads a remote's address as a project on GitHub or GitLab, and never passes on a password from it.

export interface Forge {
  readonly kind: "github" | "gitlab" | "other"
  /** With a port, where the web address has one. */
  readonly host: string
  /** Such as `owner/name`. */
  readonly project: string
}

const WITH_SCHEME = /^(https?|ssh|git|git\+ssh):\/\/(?:[^/]*@)?([\w.-]+)(:\d+)?\/(.+)$/i
const LIKE_SCP = /^(?:[^/@]+@)?([\w.-]{2,}):(?!\/\/)(.+)$/
/** Their own names for ssh, and the aliases that people give a second account. */
const KNOWN_HOST = /^(?:ssh\.|altssh\.|www\.)?(github\.com|gitlab\.com)(?:-[\w-]+)?$/

/** Undefined for a local path, and for an ssh alias that names no host. */
export const forgeAt = (address: string): Forge | undefined => {
  const [, scheme = "", urlHost, port = "", urlPath] = WITH_SCHEME.exec(address) ?? []
  const [, scpHost, scpPath] = LIKE_SCP.exec(address) ?? []
  const name = (urlHost ?? scpHost ?? "").toLowerCase().replace(KNOWN_HOST, "$1")
  const project = (urlPath ?? scpPath ?? "").replace(/[?#].*/, "").replace(/^\/+|(\.git)?\/*$/g, "")
  if (!name.includes(".") || !/^[\w.~-]+(\/[\w.~-]+)+$/.test(project)) return undefined
  const kind = name.includes("gitlab") ? "gitlab" : /github|\.ghe\.com$/.test(name) ? "github" : "other"
  return { kind, host: name + (/^http/i.test(scheme) ? port : ""), project }
}

export const ownerOf = ({ project }: Forge): string => project.split("/")[0] ?? ""

const inPath = (branch: string): string => branch.split("/").map(encodeURIComponent).join("/")

/** The page that opens a pull request from `branch` of `source` into `base` of `target`. */
export const compareLink = (
  source: Forge,
  branch: string,
  target: Forge,
  base: string,
): string | undefined => {
  if (source.kind === "gitlab") {
    const query = { "merge_request[source_branch]": branch, "merge_request[target_branch]": base }
    return `https://${source.host}/${source.project}/-/merge_requests/new?${new URLSearchParams(query)}`
  }
  if (target.kind !== "github") return undefined
  const owner = source.project === target.project ? "" : `${ownerOf(source)}:`
  return `https://${target.host}/${target.project}/compare/${inPath(base)}...${owner}${inPath(branch)}?expand=1`
}

/** For anything that git or gh prints. */
export const withoutCredentials = (text: string): string => text.replace(/(?<=:\/\/)[^/\s]*@/g, "")
