// The headings of a list of changes. The web page loads this too, so it imports nothing.

export const AREA_NAMES = {
  conflict: "Conflicts",
  staged: "Staged",
  unstaged: "Not staged",
  untracked: "Untracked",
  committed: "",
} as const
