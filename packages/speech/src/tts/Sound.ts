// Joins MP3 pieces, and wraps samples as WAV.

export interface Sound {
  readonly bytes: Buffer
  readonly format: "mp3" | "m4a" | "wav"
}

export const MEDIA_TYPES = { mp3: "audio/mpeg", m4a: "audio/mp4", wav: "audio/wav" }

const withoutId3 = (mp3: Buffer): Buffer => {
  if (mp3.toString("latin1", 0, 3) !== "ID3") return mp3
  const size = mp3.subarray(6, 10).reduce((sum, byte) => sum * 128 + byte, 0)
  const footer = (mp3[5] ?? 0) & 0x10 ? 10 : 0
  return mp3.subarray(10 + size + footer)
}

/** A tag in mid-stream makes some players stop. */
export const joinMp3 = (parts: ReadonlyArray<Buffer>): Sound => ({
  bytes: Buffer.concat(parts.map((part, index) => (index === 0 ? part : withoutId3(part)))),
  format: "mp3",
})

/** Puts a header on 16-bit little-endian samples. */
export const wavOf = (samples: Buffer, rate: number, channels: number): Sound => {
  const header = Buffer.from("RIFF....WAVEfmt ....................data....")
  header.writeUInt32LE(36 + samples.length, 4)
  header.writeUInt32LE(16, 16)
  header.writeUInt16LE(1, 20)
  header.writeUInt16LE(channels, 22)
  header.writeUInt32LE(rate, 24)
  header.writeUInt32LE(rate * channels * 2, 28)
  header.writeUInt16LE(channels * 2, 32)
  header.writeUInt16LE(16, 34)
  header.writeUInt32LE(samples.length, 40)
  return { bytes: Buffer.concat([header, samples]), format: "wav" }
}
