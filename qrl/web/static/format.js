// Numbers and text as the pages write them.

export const whole = (number) => number.toLocaleString("en");
export const counted = (number, one, many) => `${whole(number)} ${number === 1 ? one : many}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const score = (number) => number.toFixed(3).replace("-", "−");

/** A change that is not zero. It has further digits if three would round it to zero. */
export function signed(number) {
  const digits = Math.max(3, Math.ceil(-Math.log10(Math.abs(number))));
  return (number > 0 ? "+" : "−") + Math.abs(number).toFixed(digits);
}

/** At most about `length` characters. The cut falls between words, unless the text has no spaces. */
export function shortened(text, length) {
  if (text.length <= length) return text;
  const space = text.lastIndexOf(" ", length);
  return `${(space > 0 ? text.slice(0, space) : text.slice(0, length)).toWellFormed()}\u00a0…`;
}
