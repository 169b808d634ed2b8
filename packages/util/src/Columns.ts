// Measures text as a fixed-width font shows it.

const graphemes = new Intl.Segmenter()
const WIDE =
  /[\p{Emoji_Presentation}\uFE0F\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\u3000-\u303F\u30FC\uFF01-\uFF60]/u

export const columnsOf = (text: string): number =>
  Array.from(graphemes.segment(text)).reduce((sum, { segment }) => sum + (WIDE.test(segment) ? 2 : 1), 0)
