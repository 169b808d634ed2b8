// Voice notes, spoken replies and hands-free mode.
import { request } from "./Broker.ts"
import { chat } from "./Chat.ts"
import { compose, compositionIn, type Recording } from "./Compositions.ts"
import { Utterances } from "./Utterances.ts"

const TICK_MS = 50
const LONGEST_NOTE_MS = 15 * 60_000
const NO_MICROPHONE = "c3 cannot use the microphone. Allow it in this site's settings."
const TYPES = { "audio/webm": "webm", "audio/mp4": "m4a", "audio/ogg": "ogg" }

/** `keep` leaves the note in its conversation's message box. */
type NoteEnd = "send" | "keep" | "discard"

const closeMicrophone = (stream: MediaStream): void => stream.getTracks().forEach((track) => track.stop())

/** Starts recording, and returns a function that finishes it. */
const record = (stream: MediaStream): (() => Promise<Recording>) => {
  const [type = "", extension = "webm"] =
    Object.entries(TYPES).find(([it]) => MediaRecorder.isTypeSupported(it)) ?? []
  const recorder = new MediaRecorder(stream, { mimeType: type, audioBitsPerSecond: 48_000 })
  const startedAt = Date.now()
  const finished = new Promise<Recording>((resolve) => {
    recorder.ondataavailable = ({ data }) =>
      resolve({
        file: new File([data], `voice.${extension}`, { type }),
        seconds: Math.ceil((Date.now() - startedAt) / 1000),
      })
  })
  recorder.start()
  return () => {
    recorder.stop()
    return finished
  }
}

class Speech {
  readsAloud = localStorage.getItem("aloud") !== null
  handsFree: "off" | "listening" | "hearing" = "off"
  /** The message that is being fetched or played. */
  playing: number | undefined
  recordingSince: number | undefined
  #audio: AudioContext | undefined
  #waiting: Array<number> = []
  #playback = new AbortController()
  #finishNote: ((end: NoteEnd) => Promise<void>) | undefined
  #endHandsFree = (): void => {}

  constructor() {
    chat.onNews.add(({ id, author, conversation }) => {
      if (conversation !== chat.current?.id) return
      if (author === "notice" || !(this.readsAloud || this.handsFree !== "off")) return
      this.#waiting.push(id)
      this.#playNext()
    })
    // A browser lets sound start only from a tap or a key.
    for (const gesture of ["click", "keydown"])
      addEventListener(gesture, () => this.readsAloud && this.#sound())
    document.addEventListener("visibilitychange", () => document.hidden && this.#endHandsFree())
  }

  toggleAloud(): void {
    this.readsAloud = !this.readsAloud
    if (this.readsAloud) localStorage.setItem("aloud", "on")
    else localStorage.removeItem("aloud")
    this.stopPlaying()
  }

  replay(id: number): void {
    this.stopPlaying()
    this.#waiting = [id]
    this.#playNext()
  }

  stopPlaying(): void {
    this.#waiting = []
    this.playing = undefined
    this.#playback.abort()
    chat.changed()
  }

  async startNote(): Promise<void> {
    const conversation = chat.current?.id
    const stream = await this.#microphone()
    if (!stream) return
    if (this.#finishNote || conversation === undefined || conversation !== chat.current?.id)
      return closeMicrophone(stream)
    const finish = record(stream)
    const limit = setTimeout(() => void this.finishNote("send"), LONGEST_NOTE_MS)
    this.#finishNote = async (end) => {
      clearTimeout(limit)
      const recording = await finish()
      closeMicrophone(stream)
      if (end === "send") await this.#send(conversation, recording)
      if (end === "keep") compose(conversation, { notes: [...compositionIn(conversation).notes, recording] })
    }
    this.recordingSince = Date.now()
    this.stopPlaying()
  }

  async finishNote(end: NoteEnd): Promise<void> {
    const finish = this.#finishNote
    this.#finishNote = this.recordingSince = undefined
    chat.changed()
    await finish?.(end)
    this.#playNext()
  }

  async toggleHandsFree(): Promise<void> {
    if (this.handsFree !== "off") return this.#endHandsFree()
    const [audio, conversation] = [this.#sound(), chat.current?.id]
    const stream = await this.#microphone()
    if (!stream) return
    if (conversation !== chat.current?.id) return closeMicrophone(stream)
    this.#endHandsFree()
    const source = audio.createMediaStreamSource(stream)
    const analyser = source.connect(audio.createAnalyser()) as AnalyserNode
    const samples = new Float32Array(analyser.fftSize)
    const utterances = new Utterances()
    const awake = navigator.wakeLock?.request().catch(() => undefined)
    let finish = record(stream)

    const ticker = setInterval(() => {
      analyser.getFloatTimeDomainData(samples)
      const level = Math.sqrt(samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length)
      const turn = utterances.hear(level, TICK_MS, this.playing !== undefined)
      if (!turn) return
      this.handsFree = turn === "began" ? "hearing" : "listening"
      if (turn === "began") return this.stopPlaying()
      const recording = finish()
      finish = record(stream)
      if (turn === "ended") void recording.then((it) => this.#send(conversation, it))
      this.#playNext()
    }, TICK_MS)

    this.#endHandsFree = () => {
      this.#endHandsFree = () => {}
      clearInterval(ticker)
      source.disconnect()
      closeMicrophone(stream)
      void awake?.then((lock) => lock?.release())
      this.handsFree = "off"
      this.stopPlaying()
    }
    this.handsFree = "listening"
    chat.changed()
  }

  /** Releases the microphone when the person leaves a conversation. */
  stop(): void {
    this.#endHandsFree()
    if (this.#finishNote) void this.finishNote("keep")
  }

  #microphone(): Promise<MediaStream | void> {
    const audio = { echoCancellation: true, noiseSuppression: true }
    return navigator.mediaDevices.getUserMedia({ audio }).catch(() => chat.notify(NO_MICROPHONE))
  }

  #sound(): AudioContext {
    this.#audio ??= new AudioContext()
    void this.#audio.resume()
    return this.#audio
  }

  async #send(conversation: number | undefined, { file, seconds }: Recording): Promise<void> {
    if (conversation !== undefined && file.size > 0)
      await chat.send({ conversation, text: "", files: [file], seconds })
  }

  /** Nothing is played over a person who is speaking. */
  #playNext(): void {
    if (this.playing !== undefined || this.handsFree === "hearing" || this.#finishNote) return
    const id = (this.playing = this.#waiting.shift())
    if (id === undefined) return
    const { signal } = (this.#playback = new AbortController())
    chat.changed()
    void chat.attempt(async () => {
      try {
        await this.#play(id, signal)
      } catch (error) {
        if (!signal.aborted) throw error
      } finally {
        if (!signal.aborted) this.playing = undefined
        this.#playNext()
      }
    })
  }

  async #play(message: number, signal: AbortSignal): Promise<void> {
    const audio = this.#sound()
    const response = await request("speech", { message }, signal)
    if (response.status === 204) return
    const source = new AudioBufferSourceNode(audio, {
      buffer: await audio.decodeAudioData(await response.arrayBuffer()),
    })
    signal.throwIfAborted()
    source.connect(audio.destination)
    source.start()
    signal.addEventListener("abort", () => source.stop())
    await new Promise((resolve) => (source.onended = resolve))
  }
}

export const speech = new Speech()
