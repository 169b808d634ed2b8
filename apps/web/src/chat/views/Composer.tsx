// The form that sends text, files and voice notes.
import { type Conversation, MAX_FILES, MAX_TEXT_BYTES, MAX_UPLOAD_BYTES } from "@c3/webchat/Protocol"
import type { VNode } from "preact"
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks"
import { chat } from "../Chat.ts"
import { compose, type Composition, compositionIn, type Recording } from "../Compositions.ts"
import { speech } from "../Speech.ts"
import { labelIn } from "./Conversations.tsx"
import { IconButton } from "./Icon.tsx"
import { textOf } from "./Message.tsx"
import { ZoneNote } from "./ZoneNote.tsx"

/** A press longer than this is push to talk, and letting go sends. A shorter one starts a note. */
const HOLD_MS = 600
const hasKeyboard = (): boolean => matchMedia("(pointer: fine)").matches

const Recorder = ({ since }: { readonly since: number }): VNode => {
  const [now, setNow] = useState(since)
  useEffect(() => {
    const ticker = setInterval(() => setNow(Date.now()), 500)
    return () => clearInterval(ticker)
  }, [])
  return (
    <>
      <IconButton
        icon="close"
        label="Discard the recording"
        onClick={() => void speech.finishNote("discard")}
      />
      <p class="recording" role="timer">
        Recording {new Date(now - since).toISOString().slice(14, 19)}
      </p>
    </>
  )
}

const TalkButton = (): VNode => {
  const startedByThisPress = useRef(false)
  const since = speech.recordingSince
  const toggle = (): void => void (since === undefined ? speech.startNote() : speech.finishNote("send"))
  return (
    <IconButton
      icon={since === undefined ? "microphone" : "send"}
      label={since === undefined ? "Record a voice note" : "Send the voice note"}
      look="main"
      disabled={speech.handsFree !== "off"}
      onPointerDown={({ button, currentTarget, pointerId }) => {
        if (button !== 0) return
        currentTarget.setPointerCapture(pointerId)
        startedByThisPress.current = since === undefined
        toggle()
      }}
      onPointerUp={() => startedByThisPress.current && since && Date.now() - since > HOLD_MS && toggle()}
      // A click that no pointer made comes from a keyboard or a screen reader.
      onClick={({ detail }) => detail === 0 && toggle()}
      onContextMenu={(event) => event.preventDefault()}
    />
  )
}

export const Composer = ({ conversation }: { readonly conversation: Conversation }): VNode => {
  const { text, files, replyTo, notes } = compositionIn(conversation.id)
  const [, redraw] = useState({})
  const change = (fields: Partial<Composition>): void => {
    compose(conversation.id, fields)
    redraw({})
  }
  const field = useRef<HTMLTextAreaElement>(null)
  const picker = useRef<HTMLInputElement>(null)
  const isEmpty = text.trim() === "" && files.length === 0
  const since = speech.recordingSince
  const typedCommand = /^\/([\w-]*)$/.exec(text)?.[1]?.toLowerCase().replaceAll("-", "_")
  const commands = chat.commands.filter(
    ({ name }) => typedCommand !== undefined && name.startsWith(typedCommand),
  )

  useLayoutEffect(() => {
    field.current?.style.setProperty("height", "auto")
    field.current?.style.setProperty("height", `${field.current.scrollHeight}px`)
  }, [text, since])
  useEffect(() => {
    if (replyTo || hasKeyboard()) field.current?.focus()
  }, [replyTo])

  const add = (more: FileList | null | undefined, event?: Event): void => {
    if (!more?.length) return
    event?.preventDefault()
    const all = [...files, ...more]
    if (all.length > MAX_FILES || all.reduce((sum, { size }) => sum + size, 0) > MAX_UPLOAD_BYTES)
      return chat.notify(`A message holds ${MAX_FILES} files and ${MAX_UPLOAD_BYTES / 2 ** 20} MB at most.`)
    change({ files: all })
  }
  useEffect(() => {
    document.body.ondragover = (event) => event.preventDefault()
    document.body.ondrop = (event) => add(event.dataTransfer?.files, event)
    return () => void (document.body.ondrop = (event) => event.preventDefault())
  }, [files])

  const send = async (event: Event): Promise<void> => {
    event.preventDefault()
    if (isEmpty) return
    if (new Blob([text]).size > MAX_TEXT_BYTES)
      return chat.notify("A message holds 64 kB of text at most. Send it as a file.")
    change({ text: "", files: [], replyTo: undefined })
    if (await chat.send({ conversation: conversation.id, text: text.trim(), files, replyTo: replyTo?.id }))
      return
    change({ text, files, replyTo })
  }

  const dropNote = (note: Recording): void => change({ notes: notes.filter((it) => it !== note) })
  const sendNote = async (note: Recording): Promise<void> => {
    dropNote(note)
    const draft = { conversation: conversation.id, text: "", files: [note.file], seconds: note.seconds }
    if (!(await chat.send(draft))) change({ notes })
  }
  const cancelReply = (): void => change({ replyTo: undefined })

  const complete = (name: string): void => {
    change({ text: `/${name} ` })
    field.current?.focus()
  }

  const onKeyDown = (event: KeyboardEvent): void => {
    // Safari ends a composition before the Enter that confirms it, which only this key code gives away.
    if (event.isComposing || event.keyCode === 229 || event.shiftKey) return
    if (event.key === "Enter" && (hasKeyboard() || event.ctrlKey || event.metaKey)) void send(event)
    else if (event.key === "Escape") cancelReply()
    else if (event.key === "Tab" && typedCommand && commands[0]) {
      event.preventDefault()
      complete(commands[0].name)
    }
  }

  return (
    <form class="composer column" onSubmit={(event) => void send(event)}>
      {commands.length > 0 && (
        <div class="commands" role="group" aria-label="Commands">
          {commands.map(({ name, usage, summary }) => (
            <button key={name} type="button" onClick={() => complete(name)}>
              <b>
                /{name} <i>{usage}</i>
              </b>
              <small>{summary}</small>
            </button>
          ))}
        </div>
      )}
      {replyTo && (
        <div class="chip">
          <span>Replying to: {textOf(replyTo)}</span>
          <IconButton icon="close" label="Cancel the reply" onClick={cancelReply} />
        </div>
      )}
      {/^\/(remind|schedule)/i.test(text) && <ZoneNote />}
      {notes.map((note) => (
        <div class="chip">
          <span>🎤 Voice note of {note.seconds} s, not sent</span>
          <IconButton icon="send" label="Send this voice note" onClick={() => void sendNote(note)} />
          <IconButton icon="close" label="Discard this voice note" onClick={() => dropNote(note)} />
        </div>
      ))}
      {files.map((file) => (
        <div class="chip">
          <span>📄 {file.name}</span>
          <IconButton
            icon="close"
            label={`Remove ${file.name}`}
            onClick={() => change({ files: files.filter((it) => it !== file) })}
          />
        </div>
      ))}
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          add(currentTarget.files)
          currentTarget.value = ""
        }}
      />
      <div class="row">
        {since === undefined ? (
          <>
            <IconButton icon="plus" label="Attach files" onClick={() => picker.current?.click()} />
            <textarea
              ref={field}
              rows={1}
              value={text}
              aria-label="Message"
              placeholder={`Message ${labelIn(conversation) ?? conversation.name}`}
              onInput={({ currentTarget }) => change({ text: currentTarget.value })}
              onKeyDown={onKeyDown}
              onPaste={(event) => add(event.clipboardData?.files, event)}
            />
          </>
        ) : (
          <Recorder since={since} />
        )}
        {isEmpty || since !== undefined ? (
          <TalkButton />
        ) : (
          <IconButton
            icon="send"
            label="Send"
            look="main"
            type="submit"
            onMouseDown={(event) => event.preventDefault()}
          />
        )}
      </div>
    </form>
  )
}
