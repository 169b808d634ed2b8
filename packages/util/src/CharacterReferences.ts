/** The names that turn up in prose. Any other stays as it was written. */
const NAMED = new Map(
  Object.entries({
    amp: "&",
    lt: "<",
    gt: ">",
    quot: '"',
    apos: "'",
    nbsp: "\u00A0",
    ensp: "\u2002",
    emsp: "\u2003",
    copy: "©",
    reg: "®",
    trade: "™",
    sect: "§",
    para: "¶",
    deg: "°",
    micro: "µ",
    euro: "€",
    pound: "£",
    yen: "¥",
    ndash: "–",
    mdash: "—",
    hellip: "…",
    middot: "·",
    bull: "•",
    vert: "|",
    check: "✓",
    lsquo: "‘",
    rsquo: "’",
    ldquo: "“",
    rdquo: "”",
    laquo: "«",
    raquo: "»",
    larr: "←",
    rarr: "→",
    uarr: "↑",
    darr: "↓",
    harr: "↔",
    times: "×",
    divide: "÷",
    minus: "−",
    plusmn: "±",
    le: "≤",
    ge: "≥",
    ne: "≠",
    asymp: "≈",
    infin: "∞",
  }),
)

const fromNumber = (point: number): string =>
  point === 0 || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)
    ? "\uFFFD"
    : String.fromCodePoint(point)

/** Decodes character references such as `&amp;` and `&#x41;`, once. */
export const decodeReferences = (text: string): string =>
  text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]{2,8}));/gi, (whole, digits?: string, name?: string) =>
    digits === undefined ? (NAMED.get(name ?? "") ?? whole) : fromNumber(Number(`0${digits}`)),
  )
