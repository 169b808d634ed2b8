// undici declares only its entry.
declare module "undici/lib/api/api-request.js" {
  import type { Dispatcher } from "undici"
  export default function (
    this: Dispatcher,
    options: Dispatcher.RequestOptions,
  ): Promise<Dispatcher.ResponseData>
}

declare module "undici/lib/global.js" {
  export { getGlobalDispatcher } from "undici"
}
