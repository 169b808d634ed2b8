// Starts Claude Desktop's inbox panel.
import { App, applyDocumentTheme, applyHostStyleVariables } from "@modelcontextprotocol/ext-apps"
import { render } from "preact"
import { Inbox } from "./Inbox.ts"
import { view } from "./View.ts"

const app = new App({ name: "c3 inbox", version: "1" }, { availableDisplayModes: ["inline", "pip"] })

const draw = (): void => {
  const { theme, styles, displayMode, availableDisplayModes } = app.getHostContext() ?? {}
  if (theme) applyDocumentTheme(theme)
  if (styles?.variables) applyHostStyleVariables(styles.variables)
  const floats = displayMode !== "pip" && availableDisplayModes?.includes("pip")
  render(view(inbox, floats ? () => void app.requestDisplayMode({ mode: "pip" }) : undefined), document.body)
}

const inbox = new Inbox(app, draw)
app.addEventListener("hostcontextchanged", draw)
draw()
await app.connect()
await inbox.watch()
