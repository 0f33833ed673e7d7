// Searching text by the beginnings of its words, whatever their case and accents.

const WITHOUT_DECOMPOSITION = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/gu;

/** The text's words in plain lower case, with a space before and after each. */
export function searchable(text) {
  let plain = text;
  if (/[^\0-\x7f]/.test(text)) {
    plain = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replace(UNSPACED, " $& ");
    plain = plain.replace(/[ßæœøłđıς]/g, (letter) => WITHOUT_DECOMPOSITION[letter]);
  }
  return ` ${plain.toLowerCase()} `.replace(/[^\p{L}\p{N}]+/gu, " ");
}

/** A test of a searchable text. It must have a word that begins with each typed one, and each quoted phrase whole. */
export function matcher(typed) {
  const pieces = typed.replace(/[“”„]/g, '"').match(/"[^"]*"|\S+/g) ?? [];
  const wanted = pieces.map((piece) => (/^".*"$/.test(piece) ? searchable(piece) : searchable(piece).trimEnd()));
  return (text) => wanted.every((piece) => text.includes(piece));
}
