/** Hiding any one value of a case that is not denied must not bring a denial. */
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { nodeFactsOf } from '../../../src/subjects/node-settings/node-facts.js';
import { parseDocuments, toYaml } from '../../../src/text/yaml.js';
import { ROOT } from '../../support/process.js';
import { verdicts } from './judge.js';

const HIDDEN = '${VAR}';

/** Copies of a line-based file, each with the value of one flag, variable or key hidden. */
function* hideInText(text: string) {
  for (const { index, 0: value } of text.matchAll(/(?<=[=<]|: |- )[^\s"'\\,]+|(?<== ?")[^"\n]+|(?<== )\w+/g)) {
    yield text.slice(0, index) + HIDDEN + text.slice(index + value.length);
  }
}

/** Copies of a document, each with one scalar hidden, or one value inside a string. */
function* hideInValue(value) {
  if (typeof value !== 'object' || value === null) {
    yield HIDDEN;
    if (typeof value === 'string') yield* hideInText(value);
    return;
  }
  for (const [key, item] of Object.entries(value)) {
    for (const hidden of hideInValue(item)) {
      yield Array.isArray(value) ? value.with(Number(key), hidden) : { ...value, [key]: hidden };
    }
  }
}

const documentsIn = (text: string) => parseDocuments(text).documents.map(({ value }) => value);

function* hideInFile(file: string, text: string) {
  if (!/\.(ya?ml|json)$/.test(file)) yield* hideInText(text);
  else for (const documents of hideInValue(documentsIn(text))) yield toYaml(documents);
}

const root = path.join(ROOT, 'test/cases');
const folders = readdirSync(root)
  .filter((group) => group.includes('kubelet'))
  .flatMap((group) => readdirSync(path.join(root, group)).map((name) => `${group}/${name}`));

let trials = 0;
for (const folder of folders) {
  const read = (...steps: string[]) => readFileSync(path.join(root, folder, ...steps), 'utf8');
  if (Object.values(JSON.parse(read('case.json')).expect).includes('deny')) continue;
  const state = existsSync(path.join(root, folder, 'state.yaml')) ? documentsIn(read('state.yaml')) : [];
  const nodes = state.flatMap((object) => nodeFactsOf(object) ?? []);
  const names = readdirSync(path.join(root, folder, 'input'), { recursive: true, encoding: 'utf8' });
  const files = Object.fromEntries(
    names
      .filter((name) => statSync(path.join(root, folder, 'input', name)).isFile())
      .map((name) => [name, read('input', name)]),
  );
  const denied = [];
  for (const [file, text] of Object.entries(files)) {
    for (const hidden of hideInFile(file, text)) {
      trials++;
      const denials = verdicts({ ...files, [file]: hidden }, { nodes }).filter((each) => each.startsWith('deny'));
      if (denials.length > 0)
        denied.push(`${file}: ${hidden.split('\n').find((line) => line.includes(HIDDEN))}: ${denials}`);
    }
  }
  t.strictSame(denied, [], `no hidden value of ${folder} brings a denial`);
}
t.ok(trials > 400, `${trials} values were hidden`);
