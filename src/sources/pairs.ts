/** The keys and values on one line of YAML, JSON, TOML, a unit file or a command. */

export interface Pair {
  readonly key: string;
  readonly value: string;
  /** The two as they are written, with what lies between them. */
  readonly text: string;
}

/** In `--reserved=memory=1Gi`, the value of `memory` is `1Gi`, and `--reserved` has none of its own. */
const PAIR =
  /(?<![\w./@-])(["']?)([\w./-]{1,100})\1(?::\s+|(?<=["']):|\s*=\s*|<)(["']?)([\w./%+*-]{1,100})\3(?![\w./%+*=<:@-])/g;

export function pairsIn(line: string): Pair[] {
  return Array.from(line.matchAll(PAIR), ([text, , key = '', , value = '']) => ({ key, value, text }));
}
