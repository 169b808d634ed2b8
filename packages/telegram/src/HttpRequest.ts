// undici's `request`, without the rest of undici, whose entry loads half a megabyte that c3 does not use.
import type { Dispatcher } from "undici"
import send from "undici/lib/api/api-request.js"
import { getGlobalDispatcher } from "undici/lib/global.js"

export const request = (
  url: string,
  options: Omit<Dispatcher.RequestOptions, "origin" | "path">,
): Promise<Dispatcher.ResponseData> => {
  const { origin, pathname, search } = new URL(url)
  return send.call(getGlobalDispatcher(), { ...options, origin, path: pathname + search })
}
