/** Edits one word inside a text that has no fields of its own: a command line, an embedded file or an inline patch. */
import { CannotEdit, cut, cutWithComma, lineEnd, lineStart, type Splice } from './splice.js';

export type Range = readonly [start: number, end: number];

/** Leaves out a word that is part of a longer one, of a flag's name or of a key. */
export function occurrences(text: string, [start, end]: Range, word: string): number[] {
  const part = text.slice(start, end);
  const found: number[] = [];
  for (let at = word === '' ? -1 : part.indexOf(word); at !== -1; at = part.indexOf(word, at + 1)) {
    const isInComment = /(?:^|\s)#/.test(part.slice(lineStart(part, at), at));
    if (!isInComment && !/[\w./-]/.test(part.charAt(at - 1)) && !/[\w./=:%-]/.test(part.charAt(at + word.length)))
      found.push(start + at);
  }
  return found;
}

function theOnly(text: string, range: Range, word: string): number {
  const [first, second] = occurrences(text, range, word);
  if (first === undefined) throw new CannotEdit(`${word} is not written there as it is: it is encoded or computed`);
  if (second !== undefined) throw new CannotEdit(`${word} is written there more than once`);
  return first;
}

export function replaceWord(text: string, range: Range, word: string, by: string): Splice {
  // Anything else might need quoting, by rules that depend on what the text is.
  if (!/^[\w./%-]+$/.test(by)) throw new CannotEdit('the value is written inside a text, and the new one needs quotes');
  const start = theOnly(text, range, word);
  return { start, end: start + word.length, text: by };
}

/** Whether the line before or after, comments aside, starts an item of the same list. */
function hasSibling(text: string, index: number, dash: string): boolean {
  const lines = (part: string): string[] => part.split(/[\r\n]+/).filter((line) => !/^\s*(?:#|$)/.test(line));
  const before = lines(text.slice(0, lineStart(text, index))).at(-1);
  const after = lines(text.slice(lineEnd(text, index)))[0];
  return [before, after].some((line) => line?.startsWith(dash));
}

/** Takes the word out of a list that has commas, or that has a line for each item. */
export function removeWord(text: string, range: Range, word: string): Splice[] {
  const at = theOnly(text, range, word);
  const quote = ['\\"', '"', "'"].find((each) => text.endsWith(each, at) && text.startsWith(each, at + word.length));
  const [start, end] = [at - (quote?.length ?? 0), at + word.length + (quote?.length ?? 0)];
  const before = text.slice(lineStart(text, start), start);
  const isLine = /^ *- +$/.test(before) && /^\s*(?:#|$)/.test(text.slice(end, lineEnd(text, end)));
  if (isLine && hasSibling(text, start, before)) return [cut(text, start - before.trimStart().length, end)];
  // In a quoted string, as JSON has an embedded file, the line breaks are written as `\n`.
  const escapedDash = /\\n *- +$/.exec(before)?.[0];
  if (escapedDash !== undefined && /^(?:\\n|")/.test(text.slice(end, end + 2))) {
    const from = start - escapedDash.length;
    const neighbours = [text.slice(text.lastIndexOf('\\n', from - 1), from), text.slice(end, end + escapedDash.length)];
    if (neighbours.some((line) => line.startsWith(escapedDash))) return [{ start: from, end, text: '' }];
  }
  const splices = isLine ? undefined : cutWithComma(text, start, end);
  if (!splices) throw new CannotEdit(`${word} is not one of several items of a list there`);
  return splices;
}
