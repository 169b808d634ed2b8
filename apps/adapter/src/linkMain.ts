// The entry point of `c3 link member NAME` and `c3 link hub`.
import { runLink } from "./link.ts"

runLink(process.argv[1] as string, process.argv.slice(3))
