// ESLint rules for the project's own imports. They count type imports and import() too, which the published rules
// for cycles leave out: a cycle of types ties files together for a reader as much as any other.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import ts from 'typescript';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** The project's files that this text imports, each with the offset of its name. */
function importsIn(file, text) {
  const { importedFiles } = ts.preProcessFile(text);
  return importedFiles
    .filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ target: path.resolve(path.dirname(file), fileName).replace(/\.js$/, '.ts'), pos }));
}

const parsed = new Map();

/** Files are parsed again only when they change, as they do under an editor. */
function importsOf(file) {
  const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
  if (parsed.get(file)?.text !== text) parsed.set(file, { text, imports: importsIn(file, text) });
  return parsed.get(file).imports;
}

/** The shortest chain of imports that leads from one file to another, if there is one. */
function chainBetween(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const { target } of importsOf(file)) if (!chains.has(target)) chains.set(target, [...chain, target]);
  }
  return undefined;
}

/** A rule that asks `problemWith(file, target, options)` about each import. */
const rule = (problemWith) => ({
  meta: { type: 'problem', schema: false },
  create: (context) => ({
    Program() {
      const { filename, sourceCode, options } = context;
      for (const { target, pos } of importsIn(filename, sourceCode.text)) {
        const message = problemWith(filename, target, options);
        if (message) context.report({ message, loc: sourceCode.getLocFromIndex(pos) });
      }
    },
  }),
});

export default {
  rules: {
    'no-cycle': rule((file, target) => {
      const chain = chainBetween(target, file)?.map((each) => path.relative(ROOT, each));
      return chain && `This import makes a cycle: ${[chain.at(-1), ...chain].join(' > ')}.`;
    }),
    'layer-order': rule((file, target, layers) => {
      const [own, other] = [file, target].map((each) =>
        path
          .relative(ROOT, each)
          .split(path.sep)
          .find((name) => name !== 'src'),
      );
      // What is in no layer, such as src/index.ts, lies above them all.
      const rank = (layer) => (layers.includes(layer) ? layers.indexOf(layer) : layers.length);
      return rank(other) > rank(own) && `${own} may not import from ${other}. The order is: ${layers.join(', ')}.`;
    }),
  },
};
