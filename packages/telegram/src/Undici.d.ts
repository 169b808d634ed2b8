// undici declares only its entry.
declare module "undici/lib/global.js" {
  export { getGlobalDispatcher } from "undici"
}
