/**
 * The fingerprint by which GitHub's code scanning follows an alert from one commit to the next. It must equal the one
 * that the upload action works out (src/fingerprints.ts in github/codeql-action), which otherwise warns of each result.
 */

const WINDOW = 100;

function hashOf(window: string): string {
  let hash = 0n;
  for (let index = 0; index < WINDOW; index++)
    hash = BigInt.asUintN(64, hash * 37n + BigInt(window.charCodeAt(index) || 0));
  return hash.toString(16);
}

/** Hashes the first 100 characters from the start of a line, less spaces and tabs, and numbers lines that hash alike. */
export function lineHasher(text: string): (line: number) => string | undefined {
  const dense = `${text.replace(/\r\n?/g, '\n').replace(/[ \t]/g, '')}\uffff`;
  const starts = [0, ...Array.from(dense.matchAll(/\n/g), ({ index }) => index + 1)];
  const counts = new Map<string, number>();
  const lines = starts.map((start) => {
    const window = dense.slice(start, start + WINDOW);
    const count = (counts.get(window) ?? 0) + 1;
    counts.set(window, count);
    return { window, count };
  });
  return (line) => {
    const found = lines[line - 1];
    return found && `${hashOf(found.window)}:${found.count}`;
  };
}
