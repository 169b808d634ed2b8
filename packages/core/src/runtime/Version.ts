// oxlint-disable-next-line no-restricted-imports -- the published package holds the one version number
import manifest from "../../../../package.json" with { type: "json" }

export const VERSION: string = manifest.version
