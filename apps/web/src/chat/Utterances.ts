// Tells where speech begins and ends from the microphone's loudness.
const QUIETEST_SPEECH = 0.02
/** Playback leaks into the microphone, so speech must be this much louder to interrupt it. */
const OVER_PLAYBACK = 2.5
const SHORTEST_MS = 280
const PAUSE_MS = 900
const LONGEST_MS = 60_000
/** The recorder is always running, so that no first syllable is lost. Silence this long is thrown away. */
const LEAD_MS = 2000

export class Utterances {
  #noise = 0
  #elapsed = 0
  #voiced = 0
  #quiet = 0

  /** Takes the root mean square of the last `ms`. After `ended` or `silence` a new recording begins. */
  hear(level: number, ms: number, isPlaying: boolean): "began" | "ended" | "silence" | undefined {
    const isLoud = level > Math.max(QUIETEST_SPEECH, this.#noise * 3) * (isPlaying ? OVER_PLAYBACK : 1)
    // The estimate falls quickly and rises slowly, so it follows the room and not the voice.
    this.#noise += (level - this.#noise) * Math.min(1, ms / (level < this.#noise ? 200 : 20_000))
    const wasSpeech = this.#voiced >= SHORTEST_MS
    this.#elapsed += ms
    this.#voiced += isLoud ? ms : 0
    this.#quiet = isLoud ? 0 : this.#quiet + ms
    if (!wasSpeech && this.#voiced >= SHORTEST_MS) return "began"
    if (this.#quiet < PAUSE_MS && this.#elapsed < LONGEST_MS) return undefined
    this.#voiced = 0
    if (!wasSpeech && this.#elapsed < LEAD_MS) return undefined
    this.#elapsed = 0
    return wasSpeech ? "ended" : "silence"
  }
}
