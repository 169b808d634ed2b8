// Browses a project's folders, and shows its files.
import type { FolderEntry, OpenPath, Target } from "@c3/review/Api"
import type { VNode } from "preact"
import { useEffect, useMemo, useRef, useState } from "preact/hooks"
import { operateOn, shownMachine } from "../Machines.ts"
import { Icon, IconButton } from "../views/Icon.tsx"
import { Code } from "./Code.tsx"
import { useLoaded } from "./Hooks.ts"
import { useSearch, Waiting } from "./Parts.tsx"
import { rowsOfFile, visible } from "./Rows.ts"
import "./review.css"

export interface FilesProps {
  readonly target: Target
  /** A file or a folder, absolute or from the target's folder. It may end in `:LINE` or `#LLINE`. */
  readonly path: string
  readonly onNavigate: (path: string) => void
  readonly onClose: () => void
}

const LINE = /(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:C\d+)?(?:-L?\d+)?)$/
const MAX_LISTED = 500
const FILTER_FROM = 20

const Folder = (props: {
  readonly entries: ReadonlyArray<FolderEntry>
  readonly isCut: boolean
  readonly onOpen: (name: string) => void
}): VNode => {
  const { entries, isCut, onOpen } = props
  const [search, matches] = useSearch("Find a name")
  const matching = entries.filter(({ name }) => matches(name))
  return (
    <div class="rv-list column">
      {entries.length >= FILTER_FROM && search}
      {matching.slice(0, MAX_LISTED).map(({ name, isFolder }) => (
        <button
          type="button"
          class={`rv-entry ${isFolder ? "rv-is-folder" : ""}`}
          key={name}
          onClick={() => onOpen(name)}
        >
          <Icon icon={isFolder ? "folder" : "file"} />
          <bdi class="rv-name">{visible(name)}</bdi>
        </button>
      ))}
      {matching.length === 0 && (
        <p class="rv-aside">{entries.length === 0 ? "This folder is empty." : "No name has that in it."}</p>
      )}
      {(isCut || matching.length > MAX_LISTED) && (
        <p class="rv-aside">There are more than are listed here.</p>
      )}
    </div>
  )
}

/** Drawn on a canvas, since the content security policy allows no picture from a data address. */
const Picture = ({ type, data, name }: Record<"type" | "data" | "name", string>): VNode => {
  const canvas = useRef<HTMLCanvasElement>(null)
  const [isBroken, setBroken] = useState(false)
  useEffect(() => {
    const draw = (picture: ImageBitmap): void => {
      const { width, height } = picture
      Object.assign(canvas.current ?? {}, { width, height })
      canvas.current?.getContext("2d")?.drawImage(picture, 0, 0)
    }
    const bytes = Uint8Array.from(atob(data), (it) => it.charCodeAt(0))
    createImageBitmap(new Blob([bytes], { type })).then(draw, () => setBroken(true))
  }, [data])
  return isBroken ? (
    <p class="rv-remark">This browser cannot read that picture.</p>
  ) : (
    <canvas class="rv-picture" ref={canvas} role="img" aria-label={name} />
  )
}

export const Files = ({ target, path: given, onNavigate, onClose }: FilesProps): VNode => {
  const [ending = "", afterColon, afterHash] = LINE.exec(given) ?? []
  const asked = given.slice(0, given.length - ending.length)
  const [stamp, setStamp] = useState<string>()
  const loaded = useLoaded(
    () => operateOn(shownMachine())<typeof OpenPath>("review/open", { target, path: asked, stamp }),
    [stamp],
  )
  const { folder = "Files", path = asked, opened } = loaded.value ?? {}
  const text = opened?.kind === "text" ? opened.text : undefined
  const rows = useMemo(() => (text === undefined ? [] : rowsOfFile(text)), [text])
  const names = path.split("/")
  const name = visible(names.at(-1) || folder)
  const parents = names
    .slice(0, -1)
    .flatMap((it, at) => (it ? [[it, names.slice(0, at + 1).join("/")] as const] : []))

  return (
    <main class="rv">
      <header>
        <IconButton icon="back" label="Back" onClick={onClose} />
        <div class="who">
          <h1>{name}</h1>
        </div>
        <IconButton icon="refresh" label="Refresh" disabled={loaded.isLoading} onClick={loaded.reload} />
      </header>
      {path !== "" && (
        <div class="rv-crumbs" role="navigation" aria-label="Folders above">
          {[[folder, ""] as const, ...parents].map(([label, to]) => (
            <button type="button" onClick={() => onNavigate(to)}>
              {visible(label)}
            </button>
          ))}
        </div>
      )}
      <div class="rv-scroll rv-viewer" tabIndex={0}>
        {!opened && <Waiting {...loaded} />}
        {opened?.kind === "folder" && (
          <Folder {...opened} onOpen={(it) => onNavigate(path === "" ? it : `${path}/${it}`)} />
        )}
        {opened?.kind === "text" && (
          <Code
            path={path}
            rows={rows}
            hasNumbers
            markedLine={Number(afterColon ?? afterHash) || undefined}
          />
        )}
        {opened?.kind === "picture" && <Picture {...opened} name={name} />}
        {opened?.kind === "unreadable" && <p class="rv-remark">{opened.why}</p>}
        {opened?.kind === "guarded" && (
          <div class="rv-remark">
            <p>
              c3 asks before it shows <code>{visible(opened.realPath)}</code>, because {opened.why}.
            </p>
            <button type="button" class="button primary" onClick={() => setStamp(opened.stamp)}>
              Show it
            </button>
          </div>
        )}
      </div>
    </main>
  )
}
